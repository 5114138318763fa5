"""However a file is saved, it gives the clean file's findings, and one of its own only where its reader would trip."""

import gzip
import json
from pathlib import Path

import pytest
import yaml

CLEAN = {path.name: path.read_text() for path in sorted((Path(__file__).parents[1] / "fixtures/saved").iterdir())}
CONFIG = CLEAN["cloud-config.yaml"]
UNITS = ["agent.service"]


def accented(text):
    return text.replace("pakages: [git]", "pakages: [café]").replace("env agent", "env café")


# How a file is saved, how to read it back, and the files whose reader then refuses it.
SAVINGS = {
    "crlf": (lambda text: text.replace("\n", "\r\n").encode(), "utf-8", []),
    "no final newline": (lambda text: text.rstrip().encode(), "utf-8", []),
    "bom": (lambda text: text.encode("utf-8-sig"), "utf-8-sig", ["cloud-config.yaml"]),
    "utf-16": (lambda text: text.encode("utf-16"), "utf-16", ["cloud-config.yaml", "main.tf", *UNITS]),
    "utf-16, big-endian": (lambda text: f"\ufeff{text}".encode("utf-16-be"), "utf-16", ["cloud-config.yaml", "main.tf", *UNITS]),
    "latin-1": (lambda text: accented(text).encode("latin-1"), "latin-1", ["cloud-config.yaml", "main.tf", *UNITS]),
}  # fmt: skip


def outcome(lint, name, data, encoding="utf-8"):
    """Each warning and error with the text under it, read from the bytes as they were saved."""
    lines = data.decode(encoding).split("\n")
    result = lint({name: data})
    shown = [each for each in result.findings if each["severity"] != "info"]
    return sorted(
        (each["rule"], lines[each["line"] - 1][each["column"] - 1 : each["end_column"] - 1]) for each in shown
    )


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", CLEAN)
def test_encodings_and_line_ends(lint, name, saving):
    save, encoding, refused = SAVINGS[saving]
    expected = outcome(lint, name, CLEAN[name].encode())
    found = outcome(lint, name, save(CLEAN[name]), encoding)
    own = [rule for rule, text in found if (rule, text) not in expected]
    assert expected
    assert set(expected) <= set(found)
    assert own == (
        ["bad-header" if name.startswith("cloud") and saving != "latin-1" else "syntax-error"]
        if name in refused
        else []
    )


def test_a_lone_cr_ends_a_line_of_a_unit(lint):
    unit = "[Service]\rExecStart=/bin/a \\\r  --b\rRestart={}\r"
    assert lint({"a.service": unit.format("always").encode()}).shown == []
    assert lint({"a.service": unit.format("ever").encode()}).shown == ["invalid-unit-value"]


def reading(function):
    return f'resource "hcloud_server" "a" {{\nuser_data = {function}\n}}'


@pytest.mark.parametrize(
    ("files", "covered"),
    [
        ({"main.tf": "# café\n".encode("latin-1") + reading('""').encode()}, []),
        ({"a.service": "# café\n[Service]\nExecStart=/bin/true\n".encode("latin-1")}, []),
        ({"user-data": "#cloud-config\n# café\n".encode("latin-1")}, ["\ufffd"]),
        ({"main.tf": reading('file("a.sh")'), "a.sh": "#!/bin/sh\n# café\n".encode("latin-1")}, ["\ufffd"]),
        ({"main.tf": reading('file("a")'), "a": b"\x1f\x8b\0"}, ['file("a")']),
        ({"main.tf": reading('filebase64("a")'), "a": gzip.compress(b"#cloud-config\n")}, []),
    ],
)
def test_only_some_readers_overlook_a_stray_byte(lint, files, covered):
    assert lint(files).covered("syntax-error") == covered


def hosted(hostname, before="", after=""):
    return CONFIG.replace("hostname: web\n", f"{before}hostname: {hostname}\n{after}")


DATA = yaml.safe_load(CONFIG)
HELM = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\n  labels:\n    {{- include \"labels\" . | nindent 4 }}\nstringData:\n  userdata: |\n"  # fmt: skip
FORMS = {
    "no-extension": CONFIG,
    "a folder/with spaces.yml": CONFIG,
    "boot.tpl": hosted("${name}"),
    "boot.yaml.tftpl": hosted('${lower("${a}-b")}', "%{ if named ~}\n", "%{ endif ~}\n"),
    "boot.tmpl": hosted("{{ .Name }}", "{{- if .Name }}\n", "{{- end }}\n"),
    "boot.yml.j2": hosted("{{ name | default('web') }}", "{# why #}\n{% if name is defined %}\n", "{% endif %}\n"),
    "boot.yaml.erb": hosted("<%= @name %>", "<% if @name -%>\n", "<% end -%>\n"),
    "chart/templates/secret.yaml": "{{- if .Values.on }}\n" + HELM + "".join(f"    {line}\n" for line in hosted("{{ .Values.name | quote }}").splitlines()) + "{{- end }}\n",
    "anchors.yaml": CONFIG.replace("  - path", "  - <<: &mode {permissions: '0644'}\n    path").replace("runcmd", "  - {<<: *mode, path: /etc/a}\nruncmd"),
    "flow.yaml": "#cloud-config\n" + yaml.safe_dump(DATA, default_flow_style=True, default_style='"', width=999).replace('"pakages"', "pakages"),
    "json-as-cloud-config": "#cloud-config\n" + json.dumps(DATA, indent=2),
    "accents-before-the-fault": "#cloud-config\n" + json.dumps({"final_message": "é字😀", **DATA}, ensure_ascii=False),
}  # fmt: skip


@pytest.mark.parametrize("name", FORMS)
def test_names_templates_and_styles(lint, name):
    found = [(rule, text.strip('"')) for rule, text in outcome(lint, name, FORMS[name].encode())]
    assert found == outcome(lint, "cloud-config.yaml", CONFIG.encode())
