"""`--fix` turns each file in fixtures/fixes/before/ into the one in after/, and offers no fix that could be wrong."""

import pytest
from sample_projects import names_in, project, text_of


@pytest.mark.parametrize("name", names_in("fixes/before"))
def test_fixed_as_shown(command, name):
    run = command(project(f"fixes/before/{name}"), "lint", "--fix", "--unsafe-fixes", "--min-severity", "info")
    assert run.status != 2, run.err
    assert (run.folder / name).read_text() == text_of(f"fixes/after/{name}")


def test_the_fix_of_a_header_is_safe(command):
    name = "remark-after-the-header.yaml"
    run = command(project(f"fixes/before/{name}"), "lint", "--fix", name)
    assert (run.folder / name).read_text() == text_of(f"fixes/after/{name}")


@pytest.mark.parametrize("case", ["unit-out-of-sight.yaml", "drop-ins-for-many-units.yaml"])
def test_no_safe_fix_cancels_a_command_of_another_file(lint, case):
    findings = lint(project(f"lint/systemd-drop-ins/{case}")).of("repeated-exec-start")
    assert findings
    assert not any(finding["fix"] and finding["fix"]["safe"] for finding in findings)


def test_no_yaml_quotes_are_offered_for_a_number_in_hcl(command):
    run = command(project("lint/yaml/decimal-mode-in-yamlencode"), "lint")
    assert run.status == 1
    assert "--fix" not in run.out + run.err
