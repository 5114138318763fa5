"""Modules from a registry or git: the copy that `terraform init` leaves, and the outlines."""

import json
import shutil
import subprocess

import pytest
from sample_projects import commit, environment, project, write

INSTALLED = project("lint/terraform-remote/installed-copy")
FLEET = {name.rpartition("/")[2]: text for name, text in INSTALLED.items() if "modules/fleet/" in name}
MANIFEST = ".terraform/modules/modules.json"


def call(source, more=""):
    return f'module "fleet" {{\nsource = "{source}"\n{more}\nadmins = []\nmode = 644\nmotd = "a"\n}}\n'


@pytest.mark.skipif(not shutil.which("terraform"), reason="needs terraform")
def test_the_copy_that_terraform_makes_is_read(command, tmp_path):
    library = commit(
        tmp_path / "library", {f"modules/fleet/{name}": text for name, text in FLEET.items() if name != "main.tf"}
    )
    commit(
        library,
        {
            "modules/fleet/main.tf": FLEET["main.tf"].replace('"example/label/null"', '"../label"'),
            "modules/label/main.tf": "",
        },
    )
    root = tmp_path / "root"
    write(root, {"main.tf": call(f"git::{library.as_uri()}//modules/fleet?ref=main")})
    done = subprocess.run(["terraform", "get"], cwd=root, env=environment(CHECKPOINT_DISABLE="1"), capture_output=True)
    assert done.returncode == 0, done.stderr
    assert command({}, "lint", "--format", "json", folder=root).covered("decimal-file-mode") == ["644"]


@pytest.mark.parametrize(
    ("source", "recorded"),
    [
        ("example/fleet/aws", "registry.opentofu.org/example/fleet/aws"),
        ("git@github.com:example/fleet.git?ref=v1", "git::ssh://git@github.com/example/fleet.git?ref=v1"),
        ("github.com/example/fleet?ref=v1", "git::https://github.com/example/fleet.git?ref=v1"),
    ],
)
def test_a_source_is_known_as_the_manifest_spells_it(lint, source, recorded):
    manifest = json.dumps({"Modules": [{"Key": "fleet", "Source": recorded, "Dir": ".terraform/modules/fleet"}]})
    assert lint(INSTALLED | {"main.tf": call(source), MANIFEST: manifest}).covered("decimal-file-mode") == ["644"]


@pytest.mark.parametrize("version", ["2.0.0", "~> 1.0", "< 2.0", ">= 3"])
def test_a_copy_of_another_version_is_not_read(lint, version):
    assert lint(INSTALLED | {"main.tf": call("example/fleet/aws", f'version = "{version}"')}).shown == []


@pytest.mark.parametrize("folder", ["../outside", ".terraform/modules/../../../outside", ".terraform/modules/link"])
def test_a_manifest_leads_nowhere_outside(command, tmp_path, folder):
    write(tmp_path / "outside", FLEET)
    manifest = json.dumps({"Modules": [{"Key": "fleet", "Source": "example/fleet/aws", "Dir": folder}]})
    write(tmp_path / "inside", {"main.tf": call("example/fleet/aws", 'version = "2.1.0"'), MANIFEST: manifest})
    (tmp_path / "inside/.terraform/modules/link").symlink_to(tmp_path / "outside")
    assert command({}, "lint", "--format", "json", folder=tmp_path / "inside").findings == []


@pytest.mark.parametrize("manifest", ["", "{", "[]", '{"Modules": [1, {"Key": []}]}'])
def test_a_broken_manifest_is_no_copy(lint, manifest):
    assert lint(INSTALLED | {MANIFEST: manifest}).shown == []


def test_what_does_not_parse_inside_a_copy_is_unchecked_at_the_call(lint):
    files = INSTALLED | {"main.tf": call("example/fleet/aws", 'version = "2.1.0"')}
    result = lint(files | {".terraform/modules/fleet/boot.tftpl": "#cloud-config\nruncmd: [\n"})
    assert result.shown == []
    assert [(entry["path"], entry["line"]) for entry in result.unchecked] == [("main.tf", 2)]


def test_no_fix_touches_a_copy(command):
    result = command(INSTALLED, "lint", "--fix", "--unsafe-fixes")
    assert all((result.folder / name).read_text() == text for name, text in INSTALLED.items() if name.startswith("."))


def test_since_sees_the_copy_in_the_earlier_commit_too(command, tmp_path):
    folder = commit(tmp_path / "repository", INSTALLED | {".gitignore": ".terraform/\n"})
    assert command({}, "lint", folder=folder).status == 1
    assert command({}, "lint", "--since", "HEAD", folder=folder).status == 0
