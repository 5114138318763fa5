"""The recipes for CDK, CDKTF and Pulumi in docs/integrations.md."""

import importlib.util
import shutil
import subprocess
import sys

import pytest
from sample_projects import commit, project, text_of

IGNORED = {".gitignore": "cdk.out\ncdktf.out\n"}


def constructs(run):
    return [(finding["rule"], finding["construct"]) for finding in run.findings if finding["severity"] != "info"]


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        (
            "cdk.out",
            [("ssh-open-to-world", "Shop/Web/Group/Resource"), ("command-waits-for-input", "Shop/Web/Resource")],
        ),
        ("cdktf.out", [("unknown-key", "shop/Db"), ("unknown-key", "shop/Front/Web")]),
        ("Pulumi.yaml", [("unknown-key", None), ("unknown-key", None)]),
    ],
)
def test_what_is_named_is_checked_though_git_ignores_it(command, tmp_path, folder, expected):
    commit(tmp_path, project("synthesised") | IGNORED)
    assert constructs(command({}, "lint", "--format", "json", folder, folder=tmp_path)) == expected


def test_the_text_report_names_the_construct(command):
    assert "= construct: Shop/Web/Resource\n" in command(project("synthesised"), "lint", "cdk.out").out


def test_a_construct_changes_no_message_and_no_fingerprint(lint):
    template = text_of("synthesised/cdk.out/Shop.template.json")
    runs = [lint({"a.json": text}) for text in (template, template.replace("aws:cdk:path", "other"))]
    first, second = ([{**finding, "construct": None} for finding in run.findings] for run in runs)
    assert first == second


@pytest.mark.skipif(
    not (shutil.which("node") and importlib.util.find_spec("aws_cdk")), reason="needs aws-cdk-lib and node"
)
def test_what_cdk_really_synthesises(command, tmp_path):
    commit(tmp_path, {"app.py": text_of("synthesised/app.py"), **IGNORED})
    subprocess.run([sys.executable, "app.py"], cwd=tmp_path, check=True, capture_output=True)
    run = command({}, "lint", "--format", "json", "cdk.out", folder=tmp_path)
    assert constructs(run) == [("command-waits-for-input", "Wrong/Web/Resource")]
    assert len(run.files) == 3
