"""The machines of one workspace, with the firewalls in front of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderFinding
from cfgcheck.core.reading import Given
from cfgcheck.machine.facts import Listener
from cfgcheck.machine.model import Machine
from cfgcheck.machine.reach import Chain, Reach
from cfgcheck.machine.shell.shellcheck import shellcheck
from cfgcheck.wrappers.model import Ingress


@dataclass(frozen=True, eq=False)
class Stack:
    """One workspace: a Terraform module, a CloudFormation template, or a file alone."""

    machines: tuple[Machine, ...]
    ingress: tuple[Ingress, ...]
    given: Given
    reader_findings: tuple[ReaderFinding, ...]

    @cached_property
    def reach(self) -> Reach:
        """What the internet can reach."""
        return Reach(self.ingress, self.given.trusted_cidrs)

    @cached_property
    def chains(self) -> tuple[Chain, ...]:
        """Each whole way from the internet to a listener that strangers must not reach."""
        return tuple(self.reach.chains(self.machines))

    def unchained(self, machine: Machine, *services: str) -> list[Listener]:
        """A machine's listeners for these services, less those in one of `chains`, so that each is reported once."""
        listeners = [listener for listener in machine.listeners if listener.service in services]
        if not listeners:
            return []
        chained = {chain.listener.at for chain in self.chains}
        return [listener for listener in listeners if listener.at not in chained]

    def shellcheck(self) -> Iterator[Finding]:
        """ShellCheck's findings for every script, from one run of it."""
        return shellcheck(script for machine in self.machines for script in machine.scripts)

    def reported(self, rule: str) -> Iterator[Finding]:
        """What the readers reported under a rule's id."""
        return (finding for rule_id, finding in self.reader_findings if rule_id == rule)
