"""Terraform's reader meets the disk only through `Files`."""

from pathlib import Path

from sample_projects import FIXTURES, project

from cfgcheck.core.files import Files
from cfgcheck.core.reading import Given, Reading
from cfgcheck.wrappers.terraform.reader import read_module

FIXTURE = "terraform/off-the-disk"


def test_a_module_that_is_only_in_the_overlay_is_read_from_any_working_directory(tmp_path, monkeypatch):
    root = tmp_path.resolve() / "absent"
    overlay = {root / "infra" / path: content for path, content in project(FIXTURE, binary=True).items()}
    overlay[root / ".gitignore"] = b"generated.sh\n"
    reading = Reading(root, Given(), Files(root, overlay))
    monkeypatch.chdir(FIXTURES / FIXTURE / "node")

    web, _ = read_module(Path("infra"), reading).instances

    assert web.payloads[0].text.raw == "#!/bin/sh\necho node motd\n"
    (missing,) = reading.findings
    assert missing.finding.doubt.reason.startswith(".gitignore matches it")
