"""Follows a shell script without running it: every arm is walked, and what cannot be known becomes a hole."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cfgcheck.machine.command import Command, Context, Loop
from cfgcheck.machine.programs import program_name
from cfgcheck.machine.shell.output import output_of, write_file
from cfgcheck.machine.shell.scope import Scope
from cfgcheck.machine.state import Boot
from cfgcheck.syntax.shell import nodes as sh
from cfgcheck.text.mapped import Text, concat

_TESTS = frozenset("[ [[ test grep egrep command which type id getent hash mountpoint blkid systemctl pgrep".split())
_DEEPEST_CALL = 16


class Interpreter:
    def __init__(self, boot: Boot, scope: Scope, launch: Callable[[Boot, Command], Command]) -> None:
        self.boot = boot
        self.scope = scope
        self.launch = launch
        self.functions: dict[str, sh.Function] = {}
        self.called: set[str] = set()
        self.call_stack: list[str] = []
        self.sink: list[Text] | None = None
        """Collects standard output while a pipe or a redirection wants it."""

    def script(self, body: sh.Block, context: Context) -> None:
        alone = context._replace(standalone=True)
        for statement in body:
            self.statement(statement, alone if isinstance(statement, sh.Simple) else context)
        for name in list(self.functions):
            if name not in self.called:
                with self.scope.branch(keep=False):
                    self.call(name, None, context._replace(conditional=True))

    def block(self, body: sh.Block, context: Context) -> None:
        for statement in body:
            self.statement(statement, context)

    def statement(self, node: sh.Statement, context: Context) -> None:
        match node:
            case sh.Simple():
                self.simple(node, context, None, None)
            case sh.Pipeline():
                self.pipeline(node, context._replace(subshell=True))
            case sh.Chain():
                self.chain(node, context)
            case sh.Branch():
                self.branch(node, context)
            case sh.While():
                inside = context._replace(loop=Loop(node.head, node.written))
                with self.scope.branch():
                    self.block(node.condition, inside._replace(tolerated=True))
                    self.block(node.body, inside._replace(conditional=True))
            case sh.For():
                self.iterate(node, context)
            case sh.Group(subshell=True):
                with self.scope.branch(keep=False):
                    self.block(
                        node.body, context._replace(subshell=True, background=context.background or node.background)
                    )
            case sh.Group():
                self.block(node.body, context._replace(tolerated=context.tolerated or node.negated))
            case sh.Function():
                self.functions[node.name.raw] = node
            case sh.Redirected():
                target, append, stdin = self.redirections(node.redirects, context)
                with self.collecting(target is not None) as output:
                    self.statement(node.body, context._replace(unattended=context.unattended and stdin is None))
                if target is not None:
                    write_file(
                        self.boot, target, concat([target[:0], *output]), self.scope.applied(context), append=append
                    )

    @contextmanager
    def collecting(self, wanted: bool = True) -> Iterator[list[Text]]:
        outer, output = self.sink, list[Text]()
        self.sink = output if wanted else outer
        yield output
        self.sink = outer

    def pipeline(self, node: sh.Pipeline, context: Context) -> None:
        stdin = previous = None
        for stage in node.stages:
            with self.scope.branch(keep=False), self.collecting(stage is not node.stages[-1]) as output:
                if isinstance(stage, sh.Simple):
                    previous = self.simple(stage, context, stdin, previous)
                else:
                    self.statement(stage, context._replace(unattended=context.unattended and stdin is None))
                    previous = None
            stdin = concat(output) if output else previous.at.unknown() if previous else None

    def chain(self, node: sh.Chain, context: Context) -> None:
        uncertain = False
        last_or = max((index for index, operator in enumerate(node.operators) if operator == "||"), default=-1)
        for index, link in enumerate(node.links):
            is_test = not isinstance(link, sh.Simple) or bool(link.words and link.words[0].written.raw in _TESTS)
            tolerated = context.tolerated or index <= last_or or (is_test and link is not node.links[-1])
            if uncertain:
                with self.scope.branch():
                    self.statement(link, context._replace(conditional=True, tolerated=tolerated))
            else:
                self.statement(link, context._replace(tolerated=tolerated))
            uncertain = uncertain or is_test or node.operators[index : index + 1] == ("||",)

    def branch(self, node: sh.Branch, context: Context) -> None:
        changed: dict[str, Text] = {}
        for index, (condition, body) in enumerate(node.arms):
            self.block(condition, context._replace(tolerated=True, conditional=context.conditional or index > 0))
            with self.scope.branch(keep=False) as names:
                self.block(body, context._replace(conditional=True))
            changed |= names
        self.scope.forget(changed)

    def iterate(self, node: sh.For, context: Context) -> None:
        values = self.words(node.words, context)
        listed = all(value.known is not None and not re.search(r"[*?{]", value.raw) for value in values)
        if node.name is not None and listed and values:
            for index, value in enumerate(values):
                if index and not self.boot.may_repeat(node.name, context.stage):
                    break
                self.scope.assign(node.name.raw, value)
                self.block(node.body, context)
            return
        with self.scope.branch():
            if node.name is not None:
                self.scope.assign(node.name.raw, node.name.unknown(f"${node.name}"))
            self.block(node.body, context._replace(conditional=True))

    def words(self, words: Sequence[sh.Word], context: Context) -> list[Text]:
        fields = []
        for word in words:
            if word.plain:
                fields.append(word.written)
            else:
                fields += self.boot.expanded(word.written, self.scope.fields(self.substituted(word, context)))
        return fields

    def string(self, word: sh.Word, context: Context) -> Text:
        if word.plain:
            return word.written
        return self.boot.expanded(word.written, [self.scope.string(self.substituted(word, context))])[0]

    def substituted(self, word: sh.Word, context: Context) -> sh.Word:
        """Follow the commands inside a word. What they print stays unknown."""
        for part in word.parts:
            if isinstance(part, sh.Substitution) and part.body:
                with self.scope.branch(keep=False), self.collecting():
                    self.block(part.body, context._replace(subshell=True, standalone=False))
        return word

    def redirections(self, redirects: Sequence[sh.Redirect], context: Context) -> tuple[Text | None, bool, Text | None]:
        """Where standard output goes, whether it is appended, and what comes in."""
        target, append, stdin = None, False, None
        for redirect in redirects:
            value = self.string(redirect.target, context)
            if redirect.operator.startswith("<"):
                stdin = value if redirect.operator.startswith("<<") else value.unknown()
            elif redirect.descriptor in ("", "1"):
                target = value.becomes("/dev/stderr") if redirect.operator == ">&" else value
                append = redirect.operator.endswith(">>")
        return target, append, stdin

    def simple(self, node: sh.Simple, context: Context, stdin: Text | None, source: Command | None) -> Command:
        argv = self.words(node.words, context)
        assignments = self.assigned(node.assignments, context) if node.assignments else ()
        target, append, redirected = self.redirections(node.redirects, context)
        name = argv[0].raw if argv else ""
        environment = self.scope.environment(assignments)
        stdin = stdin if redirected is None else redirected
        values = [value for _, value in assignments]
        self.boot.spend(node.written, [node.written, *argv, *values, *([] if stdin is None else [stdin])])
        here = self.scope.applied(context)
        program = program_name(argv[0]) if argv else ""
        when = self.boot.now(context.stage)
        command = Command(
            tuple(argv),
            program,
            node.written,
            when,
            here,
            environment,
            assignments,
            stdin,
            source,
            target,
            words=node.words,
        )
        if name in self.functions:
            with self.collecting(target is not None):
                self.call_from(command, context._replace(unattended=context.unattended and stdin is None))
            output = None
        else:
            self.scope.builtin(command)
            innermost = self.launch(self.boot, command)
            output = output_of(self.boot, innermost) if target is not None or self.sink is not None else None
        if target is not None:
            write_file(self.boot, target, output, here, append=append)
        elif self.sink is not None and name not in self.functions:
            line = node.written.unknown() + node.written.becomes("\n")
            self.sink.append(line if output is None or (context.conditional and not context.subshell) else output)
        return command

    def assigned(self, assignments: Sequence[sh.Assignment], context: Context) -> tuple[tuple[Text, Text], ...]:
        found = []
        for name, word, append in assignments:
            value = self.string(word, context)
            found.append((name, self.scope.lookup(name.raw, name) + value if append else value))
        return tuple(found)

    def call_from(self, command: Command, context: Context) -> None:
        """A function that calls itself has no further lines to check, though what it then does is not known."""
        name = command.argv[0].raw
        if name in self.call_stack:
            self.boot.lose_track(command)
        elif len(self.call_stack) >= _DEEPEST_CALL:
            self.boot.give_up(command.at, context.stage, f"functions are followed only {_DEEPEST_CALL} calls deep")
        elif name not in self.called or self.boot.may_repeat(command.at, context.stage):
            self.call(name, command.arguments, context)

    def call(self, name: str, arguments: Sequence[Text] | None, context: Context) -> None:
        self.called.add(name)
        self.call_stack.append(name)
        with self.scope.called_with(arguments):
            self.statement(self.functions[name].body, context._replace(standalone=False))
        self.call_stack.pop()
