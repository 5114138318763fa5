"""Azure's templates. Their findings are in fixtures/lint/arm/."""

from pathlib import Path

import pytest
from sample_projects import names_in, project, text_of


@pytest.mark.parametrize("name", names_in("render/arm", "*.json"))
def test_an_expression_renders_as_recorded(command, name):
    run = command(project(f"render/arm/{name}"), "render", ".")
    assert run.out == text_of(f"render/arm/{Path(name).stem}.out")


@pytest.mark.parametrize("case", names_in("lint/arm", "expression-*"))
def test_an_expression_that_cannot_be_evaluated_is_only_counted_as_unchecked(lint, case):
    run = lint(project(f"lint/arm/{case}"))
    assert run.findings == []
    assert "1 place unchecked" in run.err
