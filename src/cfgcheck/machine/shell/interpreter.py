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


def _given_input(context: Context, stdin: Text | None) -> Context:
    """Input may hold the answer to a question."""
    return context._replace(unattended=context.unattended and stdin is None)


class Interpreter:
    """Follows one script. `launch` is passed in because a command may start a script, and so another interpreter."""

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
                self.simple(node, context)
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
                    background = context.background or node.background
                    self.block(node.body, context._replace(subshell=True, background=background))
            case sh.Group():
                self.block(node.body, context._replace(tolerated=context.tolerated or node.negated))
            case sh.Function():
                self.functions[node.name.raw] = node
            case sh.Redirected():
                self.redirected(node, context)

    def redirected(self, node: sh.Redirected, context: Context) -> None:
        target, append, stdin = self.redirections(node.redirects, context)
        with self.collecting(target is not None) as output:
            self.statement(node.body, _given_input(context, stdin))
        if target is not None:
            write_file(self.boot, target, concat([target[:0], *output]), self.scope.applied(context), append=append)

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
                    self.statement(stage, _given_input(context, stdin))
                    previous = None
            unknown_output = previous.at.unknown() if previous else None
            stdin = concat(output) if output else unknown_output

    def chain(self, node: sh.Chain, context: Context) -> None:
        """`a && b || c`. What follows a test or `||` may not run; any other command is taken to succeed."""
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

    def simple(
        self, node: sh.Simple, context: Context, piped: Text | None = None, piped_from: Command | None = None
    ) -> Command:
        argv = self.words(node.words, context)
        assignments = self.assigned(node.assignments, context) if node.assignments else ()
        target, append, redirected = self.redirections(node.redirects, context)
        stdin = piped if redirected is None else redirected
        texts = [node.written, *argv, *(value for _, value in assignments)]
        self.boot.spend(node.written, texts if stdin is None else [*texts, stdin])
        command = Command(
            argv=tuple(argv),
            program=program_name(argv[0]) if argv else "",
            at=node.written,
            when=self.boot.now(context.stage),
            context=self.scope.applied(context),
            environment=self.scope.environment(assignments),
            assignments=assignments,
            stdin=stdin,
            piped_from=piped_from,
            output=target,
            words=node.words,
        )
        if argv and argv[0].raw in self.functions:
            with self.collecting(target is not None):
                self.call_from(command, _given_input(context, stdin))
            if target is not None:
                write_file(self.boot, target, None, command.context, append=append)
        else:
            self.execute(command, context, append=append)
        return command

    def execute(self, command: Command, context: Context, *, append: bool) -> None:
        """Follow a command that is no function, and send what it prints to its file or to the sink."""
        self.scope.builtin(command)
        innermost = self.launch(self.boot, command)
        if command.output is not None:
            write_file(self.boot, command.output, output_of(self.boot, innermost), command.context, append=append)
        elif self.sink is not None:
            output = output_of(self.boot, innermost)
            if output is None or (context.conditional and not context.subshell):
                output = command.at.unknown() + command.at.becomes("\n")
            self.sink.append(output)

    def assigned(self, assignments: Sequence[sh.Assignment], context: Context) -> tuple[tuple[Text, Text], ...]:
        values = []
        for name, word, append in assignments:
            value = self.string(word, context)
            values.append((name, self.scope.lookup(name.raw, name) + value if append else value))
        return tuple(values)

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
