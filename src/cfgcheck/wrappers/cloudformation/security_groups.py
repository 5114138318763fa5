"""Inbound rules of security groups, inline and stand-alone."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

from cfgcheck.syntax.nodes import Entry, Node, Scalar, get, items_of, text_of
from cfgcheck.text.locate import is_defaulted, locate
from cfgcheck.wrappers.cloudformation.evaluate import Evaluator, Variant, names_in, referenced, variants
from cfgcheck.wrappers.cloudformation.template import Template
from cfgcheck.wrappers.model import EVERY_PORT, PROTOCOLS, Certainty, Ingress

_GROUP = "AWS::EC2::SecurityGroup"
_BALANCERS = ("AWS::ElasticLoadBalancingV2::LoadBalancer", "AWS::ElasticLoadBalancing::LoadBalancer")

_Rules = dict[Hashable, Ingress]
"""By what makes a rule the same one in another variant."""


def read_ingress(template: Template) -> Iterator[Ingress]:
    for_balancers, for_private_databases = _for_balancers_only(template), _for_private_databases_only(template)
    for kind, resource in template.of_type(_GROUP, f"{_GROUP}Ingress"):
        with template.reading.tolerating():
            read = partial(_rules, resource, inline=kind == _GROUP)
            for rule in _merged(list(variants(template, resource.key.text, read))):
                yield replace(
                    rule,
                    balancer=rule.group in for_balancers,
                    private_database=rule.group in for_private_databases,
                    resource=resource.key.text.raw,
                )


def _merged(all_variants: list[Variant[_Rules]]) -> list[Ingress]:
    """Each rule once, as certain as any variant makes it. It is literal only if every variant has it."""
    most_certain: _Rules = {}
    for variant in all_variants:
        for identity, rule in variant.value.items():
            if variant.overrides_defaults:
                rule = replace(rule, certainty=Certainty.OFF_BY_DEFAULT)
            elif not all(identity in other.value for other in all_variants):
                rule = replace(rule, certainty=Certainty.BY_DEFAULT)
            if identity not in most_certain or rule.certainty > most_certain[identity].certainty:
                most_certain[identity] = rule
    return list(most_certain.values())


def _for_balancers_only(template: Template) -> set[str]:
    return _only_for([entry for _, entry in template.of_type(*_BALANCERS)], "SecurityGroups", template)


def _for_private_databases_only(template: Template) -> set[str]:
    private = [entry for _, entry in template.of_type("AWS::RDS::DBInstance") if _is_private(entry.value)]
    return _only_for(private, "VPCSecurityGroups", template)


def _is_private(database: Node) -> bool:
    """In a subnet group of the template's own, a database is private unless it says otherwise."""
    if get(database, "Properties", "DBSubnetGroupName") is None:
        return False
    public = get(database, "Properties", "PubliclyAccessible")
    return public is None or str(text_of(public)).lower() == "false"


def _only_for(users: list[Entry], key: str, template: Template) -> set[str]:
    """The groups of these resources, less those that any other resource but a group's rule names."""
    groups = {name for entry in users for name in names_in(get(entry.value, "Properties", key))}
    if not groups:
        return groups
    own = {entry.key.text.raw for entry in users}
    for name, entry in template.resources.items():
        if name not in own and not str(text_of(entry.value, "Type")).startswith(_GROUP):
            groups -= set(names_in(entry.value))
    return groups


def _rules(resource: Entry, evaluator: Evaluator, *, inline: bool) -> _Rules:
    if not evaluator.exists(resource.value):
        return {}
    group = resource.key.text.raw
    if inline:
        declared = evaluator.at(resource.value, "Properties", "SecurityGroupIngress")
    else:
        declared = evaluator.at(resource.value, "Properties")
        group = referenced(get(declared, "GroupId") or get(declared, "GroupName")) or group
    rules = (rule for item in items_of(declared) or (declared,) for rule in _ingress(group, item))
    return {(locate(rule.at), str(rule.source), rule.protocol, rule.ports): rule for rule in rules}


def _ingress(group: str, rule: Node | None) -> Iterator[Ingress]:
    written, first, last = (text_of(rule, key) for key in ("IpProtocol", "FromPort", "ToPort"))
    if written is None or written.known is None:
        return
    protocol = PROTOCOLS.get(written.raw, written.raw.lower())
    ports, deciding = EVERY_PORT, [written]
    if protocol in ("tcp", "udp"):
        if first is None or last is None or not re.fullmatch(r"[0-9]{1,5} [0-9]{1,5}", f"{first.raw} {last.raw}"):
            return
        ports, deciding = range(int(first.raw), int(last.raw) + 1), [written, first, last]
    for key in ("CidrIp", "CidrIpv6"):
        if isinstance(source := get(rule, key), Scalar):
            certainty = Certainty.BY_DEFAULT if any(map(is_defaulted, [source.text, *deciding])) else Certainty.LITERAL
            at = source.text if source.written.raw.strip("\"'") == source.text.raw else source.written
            yield Ingress(group, at, source.text, protocol, ports, certainty)
