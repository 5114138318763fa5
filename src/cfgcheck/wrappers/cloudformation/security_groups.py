"""Inbound rules of security groups, inline and stand-alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cfgcheck.syntax.nodes import Entry, Node, Scalar, get, items_of, text_of
from cfgcheck.text.locate import is_defaulted, locate
from cfgcheck.wrappers.cloudformation.evaluate import Evaluator, names_in, referenced, variants
from cfgcheck.wrappers.cloudformation.template import Template
from cfgcheck.wrappers.model import EVERY_PORT, PROTOCOLS, Certainty, Ingress

_GROUP = "AWS::EC2::SecurityGroup"
_BALANCERS = ("AWS::ElasticLoadBalancingV2::LoadBalancer", "AWS::ElasticLoadBalancing::LoadBalancer")


def read_ingress(template: Template) -> Iterator[Ingress]:
    balancers, private_database = _for_balancers_only(template), _for_private_databases_only(template)
    for kind, resource in template.of_type(_GROUP, f"{_GROUP}Ingress"):
        with template.reading.tolerating():
            outcomes = list(variants(template, resource.key.text, partial(_rules, resource, inline=kind == _GROUP)))
            best: dict[object, Ingress] = {}
            for outcome in outcomes:
                for key, rule in outcome.value.items():
                    if outcome.against_defaults:
                        rule = replace(rule, certainty=Certainty.OFF_BY_DEFAULT)
                    elif not all(key in other.value for other in outcomes):
                        rule = replace(rule, certainty=Certainty.BY_DEFAULT)
                    if key not in best or rule.certainty > best[key].certainty:
                        best[key] = rule
            for rule in best.values():
                name = resource.key.text.raw
                yield replace(
                    rule,
                    balancer=rule.group in balancers,
                    private_database=rule.group in private_database,
                    resource=name,
                )


def _for_balancers_only(template: Template) -> set[str]:
    return _only_for([entry for _, entry in template.of_type(*_BALANCERS)], "SecurityGroups", template)


def _for_private_databases_only(template: Template) -> set[str]:
    """In a subnet group of the template's own, a database is private unless it says otherwise."""
    databases = (entry for _, entry in template.of_type("AWS::RDS::DBInstance"))
    private = [
        entry
        for entry in databases
        if get(entry.value, "Properties", "DBSubnetGroupName")
        and (
            not (public := get(entry.value, "Properties", "PubliclyAccessible"))
            or str(text_of(public)).lower() == "false"
        )
    ]
    return _only_for(private, "VPCSecurityGroups", template)


def _only_for(users: list[Entry], key: str, template: Template) -> set[str]:
    """The groups of these resources, less those that any other resource but a group's rule names."""
    groups = {name for entry in users for name in names_in(get(entry.value, "Properties", key))}
    own = {entry.key.text.raw for entry in users}
    for name, entry in template.resources.items() if groups else ():
        if name not in own and not str(text_of(entry.value, "Type")).startswith(_GROUP):
            groups -= set(names_in(entry.value))
    return groups


def _rules(resource: Entry, evaluator: Evaluator, *, inline: bool) -> dict[object, Ingress]:
    if not evaluator.exists(resource.value):
        return {}
    group = resource.key.text.raw
    if inline:
        declared = evaluator.at(resource.value, "Properties", "SecurityGroupIngress")
    else:
        declared = evaluator.at(resource.value, "Properties")
        group = referenced(get(declared, "GroupId") or get(declared, "GroupName")) or group
    found = (rule for item in items_of(declared) or (declared,) for rule in _ingress(group, item))
    return {(locate(rule.at), str(rule.source), rule.protocol, rule.ports): rule for rule in found}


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
