"""One consistent way for a module's open inputs to turn out.

Evaluation in a world answers each test of an unknown input once, keeps to that answer, and notes the assumption that
would have given the other answer. A variant is the module evaluated afresh under such an assumption, so two arms that
exclude each other never meet.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cfgcheck.hosts.terraform.values import OPAQUE, Kind, Symbol, Value
from cfgcheck.text import limits
from cfgcheck.text.finding import Fault, Finding
from cfgcheck.text.mapped import FileText, LimitExceeded, Text
from cfgcheck.text.tuples import NamedTuple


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


Note = Assumption | FileText | Fault | str
"""What an evaluation met on its way: another way to go, a file that it read, a fault, or the name of an open input."""

_VALUE_FILES = "values in a file that a run may name"


class Budget:
    """Bounds the work on one root module, over all its worlds."""

    def __init__(self) -> None:
        self.left = limits.EVALUATION_STEPS
        self.depth = 0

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
        self._tested_as: dict[str, str] = {}
        self._results: dict[Hashable, list[_Result]] = {}
        self._pending: set[Hashable] = set()
        self._labels: dict[str, str] = {}
        self._label_uses: dict[str, int] = {}

    def fault(self, rule: str, finding: Finding) -> None:
        self.notes[Fault(rule, finding)] = None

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
        return self.unknown(value.text, symbol) if own and value.kind not in OPAQUE else value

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
                return None
            self._tested_as.update(dict.fromkeys(symbol.inputs, symbol.name))
        self._offer(symbol, constant, constant != TRUE, overrides_default=False)
        return constant == TRUE

    def _offer(self, symbol: Symbol, constant: Constant | None, holds: bool, overrides_default: bool) -> None:
        if constant in (TRUE, FALSE) and not holds:
            constant, holds = FALSE if constant == TRUE else TRUE, True
        self.notes[Assumption(symbol, constant, holds, overrides_default)] = None
