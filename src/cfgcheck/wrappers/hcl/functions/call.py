"""What a built-in function gets to know about the call to it."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_VARARGS
from typing import NamedTuple

from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.scope import Evaluate, Scope
from cfgcheck.wrappers.hcl.values import Invalid, Value

Function = Callable[..., Value]
"""Takes the Call, then Terraform's arguments. It may raise Undecided or Invalid."""


class Call(NamedTuple):
    scope: Scope
    node: n.Call
    at: Text
    evaluate: Evaluate

    @property
    def evaluation(self) -> Evaluation:
        return self.scope.evaluation

    @property
    def loose_types(self) -> bool:
        return self.scope.environment.loose_types

    def spend(self, steps: int = 1) -> None:
        self.evaluation.budget.spend(self.at, steps)

    def apply(self, function: Function, arguments: list[Value]) -> Value:
        """Call a function, whose Python signature says how many arguments it takes."""
        code = function.__code__
        most = code.co_argcount - 1
        if len(arguments) < most - len(function.__defaults__ or ()):
            raise Invalid(f"{self.node.name}() is given too few arguments", *arguments, certain=not self.node.spread)
        if len(arguments) > most and not code.co_flags & CO_VARARGS:
            raise Invalid(f"{self.node.name}() is given too many arguments", *arguments, certain=not self.node.spread)
        return function(self, *arguments)
