"""What a built-in function gets to know about the call to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl.evaluation import World
from cfgcheck.wrappers.hcl.values import Invalid, Value

if TYPE_CHECKING:
    from cfgcheck.wrappers.hcl.evaluator import Scope

_TAKES_VARARGS = 0x04  # inspect.CO_VARARGS, without the cost of importing inspect

Function = Callable[..., Value]
"""Takes the Call, then Terraform's arguments. It may raise Undecided or Invalid."""


class Call(NamedTuple):
    scope: Scope
    node: n.Call
    at: Text

    @property
    def world(self) -> World:
        return self.scope.world

    def spend(self, steps: int = 1) -> None:
        self.world.budget.spend(self.at, steps)

    def apply(self, function: Function, arguments: list[Value]) -> Value:
        code = function.__code__
        most = code.co_argcount - 1
        if len(arguments) < most - len(function.__defaults__ or ()):
            raise Invalid(f"{self.node.name}() is given too few arguments", *arguments, certain=not self.node.spread)
        if len(arguments) > most and not code.co_flags & _TAKES_VARARGS:
            raise Invalid(f"{self.node.name}() is given too many arguments", *arguments, certain=not self.node.spread)
        return function(self, *arguments)
