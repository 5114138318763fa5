"""The first line, as each consumer reads it."""

import pytest

BODY = "runcmd: [ls]\n"
COREOS = "coreos: {update: {group: stable}}\n"
PART = "Content-Type: multipart/mixed; boundary=B\nMIME-Version: 1.0\n\n--B\nContent-Type: {}\n\n{}\n--B--\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BODY, "does not begin"),
        ("---\n#cloud-config\n" + BODY, "not the first line"),
        ("# about this file\n#cloud-config\n" + BODY, "not the first line"),
        ("\ufeff#cloud-config\n" + BODY, "byte order mark"),
        ("#cloud_config\n" + BODY, "is not `#cloud-config`"),
        ("#cloud-init\n" + BODY, "is not `#cloud-config`"),
        ("#!cloud-config\n" + BODY, "makes this a script"),
        ("##template: jinja\n#cloud-config\n" + BODY, "not recognised"),
        ("\n#cloud-config\n" + COREOS, "no white space"),
        ("#Cloud-Config\n" + COREOS, "is not `#cloud-config`"),
        ("\n#!/bin/sh\nls\n", "Exec format error"),
        ("#/bin/bash\nls\n", "not a `#!` line"),
        ("apt-get update\n", "does not begin with `#!`"),
        ("--B\nContent-Type: text/cloud-config\n\n#cloud-config\n" + BODY + "--B--\n", "MIME-Version"),
        ("scripts/boot.sh\n", "name of a file"),
    ],
)
def test_reported(lint, text, words):
    (finding,) = lint(text, "user-data").of("bad-header")
    assert finding["severity"] == "error"
    assert words in finding["message"]


@pytest.mark.parametrize(
    "text",
    [
        "\n  #cloud-config\n" + BODY,
        "#CLOUD-CONFIG for the web tier\n" + BODY,
        "#cloud-config\r\n---\r\nruncmd: [ls]\r\n",
        "#cloud-config  \n" + COREOS,
        "## template: jinja\n#cloud-config\n" + BODY,
        "${header}\n" + BODY,
        "#!/bin/sh\nls\n",
        "#include\nhttps://example.org/a\n",
        "<powershell>\ndir\n</powershell>\n",
        "ROLE=web\n",
        PART.format("text/cloud-config", BODY),
    ],
)
def test_left_alone(lint, text):
    assert "bad-header" not in lint(text, "user-data").shown


def test_a_fragment_may_lack_the_header(lint):
    assert [finding["severity"] for finding in lint(BODY, "part.yaml").of("bad-header")] == ["info"]


def test_a_remark_after_a_wrong_header_moves_to_its_own_line(command):
    result = command({"master.yaml": "#!cloud-config # see the manual\n" + COREOS}, "lint", "--fix", "master.yaml")
    assert (result.folder / "master.yaml").read_text() == "#cloud-config\n# see the manual\n" + COREOS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#cloud-config\nfqdn: '{{ v1.local_hostname }}'\n", "is missing"),
        ("#!/bin/sh\n## template: jinja\necho {{ ds.meta_data.zone }}\n", "not the first line"),
        ("\n## template: jinja\n#cloud-config\n" + BODY, "not exactly"),
        ("## template: jinja2\n#cloud-config\n" + BODY, "not exactly"),
        ("## template: jinja\n#cloud-config\nfqdn: '{{ v1.local_hostname }}'\n", None),
        ("#cloud-config\nfqdn: '{{ inventory_hostname }}'\n", None),
        ("#!/bin/sh\ncloud-init query -f '{{ v1.region }}'\n", None),
        ("#cloud-config\nfinal_message: |\n  ## template: jinja\n  up in {{ v1.region }}\n", None),
    ],
)
def test_jinja_header(lint, text, words):
    messages = [finding["message"] for finding in lint(text, "user-data").of("bad-jinja-header")]
    assert [words in message for message in messages] == [True] if words else messages == []


@pytest.mark.parametrize(("flags", "severity"), [((), "warning"), (("--target", "distro=ubuntu"), "error")])
def test_only_amazon_linux_2_runs_a_part_without_its_first_line(lint, flags, severity):
    (finding,) = lint(PART.format("text/x-shellscript", "ls"), "user-data", *flags).of("bad-header")
    assert finding["severity"] == severity
