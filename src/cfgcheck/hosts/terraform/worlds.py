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

from cfgcheck.hosts.terraform.values import OPAQUE, Kind, Symbol, Value
from cfgcheck.text import limits
from cfgcheck.text.finding import Fault, Finding
from cfgcheck.text.mapped import FileText, LimitExceeded, Text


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


Note = Assumption | FileText | Fault
"""What an evaluation met on its way: another way to go, a file that it read, or a fault."""


class Budget:
    """Bounds the work on one root module, over all its worlds."""

    def __init__(self) -> None:
        self.left = limits.EVALUATION_STEPS
        self.depth = 0

    def spend(self, at: Text, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitExceeded(at, f"evaluating this module takes more than {limits.EVALUATION_STEPS:,} steps")


class World:
    def __init__(self, budget: Budget, assumptions: tuple[Assumption, ...] = (), var_file: Path | None = None) -> None:
        self.budget = budget
        self.assumptions = assumptions
        self.var_file = var_file
        self.notes: dict[Note, None] = {}
        self._assumed = {assumption.symbol.name for assumption in assumptions}
        self._equal: dict[str, Constant] = {}
        self._unequal: set[tuple[str, Constant]] = set()
        self._tested_as: dict[str, str] = {}
        self._cache: dict[Hashable, tuple[Value | None, dict[Note, None]]] = {}
        self._pending: set[Hashable] = set()
        self._labels: dict[str, str] = {}
        self._label_uses: dict[str, int] = {}
        for symbol, constant, holds, _ in assumptions:
            if constant is not None:
                self._claim(symbol)
                self._settle(symbol, constant, holds)

    @property
    def overrides_defaults(self) -> bool:
        return any(assumption.overrides_default for assumption in self.assumptions)

    def fault(self, rule: str, finding: Finding) -> None:
        self.notes[Fault(rule, finding)] = None

    @contextmanager
    def noting(self) -> Iterator[dict[Note, None]]:
        """Collect the notes of a block apart from all others."""
        outer, self.notes = self.notes, {}
        try:
            yield self.notes
        finally:
            self.notes = outer

    def is_pending(self, key: Hashable) -> bool:
        return key in self._pending

    def cached(self, key: Hashable, compute: Callable[[], Value | None]) -> Value | None:
        """Compute once; every use takes the notes of that computation."""
        if key not in self._cache:
            self._pending.add(key)
            outer, self.notes = self.notes, {}
            try:
                self._cache[key] = (compute(), self.notes)
            finally:
                self.notes = outer
                self._pending.discard(key)
        value, notes = self._cache[key]
        self.notes.update(notes)
        return value

    def unknown(self, at: Text, symbol: Symbol | None = None) -> Value:
        """A hole. Holes are shown alike only when they are the same value."""
        if symbol and symbol.name in symbol.inputs:
            return Value(Kind.UNKNOWN, at.unknown(f"${{{symbol.name}}}"), symbol)
        label = self._labels.get(symbol.name) if symbol else None
        if label is None:
            # Literal arguments are left out: one of them may be a secret.
            written = " ".join(at.raw[:200].split()).partition('"')[0][:60]
            label = written if written == at.raw else f"{written}..."
            uses = self._label_uses[label] = self._label_uses.get(label, 0) + 1
            label = f"${{{label}}}" if uses == 1 else f"${{{label} #{uses}}}"
            if symbol:
                self._labels[symbol.name] = label
        return Value(Kind.UNKNOWN, at.unknown(label), symbol)

    def applied(self, value: Value) -> Value:
        """An input as this world's assumptions have it."""
        symbol = value.symbol
        if symbol is None or symbol.name not in self._assumed or symbol.length:
            return value
        constant = self._equal.get(symbol.name, EMPTY)
        if constant != EMPTY:
            return Value(constant.kind, value.text.becomes(constant.raw))
        return value if value.kind in OPAQUE else self.unknown(value.text, symbol)

    def is_empty(self, symbol: Symbol | None) -> bool:
        return symbol is not None and self._equal.get(symbol.name) == EMPTY

    def tested(self, symbol: Symbol, constant: Constant | None, outcome: bool) -> None:
        """Note that a default gave this outcome, and that a caller could bring about the other."""
        self._offer(symbol, constant, not outcome, overrides_default=True)

    def decide(self, symbol: Symbol, constant: Constant) -> bool | None:
        """Whether an unknown equals a constant. None where any answer might contradict an earlier one."""
        if not self._claim(symbol):
            return None
        name = symbol.name
        if name not in self._equal and (name, constant) not in self._unequal:
            self._settle(symbol, constant, holds=constant == TRUE)
        outcome = self._equal.get(name) == constant
        if name not in self._assumed or name not in self._equal:
            self._offer(symbol, constant, not outcome, overrides_default=False)
        return outcome

    def _offer(self, symbol: Symbol, constant: Constant | None, holds: bool, overrides_default: bool) -> None:
        if constant in (TRUE, FALSE) and not holds:
            constant, holds = FALSE if constant == TRUE else TRUE, True
        if not any(made.symbol == symbol and made.constant == constant for made in self.assumptions):
            self.notes[Assumption(symbol, constant, holds, overrides_default)] = None

    def _claim(self, symbol: Symbol) -> bool:
        """Reserve the inputs for tests of this one symbol: `n > 3` says nothing that we could hold `n < 2` to."""
        if any(self._tested_as.get(name, symbol.name) != symbol.name for name in symbol.inputs):
            return False
        self._tested_as.update(dict.fromkeys(symbol.inputs, symbol.name))
        return True

    def _settle(self, symbol: Symbol, constant: Constant, holds: bool) -> None:
        if holds:
            self._equal[symbol.name] = constant
        elif constant == FALSE:
            self._equal[symbol.name] = TRUE
        else:
            self._unequal.add((symbol.name, constant))
