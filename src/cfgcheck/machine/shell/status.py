"""Lines whose status is not 0 although nothing has gone wrong."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from cfgcheck.core.finding import Edit, Fix, Side
from cfgcheck.machine.command import Command, absolute
from cfgcheck.machine.disk import Disk
from cfgcheck.machine.facts import location_of
from cfgcheck.machine.script_facts import Failure
from cfgcheck.schemas import systems
from cfgcheck.schemas.shell import shell
from cfgcheck.syntax.shell.nodes import Chain, Group, Simple, Statement
from cfgcheck.text.mapped import HOLE, Text

_BRACKETS = ("[", "[[", "test")
_FILE_TESTS = ("-e", "-f", "-d", "-r", "-s", "-x")
_OR_TRUE = "add `|| true`"
_ONE_VARIABLE = r"""("?)\$(?:(?P<bare>\w+)|\{(?P<braced>\w+)(?::?-(?P<default>[\w.]*))?\})\1"""


def test_before_and(chain: Chain, first: Command, disk: Disk, is_unset: Callable[[str], bool]) -> Failure | None:
    """`[ -f x ] && command`, which stands for an `if` and has the status of the test."""
    last = chain.links[-1]
    if "||" in chain.operators or not _is_test(first):
        return None
    # Such a line is meant to fail: it asks two questions, or it is the check that ends the script.
    if isinstance(last, Simple) and re.match(r"\[|test\b|grep\b|true$|(?:exit|return)(?: +0)?$", last.written.raw):
        return None
    words = _tested_words(first, is_unset)
    truth = _truth(words, first, disk)
    if truth:
        return None
    expected = truth is not None or _gives_up(last)
    path = _location(words[1], first) if len(words) == 2 and words[0].raw in _FILE_TESTS else None
    return Failure(
        first.at,
        "this line fails if the test is false",
        "write it as `if …; then …; fi`",
        Fix(tuple(_as_if(first.at, chain.signs[0], last)), safe=False) if isinstance(last, Simple) else None,
        expected=expected,
        sought=(path, first.when) if path and not expected and _is_empty_in_images(path) else None,
    )


def _as_if(test: Text, sign: Text, last: Simple) -> Iterator[Edit]:
    yield Edit(test, "if ", Side.BEFORE)
    (source, end), (sign_source, start) = test.atom_at(len(test) - 1), sign.atom_at(0)
    if source is sign_source and re.fullmatch(" +", source.raw[end + 1 : start]):
        yield Edit(source[end + 1 : start], "")
    yield Edit(sign, "; then")
    yield Edit(last.written, "; fi", Side.AFTER)


def _gives_up(statement: Statement) -> bool:
    """It ends with `exit 1` or the like, so the test before it is false when all is well."""
    if isinstance(statement, Group) and statement.body and not statement.subshell:
        statement = statement.body[-1]
    return (
        isinstance(statement, Simple) and re.fullmatch(r"(?:exit|return) +[1-9]\d*", statement.written.raw) is not None
    )


def _is_test(command: Command) -> bool:
    if command.program in ("grep", "command"):
        return any(
            re.fullmatch(r"-[^\Wq]*+q\w*+" if command.program == "grep" else "-v", word.raw) for word in command.argv
        )
    return command.program in (*_BRACKETS, "which")


def _tested_words(test: Command, is_unset: Callable[[str], bool]) -> list[Text]:
    """What stands between the brackets, where a variable that nothing sets is empty or has its default."""
    if test.program not in _BRACKETS:
        return []
    words = list(test.argv)
    if len(words) == len(test.words):
        for index, word in enumerate(test.words):
            use = re.fullmatch(_ONE_VARIABLE, word.written.raw)
            if use and is_unset(use["bare"] or use["braced"]):
                words[index] = word.written.becomes(use["default"] or "")
    return words[1:] if test.program == "test" else words[1:-1]


def _truth(words: list[Text], test: Command, disk: Disk) -> bool | None:
    """On a healthy machine; None where nothing says."""
    negated = len(words) > 1 and words[0].raw == "!"
    words = words[1:] if negated else words
    if len(words) == 2 and words[0].raw in _FILE_TESTS:
        truth = _is_there(words[0].raw, _location(words[1], test), disk)
    else:
        truth = _comparison([word.raw for word in words])
    return None if truth is None else truth != negated


def _comparison(words: list[str]) -> bool | None:
    match words:
        case ["-n", value] | [value] if value != HOLE * len(value) or not value:
            return bool(value)
        case ["-z", value] if value != HOLE * len(value) or not value:
            return not value
        case [left, "=" | "==" | "!=" as sign, right] if not re.search(f"[{HOLE}*?[(]", left + right):
            return (left == right) == (sign != "!=")
        case [left, "-eq" | "-ne" as sign, right] if left.isdecimal() and right.isdecimal():
            return (left.lstrip("0") == right.lstrip("0")) == (sign == "-eq")
    return None


def _location(path: Text, test: Command) -> str | None:
    path = absolute(path, test.context)
    is_plain = path.known is not None and path.raw.startswith("/") and not re.search("[*?[]", path.raw)
    return location_of(path) if is_plain and not (test.context.container or test.context.remote) else None


def _is_there(operator: str, location: str | None, disk: Disk) -> bool | None:
    if location is None:
        return None
    if file := disk.get(location):
        fits = operator in ("-e", "-r") or operator == ("-d" if file.directory else "-f")
        return True if fits and not file.conditional else None
    return False if re.sub("^/var/run/", "/run/", location) in shell().usually_absent else None


def _is_empty_in_images(location: str) -> bool:
    """Not /home, /mnt, /root and /tmp, which log-ins, providers and programs fill unasked."""
    table = systems.releases()
    top = "/".join(location.split("/")[:2])
    is_filled = any(fnmatchcase(location, f"{pattern}*") for pattern in table.filled_by_images)
    is_empty = top[1:] not in table.top_folders or (top in table.empty_folders and location != top)
    return is_empty and not is_filled and top not in ("/", "/home", "/mnt", "/root", "/tmp")


def failing_builtin(command: Command, counter_is_zero: bool) -> Failure | None:
    """A command of bash that does its work and then gives 1."""
    if counter_is_zero:
        return Failure(command.at, "this sum gives the old value, 0, which counts as failure", "write `n=$((n + 1))`")
    if (
        command.program == "read"
        and command.stdin is not None
        and re.search(r"""-\w*d *(?:''|"").*<<""", command.at.raw)
    ):
        return Failure(command.at, "`read -d ''` fails at the end of its input", _OR_TRUE)
    return None


def counted_up(node: Simple) -> str | None:
    """The variable of `((n++))` or `let n++`."""
    match = re.fullmatch(r"""\(\( *(\w+)\+\+ *\)\)|let +["']?(\w+)\+\+["']?""", node.written.raw)
    return (match[1] or match[2]) if match else None


def endless_input(first: Command) -> Failure | None:
    """Under pipefail: the first program never ends by itself, so it is killed when the last one does."""
    reads_device = any(
        re.fullmatch("/dev/(?:u?random|zero)", path.raw) for path in (*first.operands, first.input) if path
    )
    if first.program == "yes" or (first.program in ("tr", "cat", "base64", "strings") and reads_device):
        cause = f"`{first.program}` never ends and is killed by the closed pipe, which pipefail counts as failure"
        advice = "use the program's own -y" if first.program == "yes" else "begin with `head -c 512 /dev/urandom`"
        return Failure(first.at, cause, advice)
    return None
