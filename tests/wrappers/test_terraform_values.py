"""Expressions and templates give the bytes that Terraform gives."""

import base64
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from sample_projects import write

# Each line is an expression and, in JSON, what `terraform console` 1.11 made of it.
LINES = (Path(__file__).parents[1] / "fixtures/terraform/expressions.txt").read_text("utf-8").splitlines()
EXPRESSIONS = dict(line.split("  =>  ") for line in LINES)
VALUES = '{ name = "wéb", ports = [80, 443], env = { B = "2", A = "1" }, on = true, off = false, pem = "a\\nb\\n", none = [] }'
TEMPLATES = [
    "#cloud-config\nhostname: ${name}\n",
    "no final newline ${ports[0]}",
    "$${a} %%{b} $$c $$(d) $$$${e} $ % \\n \\${name} 100%\n",
    "a:\n%{ for p in ports ~}\n  - ${p}\n%{ endfor ~}\nb: 1\n",
    "a:\n  %{~ for p in ports ~}\n  - ${p}\n  %{~ endfor ~}\nb: 1\n",
    "a:\n%{ for p in ports }\n  - ${p}\n%{ endfor }\n",
    "%{ for key, value in env }${key}=${value};%{ endfor }%{ for x in none }never%{ endfor }\n",
    "%{ if on }yes%{ else }no%{ endif } %{ if off }yes%{ else }no%{ endif }%{ if off }x%{ endif }\n",
    "a  \n\n  ${~ name ~}  \n\n  b\n",
    "a\n\n%{~ if on ~}\n\n\n  b\n%{~ endif ~}\n\nc",
    "a:\r\n%{ if on ~}\r\n  b: ${name}\r\n%{ endif ~}\r\nc: 1\r\n",
    "key: |\n  ${indent(2, pem)}\nblob: ${base64encode(pem)}\n",
    "#cloud-config\n${yamlencode({ runcmd = [for p in ports : \"ufw allow ${p}\"], files = [{ content = pem }] })}",
    '${jsonencode(env)} ${join("\\n", [for k, v in env : "${k}=\\"${v}\\""])}\n',
    "${\n  on\n  ? name # why\n  : /* or */ \"other\"\n}.\n",
    "%{ for i, p in ports }%{ if i > 0 },%{ endif }${p}%{ endfor } ${on} ${1.50} ${10 / 4}\n",
]  # fmt: skip
HEREDOCS = [
    "<<EOT\n  kept ${local.v.name}\n\\n\nEOT",
    "<<-EOT\n    a\n      b\n\n    ${local.v.pem}\n  EOT",
    "<<-EOT\n    a\n  \n\t  b\n    EOT",
    "<<-EOT\n    a:\n    %{ for p in local.v.ports ~}\n      - ${p}\n    %{ endfor ~}\n    b: 1\n  EOT",
    "<<-EOT\n    a:\n    %{~ if local.v.on }\n      b: 1\n    %{~ endif }\n  EOT",
    "<<-EOT\n    a\n${local.v.name}\n    $${b}\n  EOT",
    "<<-EOT\n    $${a}\n    EOTX\n    ${<<-IN\n      inner\n    IN\n    }\n  EOT",
]
TEXTS = [*(f'templatefile("{n}.tftpl", local.v)' for n in range(len(TEMPLATES))), *HEREDOCS]
FILES = {f"{n}.tftpl": text for n, text in enumerate(TEMPLATES)} | {"v.tf": f"locals {{\n  v = {VALUES}\n}}\n"}


def rendered(command, expression, files=()):
    main = f'resource "hcloud_server" "web" {{\n  user_data = {expression}\n}}\n'
    return command({**dict(files), "main.tf": main}, "render", "main.tf").out


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    """What Terraform makes of every expression and text, from one run of it."""
    if not shutil.which("terraform"):
        pytest.skip("needs terraform")
    asked = [*(f"jsonencode({each})" for each in EXPRESSIONS), *TEXTS]
    folder = tmp_path_factory.mktemp("console")
    write(
        folder, FILES | {"main.tf": "locals {\n" + "".join(f"e{n} = {each}\n" for n, each in enumerate(asked)) + "}\n"}
    )
    question = f"base64encode(jsonencode([{', '.join(f'local.e{n}' for n in range(len(asked)))}]))"
    done = subprocess.run(
        [shutil.which("terraform"), "console"],
        input=question,
        cwd=folder,
        env={"HOME": str(folder), "CHECKPOINT_DISABLE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return dict(zip(asked, json.loads(base64.b64decode(done.stdout.strip().strip('"'))), strict=True))


def test_expressions_have_the_recorded_values(command):
    lines = rendered(command, 'join("\\n", [\n' + "".join(f"jsonencode({each}),\n" for each in EXPRESSIONS) + "])")
    assert dict(zip(EXPRESSIONS, lines.split("\n"), strict=True)) == EXPRESSIONS


def test_the_recorded_values_are_terraforms(console):
    assert {each: console[f"jsonencode({each})"] for each in EXPRESSIONS} == EXPRESSIONS


@pytest.mark.parametrize("text", TEXTS)
def test_render_agrees_with_terraform_console(command, console, text):
    assert rendered(command, text, FILES) == console[text]


@pytest.mark.parametrize(
    "expression",
    ["uuid()", "provider::aws::arn_parse(1)", "upper(1, 2)", "[1][5]", "1 / 0", 'regex("(a+)+$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab")', "aws_eip.ip.public_ip", "range(99999)"],
)  # fmt: skip
def test_what_cannot_be_worked_out_is_one_hole(command, expression):
    out = rendered(command, f'"#cloud-config\\nhostname: ${{{expression}}}\\n"')
    assert out.startswith("#cloud-config\nhostname: «")
    assert out.endswith("»\n")
