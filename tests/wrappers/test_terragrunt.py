"""Terragrunt: its values against its own, and the ways from a file to the units that use it."""

import json
import shutil
import subprocess

import pytest
from sample_projects import FIXTURES, REPOSITORY, commit, environment, project, text_of

PATHS = project("terragrunt/paths")
INPUTS = json.loads(text_of("terragrunt/paths.json"))
LIVE = project("lint/terragrunt/inputs-reach-the-module") | REPOSITORY


def test_inputs_and_path_functions(command):
    result = command(PATHS | REPOSITORY, "render", "live/web/terragrunt.hcl")
    assert json.loads(result.out) == INPUTS


@pytest.mark.skipif(not shutil.which("terragrunt"), reason="needs terragrunt")
def test_the_recorded_inputs_are_terragrunts(tmp_path):
    unit = commit(tmp_path, PATHS) / "live" / "web"
    done = subprocess.run(["terragrunt", "render", "--json"], cwd=unit, env=environment(), capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["inputs"] == INPUTS


@pytest.mark.parametrize(
    ("named", "rules"),
    [
        ("live/web/boot.yaml.tftpl", ["unknown-key"]),
        ("live/env.hcl", ["decimal-file-mode"]),
        ("root.hcl", ["ssh-open-to-world"]),
        ("live/web/terragrunt.hcl", ["decimal-file-mode", "unknown-key"]),
        ("modules/server/main.tf", ["decimal-file-mode", "ssh-open-to-world", "unknown-key"]),
    ],
)
def test_a_named_file_gives_the_findings_of_the_folder_that_it_has_a_part_in(lint, named, rules):
    result = lint(LIVE, named)
    assert set(rules) <= set(result.shown)
    assert all(finding in lint(LIVE).findings for finding in result.findings)


def test_a_modules_template_gets_the_values_of_the_unit(lint):
    files = project("terragrunt/template-in-the-module") | REPOSITORY
    assert lint(files, "modules/web/boot.yaml.tftpl").shown == ["decimal-file-mode"]


def test_a_default_that_every_unit_overrides_is_info(lint):
    result = lint(project("terragrunt/template-in-the-module"))
    assert [finding["severity"] for finding in result.of("ssh-open-to-world")] == ["info"]


def test_a_fix_is_made_in_the_file_that_holds_the_value(command):
    result = command(project("terragrunt/fixable"), "lint", "--fix")
    assert (result.folder / "terragrunt.hcl").read_text().count("permissions: '0644'") == 1


@pytest.mark.parametrize(
    "use",
    [
        'inputs = { user_data = file("../outside/boot.yaml") }',
        'inputs = { user_data = file("${get_repo_root()}/link.yaml") }',
        'inputs = { user_data = read_terragrunt_config("../outside/root.hcl").inputs.user_data }',
        'inputs = jsondecode(read_tfvars_file("../outside/values.tfvars"))',
        'include {\npath = "../outside/root.hcl"\n}',
        'include {\npath = find_in_parent_folders("outside/root.hcl")\n}',
        'terraform {\nsource = "../outside"\n}',
        'terraform {\nextra_arguments "a" {\nrequired_var_files = ["../outside/values.tfvars"]\n}\n}',
    ],
)
def test_files_outside_are_never_read(command, tmp_path, use):
    outside, inside = shutil.copytree(FIXTURES / "terragrunt" / "outside", tmp_path / "outside"), tmp_path / "inside"
    inside.mkdir()
    (inside / "link.yaml").symlink_to(outside / "boot.yaml")
    files = {"terragrunt.hcl": use, "main.tf": text_of("terragrunt/fixable/main.tf")} | REPOSITORY
    for argv in (("lint", "--min-severity", "info", "-v"), ("show", "-v", ".")):
        result = command(files, *argv, folder=inside)
        assert result.status == 0
        assert "unseen" not in result.out + result.err


def test_a_value_that_doubles_ends_in_a_finding(lint):
    doubling = "".join(f"a{n + 1} = [local.a{n}, local.a{n}]\n" for n in range(40))
    unit = f'locals {{\na0 = "a"\n{doubling}}}\ninputs = {{ user_data = local.a40 }}'
    assert "limit-exceeded" in lint({"terragrunt.hcl": unit, "main.tf": text_of("terragrunt/fixable/main.tf")}).shown
