"""One consistent way for a module's open inputs to turn out.

Evaluation in a world answers each test of an unknown input once, keeps to that answer, and notes the assumption that
would have given the other answer. A variant is the module evaluated afresh under such an assumption, so two arms that
exclude each other never meet.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cfgcheck.core.finding import RESTS_ON_A_DEFAULT, Doubt, Finding, Unchecked
from cfgcheck.core.reader_rules import ReaderFinding, ReaderRule
from cfgcheck.text import limits
from cfgcheck.text.locate import is_defaulted
from cfgcheck.text.mapped import FileText, LimitExceeded, Text
from cfgcheck.wrappers.hcl.types import Type
from cfgcheck.wrappers.hcl.values import OPAQUE, Invalid, Kind, Symbol, Value, failed


class Constant(NamedTuple):
    kind: Kind
    raw: str


EMPTY = Constant(Kind.STRING, "")
"""Also stands for an empty collection."""
TRUE = Constant(Kind.BOOL, "true")
FALSE = Constant(Kind.BOOL, "false")
ZERO = Constant(Kind.NUMBER, "0")


class Assumption(NamedTuple):
    """That an input does or does not equal a constant; with no constant, only that it is not left at its default."""

    symbol: Symbol
    constant: Constant | None
    holds: bool
    overrides_default: bool


class Failure(NamedTuple):
    """An error that Terraform raises, unless try() or can() catches it."""

    finding: Finding | None
    """None where it is reported otherwise, or where we cannot say why."""
    certain: bool
    """No other value of the inputs would avoid it, once this expression is reached."""
    doubt: Doubt
    """For where a caller's values avoid it."""


Note = Assumption | FileText | ReaderFinding | Failure | Unchecked | str
"""What an evaluation met on its way: another way to go, a file that it read, a fault, or the name of an open input."""

FURTHER_STEPS = 300_000
"""For all the work on a root module beyond each block's first instance with the values at hand."""
_EMPTY_BY_DEFAULT = Doubt("it rests on an empty default that callers are to fill", default=True)
_VALUE_FILES = "values in a file that a run may name"


