"""From a template to its machines and firewall rules, once for each way that its conditions could go."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.text import limits
from cfgcheck.text.mapped import LimitExceeded, Text
from cfgcheck.wrappers.azure.evaluation import Assumption, Budget, Evaluation
from cfgcheck.wrappers.azure.machines import Machine, read_machines
from cfgcheck.wrappers.azure.modules import Module
from cfgcheck.wrappers.azure.network import Network
from cfgcheck.wrappers.azure.outbound import in_every_variant
from cfgcheck.wrappers.azure.resources import Inventory, Relevance
from cfgcheck.wrappers.azure.sources import Sources
from cfgcheck.wrappers.ingress import VariantRules, merged_rules
from cfgcheck.wrappers.model import Deployment, Ingress, Instance, Role
from cfgcheck.wrappers.resource import ClosedFirewall
from cfgcheck.wrappers.variant_images import VariantImages

_MOST_VARIANTS = 128


class _Variant(NamedTuple):
    evaluation: Evaluation
    machines: list[Machine]
    rules: Mapping[Hashable, Ingress]


def read_deployment(at: Text, root: Callable[[Evaluation], Module], sources: Sources, reading: Reading) -> Deployment:
    """`at` is where a bound is reported. Raises LimitExceeded."""
    variants = list(_variants(at, root, Relevance(sources), reading))
    instances = tuple(_instances(variants, reading))
    for instance in instances:
        for payload in instance.payloads:
            for finding in sources.not_filled_in(payload.text) if payload.role is Role.USER_DATA else ():
                reading.report(ReaderRule.TEMPLATE_NOT_RENDERED, finding)
    rules = [
        VariantRules(list(rules.items()), not evaluation.assumptions, evaluation.overrides_defaults)
        for evaluation, _, rules in variants
    ]
    return Deployment(instances, tuple(merged_rules(rules)))


def _variants(
    at: Text, root: Callable[[Evaluation], Module], relevance: Relevance, reading: Reading
) -> Iterator[_Variant]:
    """With the values as they are, then under each assumption that a condition offered, fewest first."""
    choices: list[Mapping[int, Assumption]] = [{}]
    tried: set[Hashable] = set()
    spare = Budget()
    for count, assumptions in enumerate(choices):
        if count == _MOST_VARIANTS:
            reading.unchecked(at, f"only {_MOST_VARIANTS} ways through this deployment's conditions are checked")
            return
        evaluation = Evaluation(reading, spare if assumptions else Budget(), assumptions)
        try:
            yield _variant(root(evaluation), relevance)
        except LimitExceeded:
            if not assumptions:
                raise
            reading.unchecked(at, f"only some variants of this deployment fit into {limits.EVALUATION_STEPS:,} steps")
            return
        untried = [assumption for key, assumption in evaluation.alternatives.items() if key not in tried]
        tried.update(evaluation.alternatives)
        choices += [{**assumptions, assumption.key: assumption} for assumption in untried]


def _variant(root: Module, relevance: Relevance) -> _Variant:
    inventory = Inventory(root, relevance)
    network = Network(inventory)
    return _Variant(root.evaluation, rules=network.ingress(), machines=list(read_machines(inventory, network)))


def _instances(variants: list[_Variant], reading: Reading) -> Iterator[Instance]:
    """Those of the primary variant, and those of the others whose user-data differs."""
    kept: dict[tuple[Hashable, ...], Instance] = {}
    firewalls: dict[Hashable, list[ClosedFirewall | None]] = defaultdict(list)
    images = VariantImages()
    for evaluation, machines, _ in variants:
        for address, instance, findings in machines:
            # Whoever changes one input changes those that go with it, so a further variant proves nothing of these.
            if address not in firewalls:
                reading.findings += findings
            firewalls[address].append(instance.resource.firewall)
            content = (address, *(payload.text.raw for payload in instance.payloads))
            if content in kept:
                images.add(instance, content)
            else:
                kept[content] = instance.as_variant() if evaluation.assumptions else instance
        for file in evaluation.loaded if machines else ():
            reading.checked(file, "template")
    for content, instance in kept.items():
        facts = instance.resource._replace(firewall=in_every_variant(firewalls[content[0]]))
        yield images.given_to(replace(instance, resource=facts), content)
