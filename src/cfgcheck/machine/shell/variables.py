"""The variables that a script reads without having set them, and what else could set each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from cfgcheck.machine.command import Command, Context, Script
from cfgcheck.machine.facts import Stage
from cfgcheck.machine.script_facts import Origin, Outcome, Purpose, UnsetVariable
from cfgcheck.machine.shell.scope import Scope
from cfgcheck.machine.spelling import is_surely_typo, is_swap, one_edit_from
from cfgcheck.schemas.shell import shell
from cfgcheck.syntax.shell.nodes import Literal, Simple, Variable, Word
from cfgcheck.text.mapped import HOLE, Hole, Text

_NAME = r"[A-Za-z_]\w*+"
_SET_WITHIN_A_WORD = rf"\$\{{({_NAME}):?=|(?<!\$)\{{({_NAME})\}}[<>]|\bcoproc +({_NAME})"
_ARITHMETIC = r"\(\((.{0,300}?)\)\)|\$\[([^]\n]{0,300})"
_HAS_DEFAULT = r"\$\{(\w++):?[-+]|\[ +(?:! +)?-v +\"?(\w++)"
_TESTED = r"""-[zn] +"?\$\{?(\w++)|\$\{?(\w++)\}?"? +(?:[!=]?= +(?:""|''|"?x\b)|\])"""
_SOURCES = r"(?m)(?:^|[;&|]|then)[ \t]*+(?:\.|source) "
_ASSIGNMENT = r"\b(\w++)=(?=([^\n]{1,300}))"
_BY_WEIGHT: tuple[Purpose, ...] = ("here-document", "text", "argument", "message", "test")
_MOST_SPELLED = 200


class _Read(NamedTuple):
    part: Variable
    purpose: Purpose
    context: Context
    strict: bool
    """Under `set -u`, or written `${NAME:?}`."""
    repeats: bool
    """In a loop or a function, so that what is set further down may come first."""
    after_unseen: bool
    """Something that we do not see comes first, if only the call of the function that it is in."""
    assigned_before: int
    in_hole: bool


@cache
def _well_known() -> frozenset[str]:
    names = shell().variables
    return names.everywhere.union(names.bash, names.login, names.units, *names.release_files.values())


def _names_in(pattern: str, text: str) -> set[str]:
    return {name for groups in re.findall(pattern, text) for name in groups if name}


def _variables_in(word: Word) -> Iterator[Variable]:
    """Also each `${NAME}` that has been taken for a template's, because nothing in its file defines the name."""
    for part in word.parts:
        if isinstance(part, Variable):
            yield part
        elif isinstance(part, Literal) and HOLE in part.text.raw and (part.in_double_quotes or not part.quoted):
            for mark in re.finditer(HOLE, part.text.raw):
                hole = part.text.atom_at(mark.start())[0]
                if not isinstance(hole, Hole):
                    continue
                use = re.fullmatch(rf"\$\{{?({_NAME})\}}?", hole.origin.raw)
                if use and not _is_escaped(hole.origin):
                    yield Variable(use[1], hole.origin, part.quoted)


def _is_escaped(written: Text) -> bool:
    source, offset = written.atom_at(0)
    return source.raw.endswith("\\", 0, offset)


def _extended_lists(word: Word) -> set[str]:
    """The names in `A=/dir:$A` and `A="$A -option"`, which are as good lists where A is empty."""
    names = set()
    for name, value in re.findall(_ASSIGNMENT, str(word.written)):
        rest, count = re.subn(rf"\$\{{?{name}\b\}}?", "\n", value)
        if count and re.search(r"""\n"?:"?[/~.$\\]|[/$][^\s:]*:"?\n|\n +-|["' ]-\S{1,200}+ +\n""", rest):
            names.add(name)
    return names


def purpose_of(node: Simple, *, captured: bool) -> Purpose:
    """What a command reads the variables in its words for."""
    program = node.words[0].written.raw if node.words else ""
    if program in ("[", "[[", "test"):
        return "test"
    if program not in ("echo", "printf"):
        return "argument"
    files = [each for each in node.redirects if each.operator in (">", ">>")]
    return "text" if captured or any(not file.target.written.raw.startswith("/dev/") for file in files) else "message"


class Reads:
    """Collects the reads of one script, and judges them once all that it sets is known."""

    def __init__(self, script: Script, scope: Scope, context: Context, launchers: Sequence[Command]) -> None:
        """`launchers` are the command that starts the script, and those such as sudo in front of it."""
        self._script = script
        self._scope = scope
        self._context = context
        self._launchers = launchers
        self._reads: dict[str, list[_Read]] = {}
        self._copies: set[tuple[str, str]] = set()
        """Each variable with one that its value is taken from."""
        self.may_be_set: set[str] = set()
        """In ways whose order we do not follow."""
        self.in_uncalled_function = False
        script.variables.given_is_known = self._sees_environment()
        scope.variables = script.variables
        if context.started_by and not (launchers or context.unseen_environment):
            scope.count = 0
        elif launchers and _may_add_arguments(launchers[-1]):
            scope.count = None

    def _sees_environment(self) -> bool:
        context, parent = self._context, self._script.parent
        if context.container or context.remote or self._script.shell in ("zsh", "ksh"):
            return False
        if self.is_sourced or any(map(_logs_in, self._launchers)):
            return False
        if parent:
            return parent.variables.given_is_known and not parent.variables.sets_unseen
        return not context.unseen_environment and bool(context.unit or context.started_by)

    @property
    def is_sourced(self) -> bool:
        return any(command.program in (".", "source") for command in self._launchers)

    def note(self, word: Word, purpose: Purpose, context: Context, *, repeats: bool) -> None:
        variables = self._script.variables
        parsed = set(map(id, word.parts))
        lists = None
        for part in _variables_in(word):
            if not self._scope.lacks(part.name):
                continue
            if part.operator and not re.match(r"\$\{#?\w+(?:\}|[%#/^,]|:?\?|:\d)", part.written.raw):
                continue
            if part.name in "@*" and purpose != "here-document":  # `main "$@"` is right for no arguments too
                continue
            is_required = re.match(r"\$\{\w+:?\?", part.written.raw) is not None
            strict = is_required or (self._scope.is_on("nounset") and part.name not in "@*")
            lists = _extended_lists(word) if lists is None else lists
            read = _Read(
                part,
                "test" if part.name in lists and not strict else purpose,
                context,
                strict=strict,
                repeats=repeats,
                after_unseen=variables.sets_unseen or self.in_uncalled_function,
                assigned_before=len(variables.assigned),
                in_hole=id(part) not in parsed,
            )
            self._reads.setdefault(part.name, []).append(read)

    def after(self, command: Command, started: Script | None) -> None:
        """Allow for what a command sets unseen. `started` is the script that it ran, if we saw all of that."""
        variables = self._script.variables
        if command.program in (".", "source"):
            if started:
                self.may_be_set.update(started.variables.assigned)
                variables.sets_unseen |= started.variables.sets_unseen or bool(re.search(_SOURCES, started.text.raw))
            elif names := shell().variables.release_files.get(command.verb):
                self.may_be_set.update(names)
            else:
                variables.sets_unseen = True
        elif command.program == "eval" or (command.words and command.words[0].written.raw.startswith(HOLE)):
            variables.sets_unseen = True

    def is_unset(self, name: str) -> bool:
        """Nothing can have given it a value by now."""
        variables = self._script.variables
        if not self._scope.lacks(name) or self.in_uncalled_function:
            return False
        if not name.isidentifier():
            return not self.is_sourced
        may_be_set = name in self.may_be_set or name in self._set_within_words or name in _well_known()
        return variables.given_is_known and not (variables.sets_unseen or may_be_set or name == "INSTANCE_ID")

    def is_read(self, name: str) -> bool:
        return name in self._read_anywhere

    @cached_property
    def _source(self) -> str:
        """With each hole as it is written."""
        return str(self._script.text)

    @cached_property
    def _read_anywhere(self) -> set[str]:
        return set(re.findall(r"\$\{?(\w+)", self._source))

    def is_optional(self, name: str, value: Word) -> bool:
        """Whether an assignment to `name` allows for a variable in its value being empty."""
        unset = [part.name for part in _variables_in(value) if self._scope.lacks(part.name)]
        self._copies.update((name, source) for source in unset)
        return bool(unset) and (name in unset or name in self._tested or name in self._with_default)

    def finish(self) -> None:
        unset = self._script.variables.unset
        for name, all_reads in self._reads.items():
            is_assigned = name in self._script.variables.assigned
            reads = [read for read in all_reads if not (is_assigned and (read.repeats or read.in_hole))]
            if reads and not self._may_have_value(name):
                unset.append(self._judged(name, reads, spell=len(unset) < _MOST_SPELLED))

    def _may_have_value(self, name: str) -> bool:
        if name in self.may_be_set or name in self._set_within_words or name in self._with_default:
            return True
        if not name.isidentifier():
            return self.is_sourced or "$#" in self._source
        names, context = shell().variables, self._context
        if name in names.everywhere or name == "HOME":  # `Script.inherited` has HOME
            return True
        if name in names.login and not self._script.home_unset:
            return True
        if name in names.bash and self._script.shell not in ("sh", "dash"):
            return True
        if name in names.units and context.unit:
            return True
        if name == "INSTANCE_ID" and context.stage in (Stage.BOOTHOOK, Stage.BOOTCMD):
            return True
        return name in self._script.variables.assigned and "lastpipe" in self._source

    @cached_property
    def _set_within_words(self) -> set[str]:
        text = self._source
        sums = " ".join(_names_in(_ARITHMETIC, text))
        return _names_in(_SET_WITHIN_A_WORD, text) | set(re.findall(rf"(?<![$\w{{])({_NAME})", sums))

    @cached_property
    def _with_default(self) -> set[str]:
        """The script allows for their being unset, perhaps by a test that we cannot work out."""
        return _names_in(_HAS_DEFAULT, self._source)

    @cached_property
    def _tested(self) -> set[str]:
        """The script asks whether they are empty."""
        return _names_in(_TESTED, self._source)

    def _judged(self, name: str, reads: list[_Read], *, spell: bool) -> UnsetVariable:
        read = min(reads, key=lambda read: (not read.strict, read.after_unseen, _BY_WEIGHT.index(read.purpose)))
        origin = self._origin(name, read)
        certain = self._is_certain(name, read, origin)
        near = self._near(name, read) if spell and not origin else None
        is_optional = name in self._tested or (origin == "caller" and read.repeats and read.purpose != "here-document")
        goes_on = read.purpose == "here-document" or read.context.subshell
        strict_outcome: Outcome = "fails the command" if goes_on else "ends the script"
        return UnsetVariable(
            name,
            read.part.written,
            purpose="test" if is_optional else read.purpose,
            others=tuple(other.part.written for other in reads if other.part is not read.part),
            origin=origin,
            certain=certain,
            outcome=strict_outcome if read.strict else "empty",
            conditional=read.context.conditional,
            typo_of=near if near and self._is_typo(name, near, certain) else None,
            near=near,
            in_hole=read.in_hole,
        )

    def _is_certain(self, name: str, read: _Read, origin: Origin) -> bool:
        variables = self._script.variables
        if origin == "caller":
            return True
        if read.after_unseen or (read.repeats and variables.sets_unseen):
            return False
        return variables.given_is_known or (origin == "parent" and not self._may_be_passed(name))

    def _may_be_passed(self, name: str) -> bool:
        """Whether a variable of the parent may arrive, although it is not in the environment that we have."""
        if self.is_sourced or self._context.container or self._context.remote or not self._launchers:
            return True
        parent = self._script.parent
        if parent and parent.variables.given_is_known and not parent.variables.sets_unseen:
            return name in self._launchers[0].environment and not any(map(_clears_environment, self._launchers))
        return not any(map(_clears_environment, self._launchers))

    def _origin(self, name: str, read: _Read) -> Origin:
        names, parent = shell().variables, self._script.parent
        if not name.isidentifier():
            return "caller"
        if name in self._script.variables.assigned:
            return "" if (name, name) in self._copies else "script"
        if parent and name in parent.variables.assigned:
            return "parent"
        if name in names.bash:
            return "bash"
        if name in names.login:
            return "login"
        is_written = read.purpose in ("here-document", "text")
        return "other program" if is_written and re.fullmatch(names.of_other_programs, name) else ""

    def _near(self, name: str, read: _Read) -> str | None:
        """A variable that is set by then, and spelt almost alike; or one that the name begins with."""
        assigned = self._script.variables.assigned
        if name in _well_known():
            return None
        spellings = {**self._scope_names, **assigned}
        other_cases = [other for other in (name.upper(), name.lower()) if other in spellings]
        starts = [name[: mark.start()] for mark in re.finditer("_", name[:100]) if name[: mark.start()] in assigned]
        for other in [*one_edit_from(name, spellings), *other_cases, *reversed(starts)]:
            if (other, name) not in self._copies and (read.repeats or spellings[other] < read.assigned_before):
                return other
        return None

    @cached_property
    def _scope_names(self) -> dict[str, int]:
        """Those that are there before the script's first line."""
        given = self._launchers[-1].environment if self._launchers else ()
        return dict.fromkeys([*_well_known(), *given], -1)

    def _is_typo(self, name: str, near: str, certain: bool) -> bool:
        if name.lower() == near.lower():
            return certain and near in self._script.variables.assigned
        if abs(len(name) - len(near)) > 1 or not is_surely_typo(name, near):
            return False
        return certain or is_swap(name, near) or name not in self._tested


def _may_add_arguments(command: Command) -> bool:
    """The word after the script of `sh -c` is its $0. What xargs adds there, or a pattern, may be several."""
    return command.flag("c") is not None and any(re.search(f"[{HOLE}*?]", word.raw) for word in command.operands[1:2])


def _logs_in(command: Command) -> bool:
    """PAM or a profile may then set anything."""
    if command.program in ("sudo", "su", "runuser"):
        return True
    return command.program.endswith("sh") and command.flag("l", "login", "i") is not None


def _clears_environment(command: Command) -> bool:
    if command.program == "sudo":
        return command.flag("E") is None
    is_login = command.flag("l", "login") is not None or any(word.raw == "-" for word in command.operands)
    return command.program in ("su", "runuser") and is_login and command.flag("w", "whitelist-environment") is None
