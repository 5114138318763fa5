"""A format is one file: the example in CONTRIBUTING.md, put beside the others and named nowhere else."""

import json
import subprocess
import sys

from sample_projects import FIXTURES, ROOT

EXAMPLE = FIXTURES / "new-format"
WITH_THE_EXAMPLE = f"""
import sys
from cfgcheck.wrappers import formats
formats.__path__.append({str(EXAMPLE)!r})
from cfgcheck.cli import main
sys.exit(main(sys.argv[1:]))
"""


def run(*arguments):
    command = [sys.executable, "-B", "-c", WITH_THE_EXAMPLE, *arguments]
    return subprocess.run(command, cwd=EXAMPLE / "project", capture_output=True, text=True, check=False)


def test_it_is_recognised_and_gets_the_rules_and_the_evaluators_findings():
    report = json.loads(run("lint", "--isolated", "--format", "json", "--min-severity", "info").stdout)
    assert {file["path"]: file["kind"] for file in report["files"]} == {
        "site.imager.hcl": "imager",
        "web.yaml.tftpl": "template",
    }
    assert [(finding["rule"], finding["path"], finding["line"]) for finding in report["findings"]] == [
        ("decimal-file-mode", "site.imager.hcl", 2),
        ("missing-template-file", "site.imager.hcl", 6),
        ("missing-template-variable", "web.yaml.tftpl", 2),
    ]


def test_a_template_that_is_named_alone_gets_its_values():
    report = json.loads(run("lint", "--isolated", "--format", "json", "web.yaml.tftpl").stdout)
    assert [finding["rule"] for finding in report["findings"]] == ["decimal-file-mode", "missing-template-variable"]


def test_it_is_a_type_and_is_rendered():
    assert "permissions: 644" in run("render", "--type", "imager", "site.imager.hcl").stdout


def test_the_guide_shows_this_file():
    assert (EXAMPLE / "imager.py").read_text() in (ROOT / "CONTRIBUTING.md").read_text()
