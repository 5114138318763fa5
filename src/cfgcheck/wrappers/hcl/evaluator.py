"""Evaluate expressions. What we cannot work out is an unknown; what Terraform would refuse is noted as a failure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.core.reader_rules import ReaderFinding
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text import limits
from cfgcheck.text.mapped import LimitExceeded, Text
from cfgcheck.wrappers.hcl import loop_positions as positions
from cfgcheck.wrappers.hcl import operators, templates
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.checks import interpolation as seams
from cfgcheck.wrappers.hcl.conversions import common_type, convert
from cfgcheck.wrappers.hcl.evaluation import Failure, Note, World
from cfgcheck.wrappers.hcl.functions.call import Call
from cfgcheck.wrappers.hcl.functions.table import FUNCTIONS
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Made, Mark, Ordinal, Undecided, Value
from cfgcheck.wrappers.terraform.checks.undeclared import misspelt_function

if TYPE_CHECKING:
    from cfgcheck.wrappers.terraform.eval.objects import ModuleInstance

_CHARACTERS_PER_STEP = 1000


class Scope(NamedTuple):
    module: ModuleInstance
    source: Text
    """The text that the nodes' offsets are in."""
    names: Mapping[str, Value]
    closed: bool = False
    """A template file sees `names` and nothing of the module."""
    uncertain: bool = False
    """In the turn of a loop that may have no turns."""

    @property
    def world(self) -> World:
        return self.module.world

    def at(self, node: n.Expression | n.Part) -> Text:
        return self.source.cut(node.start, node.end)

    def binding(self, names: Mapping[str, Value], uncertain: bool = False) -> Scope:
        return Scope(self.module, self.source, {**self.names, **names}, self.closed, self.uncertain or uncertain)

    def loop(self, loop: n.Loop, *, as_text: bool = False) -> tuple[Iterator[Scope], bool]:
        """A scope for each turn, and whether the turns are uncertain. Raises Invalid or Undecided."""
        source = self.evaluate(loop.source)
        pairs, partial = operators.iterate(self.world, self.at(loop.source), source)
        if partial and as_text:
            pairs = positions.numbered(source, pairs)
        turns = ({loop.key or loop.value: key, loop.value: value} for key, value in pairs)
        return (self.binding(names, partial) for names in turns), partial

    def fail(self, at: Text, error: Invalid) -> Value:
        may_be_avoided = self.uncertain and not error.certain
        return self.world.fail(at, error, report=not (self.module.config.old or may_be_avoided))

    def condition(self, node: n.Expression) -> Value:
        value = self.evaluate(node)
        try:
            return value if self.module.config.old else operators.as_condition(self.world, value)
        except Invalid as error:
            return self.fail(self.at(node), error)

    def branch(self, node: n.Expression, condition: Value) -> bool | None:
        """Which arm to take; None for neither."""
        holds = operators.truth(self.world, condition)
        if holds is None and condition.kind is not Kind.FAILED and condition.symbol is None:
            return self.world.either(self.at(node))
        return holds

    def evaluate(self, node: n.Expression) -> Value:
        budget, at = self.module.world.budget, self.source.cut(node.start, node.end)
        budget.spend(at)
        if budget.depth >= limits.EVALUATION_DEPTH:
            raise LimitExceeded(at, f"a value is worked out through more than {limits.EVALUATION_DEPTH} others")
        budget.depth += 1
        try:
            value = self._evaluate(node, at)
        except Undecided:
            return self.world.unknown(at)
        except Invalid as error:
            return self.fail(at, error)
        finally:
            budget.depth -= 1
        if type(node) is n.Template or type(node) is n.Call:
            budget.spend(at, len(value.text.raw) // _CHARACTERS_PER_STEP + len(value.items) + len(value.entries))
        return value

    def _evaluate(self, node: n.Expression, at: Text) -> Value:
        match node:
            case n.Template():
                return templates.render(self, node)
            case n.Member() | n.Name() | n.Index():
                return self._traverse(node, at)
            case n.Call():
                return self._call(node, at)
            case n.Constant(value=None):
                return v.null(at)
            case n.Constant(value=bool()):
                return Value(Kind.BOOL, at if at.raw.isalpha() else at.strip("() \t\r\n"))
            case n.Constant(value=amount):
                return v.written_number(at, amount or 0)
            case n.ListOf():
                return v.sequence(at, [self.evaluate(item) for item in node.items], type=Made.WRITTEN)
            case n.ObjectOf():
                pairs = [(self.evaluate(key), self.evaluate(value)) for key, value in node.items]
                return v.mapping(at, pairs, type=Made.WRITTEN)
            case n.Conditional():
                return self._conditional(node, at)
            case n.Operation():
                return self._operation(node, at)
            case n.For():
                return self._for(node, at)
            case n.Splat():
                return self._splat(node, at)
            case n.JsonString():
                return v.string(node.text) if node.literal else templates.render_text(self, node.text)

    def _traverse(self, node: n.Expression, at: Text) -> Value:
        steps: list[n.Member | n.Index] = []
        while type(node) is n.Member or type(node) is n.Index:
            steps.append(node)
            node = node.target
        if not isinstance(node, n.Name):
            value = self.evaluate(node)
        elif node.name in self.names:
            value = self.world.applied(self.names[node.name])
        elif self.closed:
            return self.world.unknown(at)
        elif steps and isinstance(steps[-1], n.Member):
            value = self.module.root(node.name, at)
        else:
            seams.bare_name(self, node)
            return self.world.unknown(at)
        for step in reversed(steps):
            if isinstance(step, n.Member):
                value = operators.member(self.module.world, at, value, step.name)
            else:
                key = self.evaluate(step.key)
                value = _with(operators.index(self.module.world, at, value, key), positions.of_index(key))
        return value.marked(Mark(at)) if isinstance(node, n.Name) else value

    def _conditional(self, node: n.Conditional, at: Text) -> Value:
        condition = self.condition(node.condition)
        if (holds := self.branch(node.condition, condition)) is None:
            return v.failed(at) if condition.kind is Kind.FAILED else self.world.unknown(at)
        taken, left_out = (node.then, node.otherwise) if holds else (node.otherwise, node.then)
        value = self.evaluate(taken)
        if value.kind is Kind.NULL:
            return value._replace(type=None)
        if value.family is t.OPEN or self.module.config.old:
            return value
        if value.kind is Kind.STRING and isinstance(left_out, n.Template | n.Call | n.Conditional):
            return value  # a string stays as it is, so another text need not be rendered
        with self.world.noting() as notes:  # only its type counts
            other = self.evaluate(left_out)
        if other.type == t.ANY or (other.kind is Kind.FAILED and isinstance(left_out, n.Member | n.Index)):
            return value
        if any(isinstance(note, Failure) for note in notes):
            return convert(self.world, value, t.UNKNOWN)
        return convert(self.world, value, common_type(self.world, at, (value, other)))

    def _logic(self, at: Text, sign: str, sides: tuple[n.Expression, n.Expression]) -> Value:
        decisive = sign == "||"
        undecided = []
        for side in sides:
            value = self.condition(side)
            if (holds := operators.truth(self.world, value)) is decisive:
                return v.boolean(at, decisive)
            if holds is None:
                undecided.append(value)
        return operators.computed(self.world, at, sign, undecided) if undecided else v.boolean(at, not decisive)

    def _operation(self, node: n.Operation, at: Text) -> Value:
        world, sign = self.world, node.operator
        if sign in ("&&", "||") and node.left is not None:
            return self._logic(at, sign, (node.left, node.right))
        left = v.number(at, 0) if node.left is None else self.evaluate(node.left)
        right = self.condition(node.right) if sign == "!" else self.evaluate(node.right)
        if (holds := positions.compare(sign, left, right)) is not None:
            return v.boolean(at, holds)
        try:
            if sign == "!":
                if (holds := operators.truth(world, right)) is None:
                    raise Undecided
                return v.boolean(at, not holds)
            if node.left is None and right.kind is Kind.NUMBER:
                if right.text.raw == "0":
                    raise Undecided  # Terraform keeps the sign of a zero
                return v.written_number(at, -v.as_number(right))
            if sign in ("==", "!="):
                return v.boolean(at, operators.equal(world, left, right, self.module.config.old) == (sign == "=="))
            result = operators.calculate(world, at, sign, left, right)
        except Undecided:
            result = operators.computed(world, at, sign, (left, right))
        return _with(result, positions.of_sum(sign, left, right))

    def _for(self, node: n.For, at: Text) -> Value:
        turns, partial = self.loop(node.loop)
        kept: list[Scope] = []
        for turn in turns:
            wanted = node.condition is None or operators.truth(self.world, turn.condition(node.condition))
            partial = partial or wanted is None
            if wanted:
                kept.append(turn)
        if node.condition is not None and not kept:
            self._probe(node.loop, node.condition, at)
        if node.key is None:
            return v.sequence(at, [turn.evaluate(node.value) for turn in kept], partial, Made.COMPUTED)
        pairs = [(turn.evaluate(node.key), turn.evaluate(node.value)) for turn in kept]
        if node.grouped:
            groups: dict[str, tuple[Value, list[Value]]] = {}
            for key, value in pairs:
                groups.setdefault(str(key.text), (key, []))[1].append(value)
            pairs = [(key, v.sequence(at, group, partial, Made.COMPUTED)) for key, group in groups.values()]
        result = v.mapping(at, pairs, partial, Made.COMPUTED)
        if len(result.entries) < len(pairs) and not result.partial:
            raise Invalid("two elements give the same key", *(key for key, _ in pairs), help="group them with `...`")
        return result

    def _probe(self, loop: n.Loop, condition: n.Expression, at: Text) -> None:
        """Terraform tries a loop's condition on unknowns, and so refuses a bad one even with nothing to filter."""
        unknown = Value(Kind.UNKNOWN, at.unknown("${...}"))
        with self.world.noting() as notes:
            self.binding({loop.key or loop.value: unknown, loop.value: unknown}, uncertain=True).condition(condition)
        self.world.notes.update({note: None for note in notes if isinstance(note, Failure)})

    def _splat(self, node: n.Splat, at: Text) -> Value:
        target = self.evaluate(node.target)
        if target.kind in v.OPAQUE:
            return operators.computed(self.world, at, at.raw, (target,))
        items = target.elements() if target.kind in v.SEQUENCE else [] if target.kind is Kind.NULL else [target]
        results = [self.binding({n.SPLAT_ITEM: item}).evaluate(node.each) for item in items]
        result = v.sequence(at, results, target.partial)._replace(alike=target.alike)
        if target.kind in v.SEQUENCE and target.form in (t.Form.LIST, t.Form.SET):
            return convert(self.world, result, t.list_of(t.ANY))
        return result._replace(type=Made.COMPUTED) if target.form in (t.Form.TUPLE, t.Form.OBJECT) else result

    def _call(self, node: n.Call, at: Text) -> Value:
        name = node.name.removeprefix("core::")
        if name in ("try", "can"):
            return self._attempt(node, at)
        if name not in FUNCTIONS and (error := misspelt_function(name)):
            return self.world.fail(at, error)
        arguments = [self.evaluate(argument) for argument in node.arguments]
        if node.spread:
            arguments[-1:] = v.as_list(arguments[-1])
        try:
            if name not in FUNCTIONS or any(argument.kind is Kind.FAILED for argument in arguments[:1]):
                raise Undecided
            result = Call(self, node, at).apply(FUNCTIONS[name], arguments)
        except Undecided:
            result = operators.computed(self.world, at, name, arguments)
        if result.kind is Kind.BOOL and result.symbol is None:
            operators.rests_on_defaults(self.world, arguments)
        return _with(result, positions.of_call(name, arguments))

    def _attempt(self, node: n.Call, at: Text) -> Value:
        asks = node.name.endswith("can")
        for argument in node.arguments:
            with self.world.noting() as notes:
                value = self.evaluate(argument)
            worked = value.kind is not Kind.FAILED and not any(isinstance(note, Failure) for note in notes)
            self.world.notes.update({note: None for note in notes if worked or not _is_caught(note)})
            if asks and worked and value.kind is Kind.UNKNOWN:
                return operators.computed(self.world, at, "can", (value,))
            if asks:
                return v.boolean(at, worked)
            if worked:
                return value._replace(type=None) if value.kind is Kind.NULL else value
        raise Invalid()


def _with(value: Value, ordinal: Ordinal | None) -> Value:
    return value._replace(ordinal=ordinal) if ordinal else value


def _is_caught(note: Note) -> bool:
    """A template that does not parse is reported even where try() hides it: it can never be what was meant."""
    return isinstance(note, Failure) or (isinstance(note, ReaderFinding) and note.rule != "syntax-error")


def evaluate_or_unknown(scope: Scope, node: n.Expression) -> Value:
    """Evaluate, turning one value that is too large into a finding so that the rest of the module is still read."""
    try:
        return scope.evaluate(node)
    except LimitExceeded as error:
        if scope.world.budget.left < 0:
            raise
        scope.module.project.reading.failed(error)
        return scope.world.unknown(scope.at(node))
