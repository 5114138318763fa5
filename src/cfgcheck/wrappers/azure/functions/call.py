"""One call of a function, with its arguments evaluated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.text.locate import is_defaulted
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.evaluation import Evaluation
from cfgcheck.wrappers.azure.values import Undecided, Value


class Call(NamedTuple):
    """Asking for an argument that is missing, unknown or of another kind raises Undecided."""

    evaluation: Evaluation
    at: Text
    name: str
    arguments: Sequence[Value]

    def value(self, index: int, *kinds: Kind) -> Value:
        if index >= len(self.arguments) or (kinds and self.arguments[index].kind not in kinds):
            raise Undecided
        return self.arguments[index]

    def text(self, index: int) -> Text:
        """It may hold holes, or be one."""
        return self.value(index, Kind.STRING, Kind.UNKNOWN).text

    def known(self, index: int) -> Text:
        if (text := self.text(index)).known is None:
            raise Undecided
        return text

    def number(self, index: int) -> int:
        return int(self.value(index, Kind.NUMBER).text.raw)

    def items(self, index: int) -> list[Value]:
        value = self.value(index, Kind.ARRAY)
        self.spend(len(value.own_items))
        return value.items

    def apply(self, index: int, *arguments: Value) -> Value:
        if (function := self.value(index).apply) is None:
            raise Undecided
        return function(arguments)

    def spend(self, steps: int) -> None:
        self.evaluation.budget.spend(self.at, steps)

    @property
    def rests_on_default(self) -> bool:
        return any(is_defaulted(argument.text) for argument in self.arguments)

    @property
    def origin(self) -> Text:
        """The place of a result that is computed."""
        return self.at.through(self.at, default=True) if self.rests_on_default else self.at

    @property
    def key(self) -> int:
        """The same for each call that has the same result."""
        return hash((self.name, *map(self.evaluation.identity, self.arguments)))

    def answer(self, result: bool | None, usual: bool = True) -> Value:
        """For a test, with None where it is not decided. Unless it is certain, another variant has the other answer."""
        if result is None or self.rests_on_default:
            symbol = v.Symbol(self.key, is_default=result is not None)
            result = self.evaluation.either(self.at, symbol, usual if result is None else result)
        return v.boolean(self.at, result)


Function = Callable[[Call], Value]
