"""The lines, words, variables and specifiers of a systemd unit."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cfgcheck.documents.systemd.names import escape_path
from cfgcheck.documents.systemd.unit import assignments, environment_file, exec_lines, expand, read_unit
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import HOLE, FileText
from cfgcheck.text.source import Source


def text(raw):
    return FileText(Source("unit", raw))


@pytest.mark.parametrize(
    ("body", "settings"),
    [
        ("A = 1 \r\n", [("A", "1")]),
        ("A=1 \\\n--b=2\n", [("A", "1  --b=2")]),
        ("A=1\\\n# note \\\n; note\n2\n", [("A", "1 2")]),
        ("A=1\\\n\nB=2\n", [("A", "1"), ("B", "2")]),
        ("A=1\\\\\nB=2\n", [("A", "1\\\\"), ("B", "2")]),
        ("A=1\\ \nB=2\n", [("A", "1\\"), ("B", "2")]),
        ("A=1 # kept\n", [("A", "1 # kept")]),
        ("A=1\\", [("A", "1")]),
    ],
)
def test_lines(body, settings):
    assert [(s.key.raw, s.value.raw) for s in read_unit(text("[Service]\n" + body)).settings] == settings


def test_a_hole_for_whole_lines_makes_the_file_incomplete():
    assert not read_unit(text(f"[Service]\n{HOLE}\n")).complete
    assert read_unit(text(f"[Service]\nUser={HOLE}\n")).complete


@pytest.mark.parametrize(
    ("value", "commands"),
    [
        ("""/a --b="c d" 'e "f"' g\\sh""", [("", ["/a", "--b=c d", 'e "f"', "g h"])]),
        ("-@/a name b", [("-@", ["/a", "b"])]),
        ('/a ; +/b \\; ";"', [("", ["/a"]), ("+", ["/b", ";", ";"])]),
        ("/a '\\x41\\101\\n' \\. \"\"", [("", ["/a", "AA\n", "\\.", ""])]),
    ],
)
def test_command_lines(value, commands):
    assert [(line.prefixes, [word.raw for word in line.words]) for line in exec_lines(text(value))] == commands


@pytest.mark.parametrize(
    ("value", "arguments"),
    [
        ("$TWO ${TWO} x${ONE}y", ["a", "b c", "a 'b c'", "x1y"]),
        ("x$ONE $$ONE ${ONE:-d} $EMPTY", ["x$ONE", "$ONE", "${ONE:-d}"]),
        ("%i %I %p %n %%i 5%", ["a-b", "a/b", "job", "job@a-b.service", "%i", "5%"]),
        ("%H $OTHER x${OTHER}", [HOLE, HOLE, f"x{HOLE}"]),
    ],
)
def test_expansion(value, arguments):
    environment = {"ONE": text("1"), "TWO": text("a 'b c'"), "EMPTY": text("")}
    assert [word.raw for word in expand(exec_lines(text(value))[0].words, environment, "job@a-b.service")] == arguments


def test_a_word_keeps_its_place_through_a_continuation_and_quotes():
    source = '[Service]\nExecStart=/a \\\n  "--b=c"\n'
    _, start, end = locate(exec_lines(read_unit(text(source)).settings[0].value)[0].words[1])
    assert source[start:end] == "--b=c"


def test_assignments_stop_at_broken_quoting():
    variables = assignments(text("\"A=1 2\" stray B='3' C=\\d D=4"))
    assert [(name.raw, value.raw) for name, value in variables] == [("A", "1 2"), ("B", "3")]


def test_environment_file():
    variables = environment_file(text('# A=0\nA = "1 \\"2\\""\nB=\'x\ny\'\nexport C=3\nD=a\\\nb # c\nE=\n'))
    assert {name.raw: value.raw for name, value in variables} == {"A": '1 "2"', "B": "x\ny", "D": "ab # c", "E": ""}


@pytest.mark.skipif(not shutil.which("systemd-escape"), reason="needs systemd-escape")
@pytest.mark.parametrize("path", ["/", "/var/lib/a-b", "//a//b/", "/.hidden/x.y", "/a b/ü", "/a_b:c@d"])
def test_paths_are_escaped_as_systemd_does(path):
    assert escape_path(path) == subprocess.check_output(["systemd-escape", "--path", path], text=True).strip()


@given(st.text(alphabet="[]=\\\"'$%{};#@- \n\raxu0U", max_size=60))
def test_any_text_gives_words_that_lie_inside_it(raw):
    source = f"[Service]\nExecStart={raw}"
    for setting in read_unit(text(source)).settings:
        for line in exec_lines(setting.value):
            for word in expand(line.words, {}, "a.service"):
                _, start, end = locate(word)
                assert 0 <= start <= end <= len(source)
