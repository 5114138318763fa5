"""Butane, Container Linux Configs and Ignition JSON against their schemas."""

import json
import subprocess
import sys

import pytest

FCOS = "variant: fcos\nversion: 1.4.0\n"
FLATCAR = "variant: flatcar\nversion: 1.0.0\n"


def ignition(version, **sections):
    return json.dumps({"ignition": {"version": version}, **sections})


def files(*entries):
    return "storage:\n  files:\n" + "".join(f"    - {{{entry}}}\n" for entry in entries)


@pytest.mark.parametrize(
    ("text", "rule", "severity", "words"),
    [
        ("variant: fcos\nversion: 1.4\n", "invalid-value", "error", "1.4.0"),
        ("variant: flatcar\nversion: 1.4.0\n", "invalid-value", "warning", "knows no such version"),
        ("variant: fcos\nversion: 1.8.0\n", "invalid-value", "info", "knows no such version"),
        ("variant: fcos\n", "missing-key", "error", "`version`"),
        (FCOS + files("path: etc/a"), "invalid-value", "error", "absolute"),
        (FCOS + files("path: /a, mode: '0644'"), "invalid-type", "error", "write 0644"),
        (FCOS + files("path: /a, content: {inline: a}"), "unknown-key", "warning", "`contents`"),
        (FCOS + files("path: /a, contents: a"), "invalid-type", "error", "a mapping"),
        (FCOS + files("path: /a, contents: {inline: a, source: 'data:,a'}"), "conflicting-keys", "error", "both"),
        (FCOS + files("path: /a, overwrite: true"), "missing-key", "error", "`contents`"),
        (FCOS + files("path: /a") + "  directories: [{path: /a}]\n", "invalid-value", "error", "repeated"),
        (FCOS + "systemd:\n  units: [{name: web}]\n", "invalid-value", "error", "suffix"),
        (FCOS + "systemd:\n  units: [{name: a.service, enable: true}]\n", "unknown-key", "warning", "`enabled`"),
        (FLATCAR + "systemd:\n  units: [{name: a.service, contents_local: a}]\n", "key-too-new", "error", "1.1.0"),
        (FLATCAR + "boot_device: {layout: x86_64}\n", "ignored-key", "error", "flatcar"),
        (files("path: /a, contents: {source: 'data:,a'}"), "unknown-key", "warning", "transpiler"),
        (ignition("3.0"), "invalid-value", "error", "3.0.0"),
        (ignition("3.2.0", kernelArguments={"shouldExist": ["quiet"]}), "key-too-new", "error", "3.3.0"),
        (ignition("3.3.0", passwd={"users": [{"name": "a", "home_dir": "/a"}]}), "unknown-key", "warning", "homeDir"),
        (ignition("3.3.0", passwd={"Users": []}), "unknown-key", "info", "takes it"),
        (ignition("3.3.0", networkd={"units": []}), "unknown-key", "warning", "ignores"),
        (ignition("2.2.0", storage={"files": [{"path": "/a"}]}), "missing-key", "error", "`filesystem`"),
    ],
)
def test_one_finding_with_the_tools_severity(lint, text, rule, severity, words):
    (finding,) = lint(text, "user-data", "--select", "schema").findings
    assert (finding["rule"], finding["severity"]) == (rule, severity)
    assert words in f"{finding['message']} {finding['help']}"


@pytest.mark.parametrize(
    "text",
    [
        FCOS + files("path: /a, mode: 0o644, contents: {inline: 5}, overwrite: yes", "path: /b, user: null"),
        FCOS + files("path: '${path}', mode: 0644", "path: '${path}'") + "passwd:\n",
        FCOS + "storage:\n  raid: [{name: a, level: 1, devices: [/dev/vdb, /dev/vdc]}]\n",
        "variant: fcos\nversion: ${version}\ngrub: {users: []}\n",
        "variant: flatcar\nversion: 1.1.0\nsystemd:\n  units: [{name: a.service, contents_local: a}]\n",
        files("path: /a, contents: {remote: {url: 'https://example.org/a'}}") + "etcd: {name: a}\n",
        ignition("2.1.0", networkd={}, systemd={"units": [{"name": "a.service", "enable": True}]}),
        ignition("3.0.0", kernelArguments={}),
    ],
)
def test_left_alone(lint, text):
    result = lint(text, "user-data", "--select", "schema")
    assert result.files
    assert result.findings == []


def test_a_script_loads_no_library_and_no_evaluator(tmp_path):
    (tmp_path / "user-data").write_text("#!/bin/sh\nset -e\nls\n")
    code = (
        "import sys\n"
        "from cfgcheck.cli import main\n"
        "assert main(['lint', 'user-data']) == 0\n"
        "loaded = {'yaml', 'jinja2', 'jsonschema', 'cfgcheck.wrappers.terraform.eval'} & sys.modules.keys()\n"
        "assert not loaded, loaded"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0
