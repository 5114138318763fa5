"""A fix that edits a command is right for the shape that the command has, or is not offered."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1] / "fixtures" / "fix-commands"


@pytest.mark.parametrize("name", sorted(file.name for file in (ROOT / "before").iterdir()))
def test_fixed_as_shown(command, name):
    run = command(
        {name: (ROOT / "before" / name).read_bytes()}, "lint", "--fix", "--unsafe-fixes", "--min-severity", "info"
    )
    assert run.status != 2, run.err
    assert (run.folder / name).read_text() == (ROOT / "after" / name).read_text()