class Budget:
    """Bounds the work on one root module, over all its worlds."""

    def __init__(self) -> None:
        self.left = limits.EVALUATION_STEPS
        self.further = FURTHER_STEPS
        self.depth = 0

    @contextmanager
    def as_further_work(self) -> Iterator[None]:
        """Running out of these steps leaves variants unchecked, and is no error."""
        left = self.left
        yield
        self.left, self.further = left, self.further - (left - self.left)

    def spend(self, at: Text, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitExceeded(at, f"evaluating this module takes more than {limits.EVALUATION_STEPS:,} steps")


class Choice(NamedTuple):
    """What sets one world apart from the one that the values at hand give."""

    assumptions: tuple[Assumption, ...] = ()
    var_file: Path | None = None

    @property
    def overrides_defaults(self) -> bool:
        return any(assumption.overrides_default for assumption in self.assumptions)

    def bearing_on(self, notes: dict[Note, None]) -> Choice:
        """The part of this choice that an evaluation with these notes could have felt."""
        if not self.assumptions and self.var_file is None:
            return self
        felt = [each for each in self.assumptions if not notes.keys().isdisjoint(each.symbol.inputs)]
        return Choice(tuple(felt), self.var_file if _VALUE_FILES in notes else None)


class _Result(NamedTuple):
    choice: Choice
    value: Value | None
    notes: dict[Note, None]


class World:
    """The state of evaluation. Results are shared between all the choices that make no difference to them."""

    def __init__(self) -> None:
        self.budget = Budget()
        self.choice = Choice()
        self.notes: dict[Note, None] = {}
        self.directives: dict[tuple[str, int], Text | None] = {}
        """By text and offset: None for one that some world has rendered, and otherwise its place."""
        self._tested_as: dict[str, str] = {}
        self._results: dict[Hashable, list[_Result]] = {}
        self._pending: set[Hashable] = set()
        self._labels: dict[str, str] = {}
        self._label_uses: dict[str, int] = {}

    def report(self, rule: ReaderRule, finding: Finding) -> None:
        self.notes[ReaderFinding(rule, finding)] = None

    def unchecked(self, at: Text, reason: str) -> None:
        self.notes[Unchecked(at, reason)] = None

    def fail(self, at: Text, error: Invalid, *, report: bool = True) -> Value:
        """Note an error of the expression at `at`, and give the value that stands for its result."""
        defaulted = any(is_defaulted(value.text) for value in error.values)
        declared = all(isinstance(value.type, Type) and value.kind is not Kind.NULL for value in error.values)
        certain = error.certain and (declared or not defaulted)
        doubt = _EMPTY_BY_DEFAULT if any(value.is_empty for value in error.values) else RESTS_ON_A_DEFAULT
        finding = None
        if error.reason and report:
            related = tuple((value.text[:1], "the value comes from here") for value in error.values[:1])
            finding = Finding(at, f"{error.reason}, so Terraform stops", error.help, related=related)
            finding = finding._replace(doubt=doubt if defaulted and not certain else None)
        self.notes[Failure(finding, certain, doubt)] = None
        return failed(at)

    def var_file(self) -> Path | None:
        self.notes[_VALUE_FILES] = None
        return self.choice.var_file

    @contextmanager
    def noting(self, choice: Choice | None = None) -> Iterator[dict[Note, None]]:
        """Collect the notes of a block apart from all others, and run it under `choice` if one is given."""
        outer = (self.notes, self.choice)
        self.notes, self.choice = {}, self.choice if choice is None else choice
        try:
            yield self.notes
        finally:
            self.notes, self.choice = outer

    def is_pending(self, key: Hashable) -> bool:
        return key in self._pending

    def cached(self, key: Hashable, compute: Callable[[], Value | None]) -> Value | None:
        """Compute once; every use takes the notes of that computation."""
        results = self._results.setdefault(key, [])
        for result in results:
            if not result.notes or result.choice == self.choice.bearing_on(result.notes):
                break
        else:
            self._pending.add(key)
            outer, self.notes = self.notes, {}
            try:
                value = compute()
                result = _Result(self.choice.bearing_on(self.notes), value, self.notes)
            finally:
                self.notes = outer
                self._pending.discard(key)
            results.append(result)
        self.notes.update(result.notes)
        return result.value

    def unknown(self, at: Text, symbol: Symbol | None = None) -> Value:
        """A hole. Holes are shown alike only when they are the same value."""
        if symbol and symbol.name in symbol.inputs:
            return Value(Kind.UNKNOWN, at.unknown(f"${{{symbol.name}}}"), symbol)
        label = self._labels.get(symbol.name) if symbol else None
        if label is None:
            # Literal arguments are left out: one of them may be a secret.
            written = " ".join(at.raw[:200].split()).partition('"')[0][:60]
            label = written if written == at.raw else f"{written}...{')' * (written.count('(') - written.count(')'))}"
            uses = self._label_uses[label] = self._label_uses.get(label, 0) + 1
            label = f"${{{label}}}" if uses == 1 else f"${{{label} #{uses}}}"
            if symbol:
                self._labels[symbol.name] = label
        return Value(Kind.UNKNOWN, at.unknown(label), symbol)

    def _assumed(self, symbol: Symbol) -> list[Assumption]:
        """The assumptions about a symbol's inputs."""
        for name in symbol.inputs:
            self.notes[name] = None
        return [each for each in self.choice.assumptions if not each.symbol.inputs.isdisjoint(symbol.inputs)]

    def applied(self, value: Value) -> Value:
        """An input as the assumptions have it."""
        symbol = value.symbol
        if symbol is None or symbol.length:
            return value
        own = [each for each in self._assumed(symbol) if each.symbol.name == symbol.name]
        for each in own:
            if each.holds and each.constant and each.constant != EMPTY:
                return Value(each.constant.kind, value.text.becomes(each.constant.raw))
        if not own or value.kind in OPAQUE:
            return value
        return self.unknown(value.text, symbol)._replace(type=value.type if isinstance(value.type, Type) else None)

    def is_empty(self, symbol: Symbol | None) -> bool:
        assumed = self._assumed(symbol) if symbol else ()
        return any(each.symbol == symbol and each.holds and each.constant == EMPTY for each in assumed)

    def tested(self, symbol: Symbol, constant: Constant | None, outcome: bool) -> None:
        """Note that a default gave this outcome, and that a caller could bring about the other."""
        self._offer(symbol, constant, not outcome, overrides_default=True)

    def decide(self, symbol: Symbol, constant: Constant) -> bool | None:
        """Whether an unknown equals a constant: unless assumed otherwise, it is true and equals nothing else.

        None where the input is also tested through another symbol: `n > 3` says nothing that we could hold `n < 2` to.
        """
        assumed = [each for each in self._assumed(symbol) if each.constant]
        if any(each.symbol.name != symbol.name for each in assumed):
            return None
        for each in assumed:
            if each.holds or each.constant == constant:
                return each.holds and each.constant == constant
        if not assumed:
            if any(self._tested_as.get(name, symbol.name) != symbol.name for name in symbol.inputs):
                self._offer_both(symbol, constant)
                return None
            self._tested_as.update(dict.fromkeys(symbol.inputs, symbol.name))
        self._offer(symbol, constant, constant != TRUE, overrides_default=False)
        return constant == TRUE

    def either(self, condition: Text) -> bool | None:
        """For a condition that no input stands for: unknown with the values at hand, and each way in a variant."""
        symbol = Symbol.of(f"if {condition.raw}")
        for each in self._assumed(symbol):
            return each.constant == TRUE
        self._offer_both(symbol, TRUE)
        return None

    def _offer_both(self, symbol: Symbol, constant: Constant) -> None:
        for holds in (True, False):
            self._offer(symbol, constant, holds, overrides_default=False)

    def _offer(self, symbol: Symbol, constant: Constant | None, holds: bool, overrides_default: bool) -> None:
        if constant in (TRUE, FALSE) and not holds:
            constant, holds = FALSE if constant == TRUE else TRUE, True
        self.notes[Assumption(symbol, constant, holds, overrides_default)] = None
