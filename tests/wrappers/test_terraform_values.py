"""Expressions and templates give the bytes that Terraform gives."""

import base64
import json
import shutil
import subprocess

import pytest
from sample_projects import names_in, project, text_of, write

# Each line is an expression and, in JSON, what `terraform console` 1.11 made of it.
LINES = text_of("terraform/expressions.txt").splitlines()
EXPRESSIONS = dict(line.split("  =>  ") for line in LINES)
FILES = project("terraform/templates")
"""The templates, and the local value `v` that fills them and the heredocs in."""
TEXTS = {name: f'templatefile("{name}", local.v)' for name in names_in("terraform/templates", "*.tftpl")}
TEXTS |= {name: text.removesuffix("\n") for name, text in project("terraform/heredocs").items()}


def rendered(command, expression, files=()):
    main = f'resource "hcloud_server" "web" {{\n  user_data = {expression}\n}}\n'
    return command({**dict(files), "main.tf": main}, "render", "main.tf").out


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    """What Terraform makes of every expression and text, from one run of it."""
    if not shutil.which("terraform"):
        pytest.skip("needs terraform")
    asked = [*(f"jsonencode({expression})" for expression in EXPRESSIONS), *TEXTS.values()]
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
    lines = rendered(
        command, 'join("\\n", [\n' + "".join(f"jsonencode({expression}),\n" for expression in EXPRESSIONS) + "])"
    )
    assert dict(zip(EXPRESSIONS, lines.split("\n"), strict=True)) == EXPRESSIONS


def test_the_recorded_values_are_terraforms(console):
    assert {expression: console[f"jsonencode({expression})"] for expression in EXPRESSIONS} == EXPRESSIONS


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_render_agrees_with_terraform_console(command, console, text):
    assert rendered(command, text, FILES) == console[text]


@pytest.mark.parametrize(
    "expression",
    ["uuid()", "provider::aws::arn_parse(1)", "upper(1, 2)", "[1][5]", "1 / 0", 'regex("(a+)+$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab")', "aws_eip.ip.public_ip", "range(99999)"],
)  # fmt: skip
def test_what_cannot_be_evaluated_is_one_hole(command, expression):
    out = rendered(command, f'"#cloud-config\\nhostname: ${{{expression}}}\\n"')
    assert out.startswith("#cloud-config\nhostname: «")
    assert out.endswith("»\n")


def test_fileset_takes_a_choice_in_braces(command):
    assert "echo a/1.x a/2.y" in command(project("render/fileset"), "render", ".").out
