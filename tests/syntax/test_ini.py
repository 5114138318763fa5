"""A second opinion on the reader of unit files: systemdunitparser finds the same settings in every unit fixture."""

import configparser
import io

import pytest
from sample_projects import fixtures_named
from SystemdUnitParser import SystemdUnitParser

from cfgcheck.syntax.ini import read_unit
from cfgcheck.text.mapped import FileText
from cfgcheck.text.source import Source

FILES = fixtures_named("*.service", "*.socket", "*.timer", "*.mount", "*.network", "*.netdev")
BY_INDENTATION = "it continues a line by indentation, not by a backslash"
KNOWN_DIFFERENCES = {
    "lint/systemd-syntax/comment-after-a-section.service": "it takes text after a section's header",
    "lint/systemd-syntax/continuation-ended-by-an-empty-line.service": "it takes `--a=1` for a setting",
    "lint/systemd-syntax/continuation-over-a-comment.service": BY_INDENTATION,
    "lint/systemd-syntax/continuation-swallows-a-directive.service": BY_INDENTATION,
    "lint/systemd-syntax/continuation-swallows-the-command.service": BY_INDENTATION,
    "lint/systemd-syntax/continuation-with-a-trailing-space.service": BY_INDENTATION,
}
"""The fixtures on which systemdunitparser is not systemd, and why."""

REFUSED = "refused"


def ours(source):
    unit = read_unit(FileText(Source("fixture", source)))
    if unit.strays:
        return REFUSED
    sections = {section.name.raw: {} for section in unit.sections}
    for setting in unit.settings:
        sections[setting.section].setdefault(setting.key.raw, []).append(setting.value.raw.split())
    return sections


def their_values(value):
    """The words of each assignment to a key. systemdunitparser leaves in the backslash of a continued line."""
    assignments = value if isinstance(value, tuple) else [value]
    return [assignment.replace("\\\n", " ").split() for assignment in assignments]


def theirs(source):
    parser = SystemdUnitParser(delimiters=("=",))
    try:
        parser.read_file(io.StringIO(source, newline=None))
    except configparser.Error:
        return REFUSED
    return {name: {key: their_values(value) for key, value in parser.items(name)} for name in parser.sections()}


@pytest.mark.parametrize("path", FILES)
def test_systemdunitparser_agrees(path):
    if path in KNOWN_DIFFERENCES:
        assert ours(FILES[path]) != theirs(FILES[path])
    else:
        assert ours(FILES[path]) == theirs(FILES[path])
