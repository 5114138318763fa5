"""What makes a function a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, NamedTuple

from cfgcheck.core.finding import Finding, Severity, Unchecked
from cfgcheck.machine.model import Machine
from cfgcheck.machine.stack import Stack

Findings = Iterable[Finding | Unchecked]
Check = Callable[[Machine], Findings] | Callable[[Stack], Findings]


class Rule(NamedTuple):
    id: str
    topic: str
    severity: Severity
    check: Callable[[Any], Findings]
    per_machine: bool

    @property
    def documentation(self) -> str:
        return self.check.__doc__ or ""

    def findings(self, stack: Stack) -> Findings:
        return chain.from_iterable(map(self.check, stack.machines)) if self.per_machine else self.check(stack)


def rule(severity: Severity) -> Callable[[Check], Rule]:
    """Declare a rule. Its id is the function's name in kebab-case; its topic is the module's name up to any `_`.

    The function takes one parameter, annotated `Machine` or `Stack`, and yields findings. Where it gives up on some
    text, it yields an `Unchecked`.
    """

    def declare(check: Check) -> Rule:
        annotation = check.__annotations__.get(check.__code__.co_varnames[0])
        subject = str(getattr(annotation, "__name__", annotation)).rpartition(".")[2]
        if subject not in ("Machine", "Stack"):
            raise TypeError(f"rule {check.__name__} must take one parameter, annotated Machine or Stack")
        topic = check.__module__.rpartition(".")[2].partition("_")[0]
        return Rule(check.__name__.replace("_", "-"), topic, severity, check, subject == "Machine")

    return declare
