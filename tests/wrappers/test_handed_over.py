"""Boot configuration that a script or a provisioner hands to a machine."""

import pytest
from boot_files import script

HOST = "#!/bin/bash\ncat > seed <<{marker}\n#cloud-config\n{body}\nEOF\n{more}virt-install --name a\n"


def test_a_cloud_config_in_a_here_document(lint):
    run = lint({"make.sh": HOST.format(marker="EOF", body="hostname: $NAME\npakages: [$(cat list)]", more="")})
    assert (run.files, run.covered("unknown-key"), run.shown) == ({"make.sh": "script"}, ["pakages"], ["unknown-key"])


@pytest.mark.parametrize(("marker", "shown"), [("EOF", []), ("'EOF'", ["invalid-timezone"])])
def test_the_shell_fills_in_only_an_unquoted_here_document(lint, marker, shown):
    assert lint({"make.sh": HOST.format(marker=marker, body="timezone: Etc/`ls`", more="")}).shown == shown


@pytest.mark.parametrize(("more", "shown"), [("cat >> seed <<EOF\n  - {path: /a}\nEOF\n", []), ("", ["missing-key"])])
def test_a_here_document_that_the_script_adds_to(lint, more, shown):
    body = "write_files:\n  - content: a"
    assert lint({"make.sh": HOST.format(marker="EOF", body=body, more=more)}).shown == shown


def test_a_script_that_a_provisioner_uploads_and_runs(lint):
    module = """
resource "hcloud_server" "a" {
  provisioner "file" {
    source      = "setup.sh"
    destination = "/tmp/setup.sh"
  }
  provisioner "remote-exec" {
    inline = ["bash /tmp/setup.sh"]
  }
}
"""
    run = lint({"main.tf": module, "setup.sh": "#!/bin/bash\napt-get install git\n"})
    assert [(each["path"], each["line"]) for each in run.of("command-waits-for-input")] == [("setup.sh", 2)]


def test_fileset_takes_a_choice_in_braces(command):
    module = (
        'resource "hcloud_server" "a" {\n  user_data = "#!/bin/sh\\necho ${join(" ", fileset(".", "a/*.{x,y}"))}"\n}\n'
    )
    assert "echo a/1.x a/2.y" in command({"main.tf": module, "a/1.x": "", "a/2.y": "", "a/3.z": ""}, "render", ".").out


def test_a_template_whose_first_line_is_indented(lint):
    text = " AWSTemplateFormatVersion: 2010-09-09\n  Resources:\n    A: {Type: AWS::EC2::Instance}\n"
    assert lint({"stack.yaml": text}).shown == ["syntax-error"]


def test_a_repeated_secret_is_shown_everywhere(lint):
    (finding,) = lint(script("DB_PASSWORD=k3Jd92mX", "ls", "APP_PASSWORD=k3Jd92mX")).of("hardcoded-secret")
    assert (finding["line"], [each["line"] for each in finding["related"]]) == (2, [4])
