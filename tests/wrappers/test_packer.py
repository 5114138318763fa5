"""Packer: which files a run reads, its bounds, and what the real program says. The findings are in fixtures/lint/."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from sample_projects import FIXTURES, REPOSITORY, TYPO, project, write

from cfgcheck.schemas.packer import packer as table
from cfgcheck.wrappers.hcl.functions.table import FUNCTIONS

VALUES = project("lint/packer/values") | REPOSITORY
PROVISIONERS = project("lint/packer/provisioners") | REPOSITORY


def source(user_data, more=""):
    return f'{more}\nsource "hcloud" "a" {{\n  user_data = {user_data}\n}}\n'


def build(provisioner, settings=""):
    return f'source "qemu" "a" {{\n{settings}\n}}\nbuild {{\n  sources = ["qemu.a"]\n  {provisioner}\n}}\n'


def places(run, path):
    return [
        (finding["rule"], finding["line"], finding["column"]) for finding in run.findings if finding["path"] == path
    ]


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (VALUES, "vars/west.pkrvars.hcl"),
        (VALUES, "all.auto.pkrvars.hcl"),
        (PROVISIONERS, "scripts/as-root.sh"),
        (PROVISIONERS, "scripts/uploaded.sh"),
        (project("lint/lima/modes") | REPOSITORY, "scripts/early.sh"),
    ],
)
def test_a_file_named_alone_has_the_findings_that_it_has_in_its_folder(lint, files, name):
    assert places(lint(files, name), name) == places(lint(files), name) != []


def test_a_template_named_alone_gets_its_callers_values(lint):
    assert sorted(lint(VALUES, "user-data.pkrtpl.hcl").shown) == ["invalid-hostname", "invalid-timezone"]


def test_a_named_file_of_values_replaces_the_variants(lint):
    files = VALUES | {"vars/good.pkrvars.hcl": 'zone = "Europe/Paris"\nhost = "web"\n'}
    assert lint(files, "--var-file", "vars/good.pkrvars.hcl").shown == []


def test_render_gives_the_user_data(command):
    run = command(VALUES, "render", ".", "--var", "host=web")
    assert "timezone: Etc/UTC\nhostname: web\npackages:\n  - jq\n  - git\n" in run.out


def test_show_names_machines_as_packer_does(command):
    run = command(PROVISIONERS, "show", ".")
    assert "machine amazon-ebs.ubuntu" in run.out
    assert "machine docker.container" in run.out


def test_a_sensitive_variable_is_masked(command):
    variable = 'variable "a" {\n  default = "plum-tree-41"\n  sensitive = true\n}\n'
    shell = 'provisioner "shell" {\nenvironment_vars = ["A=${var.a}"]\ninline = ["B = ${var.a}"]\n}'
    files = {"a.pkr.hcl": source('"#!/bin/sh\\necho ${var.a}"', variable) + build(shell)}
    for name in ("lint", "render", "show"):
        assert "plum-tree-41" not in command(files, name, ".").out


def test_an_uploaded_file_is_also_checked_alone(lint):
    upload = 'provisioner "file" {\nsource = "a.service"\ndestination = "/tmp/"\n}'
    run = lint({"a.pkr.hcl": build(upload), "a.service": "[Service]\nExecStart=/bin/true\nRestart=allways\n"})
    assert run.shown == ["invalid-unit-value"]
    assert run.files["a.service"] == "systemd-unit"


@pytest.mark.parametrize("comment", ["#", "//"])
def test_a_comment_suppresses(lint, comment):
    text = source(f'"#cloud-config\\npackges: []" {comment} cfgcheck: ignore[unknown-key]')
    assert lint({"a.pkr.hcl": text}).findings == []


@pytest.mark.parametrize("case", ["packer/provisioners", "packer/seed-is-not-served", "packer/values", "lima/modes"])
def test_crlf_and_a_byte_order_mark_change_nothing(lint, case):
    files = project(f"lint/{case}")
    own = {name: text for name, text in files.items() if name.endswith((".pkr.hcl", ".pkrvars.hcl", ".yaml"))}
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in own.items()}
    assert lint(files | saved).shown == lint(files).shown


def test_packer_takes_the_crlf_out_of_a_script(lint):
    files = {"a.pkr.hcl": build('provisioner "shell" {\nscript = "a.sh"\n}'), "a.sh": "#!/bin/sh -e\r\ntrue\r\n"}
    assert lint(files).shown == []


@pytest.mark.parametrize("path", ["../secret", "link", "OUTSIDE/secret"])
@pytest.mark.parametrize(
    "template",
    [
        source('file("@")'),
        source('file(abspath("@"))'),
        'source "hcloud" "a" {\nuser_data_file = "@"\n}',
        build('provisioner "shell" {\nscript = "@"\n}'),
        build('provisioner "file" {\nsource = "@"\ndestination = "/etc/cron.d/a"\n}'),
        build("", 'cd_files = ["@"]'),
        build("", 'http_directory = "."\nboot_command = ["url=http://{{.HTTPIP}}:{{.HTTPPort}}/@"]'),
    ],
)
def test_nothing_outside_the_repository_is_read(command, tmp_path, template, path):
    write(tmp_path, {"secret": TYPO, "repository/.git/HEAD": ""})
    (tmp_path / "repository/link").symlink_to(tmp_path / "secret")
    files = {"a.pkr.hcl": template.replace("@", path.replace("OUTSIDE", str(tmp_path)))}
    run = command(files, "lint", "--format", "json", folder=tmp_path / "repository")
    assert list(run.files) == ["a.pkr.hcl"]
    assert not run.of("unknown-key")


def test_a_value_that_doubles_ends_at_a_limit(lint):
    doubling = "".join(f'a{n + 1} = "${{local.a{n}}}${{local.a{n}}}"\n' for n in range(40))
    run = lint({"a.pkr.hcl": source("local.a40", f'locals {{\na0 = "ab"\n{doubling}}}')})
    assert set(run.shown) == {"limit-exceeded"}


def test_a_large_folder_is_listed_in_part(lint):
    files = {f"disc/{n}.txt": "" for n in range(501)} | {"a.pkr.hcl": build("", 'cd_files = ["disc"]')}
    assert "only the first 500 files" in lint(files).unchecked[0]["reason"]


def test_an_old_cloud_init_needs_the_slash(lint):
    files = project("lint/packer/seed-is-not-served")
    for version, severities in (("22.4", ["error"]), ("23.1", [])):
        findings = lint(files, "--target", f"cloud-init={version}").of("unreachable-seed")
        assert [finding["severity"] for finding in findings if "adds no slash" in finding["message"]] == severities


def test_other_repositories_load_none_of_its_code(tmp_path):
    write(tmp_path, REPOSITORY | {"user-data": TYPO, "main.tf": "", "boot.sh": "systemctl start a\n"})
    code = (
        "import sys, cfgcheck.api as api; api.lint('.'); api.lint('boot.sh')\n"
        "print([name for name in sys.modules if name.endswith(('.packer', '.lima')) and '.formats.' not in name])"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout == "[]\n"


def run_packer(folder, *arguments, input=""):
    if not shutil.which("packer"):
        pytest.skip("packer is not installed")
    environment = os.environ | {"CHECKPOINT_DISABLE": "1", "HOME": str(folder)}
    command = [shutil.which("packer"), *arguments]
    return subprocess.run(command, cwd=folder, env=environment, input=input, capture_output=True, text=True)


DECLARATIONS = """
variables {
  short = "a"
}
variable "typed" {
  type    = list(string)
  default = [1, true]
}
variable "set" {
  default = "default"
}
local "long" {
  expression = "${var.short}-${var.set}"
}
"""
BESIDE = {
    "a.auto.pkrvars.json": '{"set": "from json"}',
    "b.auto.pkrvars.hcl": 'set = "from hcl"',
    "a.pkrtpl.hcl": "%{ for name in names ~}\n- ${upper(name)} $${kept}\n%{ endfor ~}\n",
}


@pytest.mark.parametrize(
    "expression",
    [
        "local.long",
        "var.typed",
        'templatefile("a.pkrtpl.hcl", { names = ["a", "b"] })',
        'file("${path.root}/b.auto.pkrvars.hcl")',
        'filebase64("b.auto.pkrvars.hcl")',
        'fileset(path.cwd, "*.json")',
        'basename(abspath("a.pkrtpl.hcl"))',
        'replace("a/b/c", "/b/", "-")',
        'regex_replace("abc", "(b)", "[$1]")',
        'convert("1", number)',
        'coalesce("", "b")',
        'lookup({ a = 1 }, "b", 2)',
        'try(var.absent, "caught")',
        'yamlencode({ a = [1, "x"] })',
        'lookup({ a = 1 }, "a")',
        "tostring(1)",
        "var.absent",
    ],
)
def test_a_value_is_what_packer_console_gives(command, tmp_path, expression):
    write(tmp_path, BESIDE | {"a.pkr.hcl": DECLARATIONS})
    real = run_packer(tmp_path, "console", ".", input=f"jsonencode({expression})")
    files = BESIDE | {"a.pkr.hcl": source(f'"#!/bin/sh\\n# ${{jsonencode({expression})}}"', DECLARATIONS)}
    if real.returncode:
        assert command(files, "lint", "--format", "json").shown == ["invalid-terraform-value"]
    else:
        assert json.loads(command(files, "render", ".").out.partition("\n# ")[2]) == json.loads(real.stdout)


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - table().functions))
def test_packer_lacks_the_functions_that_we_refuse(tmp_path, name):
    write(tmp_path, {"a.pkr.hcl": ""})
    real = run_packer(tmp_path, "console", ".", input=f"{name}()")
    assert "Call to unknown function" in real.stdout + real.stderr


@pytest.mark.parametrize(
    "text",
    [
        'locals {\n  "a" = 1\n}\n',
        "locals {\n  a = 1,\n  b = 2\n}\n",
        "locals\n{\n}\n",
        'locals {\n  a = "x\\;"\n}\n',
        'locals {\n  a = "one\ntwo"\n}\n',
        "locals {\n  a = 1\n  a = 2\n}\n",
        "\ufefflocals {\r\n  a = <<-EOT\r\n    b\r\n  EOT\r\n}\r\n",
        (FIXTURES / "lint/packer/seed-is-served/ubuntu.pkr.hcl").read_text(),
    ],
)
def test_syntax_is_judged_as_packer_validate_does(lint, tmp_path, text):
    write(tmp_path, {"a.pkr.hcl": text})
    is_refused = run_packer(tmp_path, "validate", "-syntax-only", ".").returncode != 0
    assert bool({"syntax-error", "duplicate-attribute"} & set(lint({"a.pkr.hcl": text}).shown)) == is_refused


@pytest.mark.parametrize(
    ("use", "rule"),
    [
        ('source "null.a" {\ncommunicator = "none"\n}', "duplicate-attribute"),
        ('sources = ["source.null.b"]', "invalid-terraform-value"),
        ('sources = ["null.a"]\nprovisioner "shell" {\nscript = "absent.sh"\n}', "missing-template-file"),
        ('source "null.a" {\nname = "b"\n}', None),
    ],
)
def test_a_build_is_judged_as_packer_validate_does(lint, tmp_path, use, rule):
    files = {"a.pkr.hcl": f'source "null" "a" {{\ncommunicator = "none"\n}}\nbuild {{\n{use}\n}}\n'}
    write(tmp_path, files)
    assert (run_packer(tmp_path, "validate", ".").returncode != 0) == bool(rule)
    assert lint(files).shown == ([rule] if rule else [])
