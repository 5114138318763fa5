"""The files that a Butane config embeds: the same findings whatever is named, and nothing from outside."""

import pytest
from sample_projects import REPOSITORY, project, write

TREE = "variant: fcos\nversion: 1.5.0\nstorage:\n  trees:\n    - local: root\n"


def findings_in(result, path):
    return [(each["rule"], each["line"], each["message"]) for each in result.findings if each["path"] == path]


@pytest.mark.parametrize(
    ("case", "caller", "file"),
    [
        ("beside-the-config", "host.bu", "units/report"),
        ("beside-the-config", "host.bu", "keys/core.pub"),
        ("beside-the-config", "host.bu", "base.ign"),
        ("beside-the-config", "host.bu", "root/etc/containers/systemd/web.container"),
        ("in-a-subfolder", "host.bu", "files/etc/sudoers.d/ops"),
        ("folder-given", "main.tf", "files/kernel"),
        ("folder-given", "host.yaml", "files/kernel"),
    ],
)
def test_the_file_its_config_and_the_folder_agree(command, case, caller, file):
    files = project(f"lint/butane-local/{case}") | REPOSITORY
    of_folder, of_caller, of_file = (command(files, "lint", "--format", "json", name) for name in (".", caller, file))
    assert findings_in(of_folder, file) == findings_in(of_caller, file) == findings_in(of_file, file) != []


def test_a_link_out_of_the_repository_is_not_followed(command, tmp_path):
    write(tmp_path, {"outside/etc/sudoers.d/ops": "not a rule\n", "inside/root/etc/motd": "Hello\n"})
    (tmp_path / "inside/root/etc/sudoers.d").symlink_to(tmp_path / "outside/etc/sudoers.d")
    (tmp_path / "inside/linked").symlink_to(tmp_path / "outside")
    files = {"host.bu": TREE + "    - local: linked\n"} | REPOSITORY
    result = command(files, "lint", "--format", "json", ".", folder=tmp_path / "inside")
    assert result.findings == []
    assert [entry["line"] for entry in result.unchecked] == [6]


def test_a_file_of_a_tree_is_executable_as_it_is_on_the_disk(command, tmp_path):
    unit = "systemd:\n  units:\n    - name: a.service\n      enabled: true\n      contents: |\n"
    unit += (
        "        [Service]\n        ExecStart=/usr/local/bin/a\n        [Install]\n        WantedBy=multi-user.target\n"
    )
    write(tmp_path, {"host.bu": TREE + unit, "root/usr/local/bin/a": "#!/bin/sh\nsleep 1\n"})
    assert command({}, "lint", "--format", "json", ".", folder=tmp_path).shown == ["script-not-executable"]
    (tmp_path / "root/usr/local/bin/a").chmod(0o700)
    assert command({}, "lint", "--format", "json", ".", folder=tmp_path).shown == []


def test_no_fix_puts_a_path_into_a_file_of_a_tree(command):
    files = {"host.bu": TREE, "root/etc/ssh/sshd-config.d/10-root.conf": "PermitRootLogin no\n"}
    result = command(files, "lint", "--fix", "--unsafe-fixes", "--format", "json", ".")
    assert result.shown == ["file-never-read"]
    assert all((result.folder / name).read_text() == text for name, text in files.items())


def test_a_large_tree_is_unchecked_past_its_limit(lint):
    result = lint({"host.bu": TREE, **{f"root/srv/{number}": "" for number in range(1001)}})
    assert [entry["reason"] for entry in result.unchecked] == ["only 1,000 entries of a config's trees are read"]
