"""Whether a machine has a public address: of its own, from its subnet, or an elastic one."""

from __future__ import annotations

from collections.abc import Callable

from cfgcheck.syntax.nodes import Entry, Node, Scalar, get, items_of, text_of
from cfgcheck.wrappers.cloudformation.evaluate import Evaluator, names_in, referenced
from cfgcheck.wrappers.model import IP_VERSIONS

Settings = Callable[[str], Node | None]
_FROM_SUBNET = {4: "MapPublicIpOnLaunch", 6: "AssignIpv6AddressOnCreation"}
_OWN = {4: ("AssociatePublicIpAddress",), 6: ("Ipv6AddressCount", "Ipv6Addresses")}


def public_versions(name: str, setting: Settings, launchers: list[Entry], evaluator: Evaluator) -> frozenset[int]:
    """The versions of IP that a machine may have a public address of."""
    interfaces = setting("NetworkInterfaces")
    if isinstance(interfaces, Scalar):  # a hole, which may give any
        return IP_VERSIONS

    def on_machine_or_interface(key: str) -> list[Node]:
        nodes = (setting(key), *(get(interface, key) for interface in items_of(interfaces)))
        return [node for node in nodes if node is not None]

    existing_interfaces = on_machine_or_interface("NetworkInterfaceId")
    subnets = on_machine_or_interface("SubnetId") + _subnets_of(launchers, evaluator)
    versions = set()
    for version, keys in _OWN.items():
        if own := [node for key in keys for node in on_machine_or_interface(key)]:
            has_one = any(map(_is_on, own))
        elif existing_interfaces:
            has_one = version == 6 and any(_has_ipv6(interface, evaluator) for interface in existing_interfaces)
        elif subnets:
            has_one = any(_subnet_gives(subnet, version, evaluator) for subnet in subnets)
        else:
            has_one = version == 4  # as in a default subnet
        if has_one:
            versions.add(version)
    if _has_elastic_address({name, *map(referenced, existing_interfaces)}, evaluator):
        versions.add(4)
    return frozenset(versions)


def _is_on(node: Node | None) -> bool:
    return node is not None and str(text_of(node)).lower() not in ("false", "no", "off", "0")


def _subnets_of(launchers: list[Entry], evaluator: Evaluator) -> list[Node]:
    keys = ("VPCZoneIdentifier", "SubnetId")
    values = (evaluator.at(launcher.value, "Properties", key) for launcher in launchers for key in keys)
    return [subnet for node in values if node is not None for subnet in items_of(node) or (node,)]


def _subnet_gives(subnet: Node, version: int, evaluator: Evaluator) -> bool:
    """One that the template does not declare may give an IPv4 address."""
    declared = evaluator.template.resources.get(referenced(subnet) or "")
    if declared is None or str(text_of(declared.value, "Type")) != "AWS::EC2::Subnet":
        return version == 4
    return _is_on(evaluator.at(declared.value, "Properties", _FROM_SUBNET[version]))


def _has_ipv6(interface: Node, evaluator: Evaluator) -> bool:
    declared = evaluator.template.resources.get(referenced(interface) or "")
    return declared is not None and any(_is_on(evaluator.at(declared.value, "Properties", key)) for key in _OWN[6])


def _has_elastic_address(names: set[str | None], evaluator: Evaluator) -> bool:
    return any(
        not names.isdisjoint(names_in(get(entry.value, "Properties"))) and evaluator.exists(entry.value)
        for entry in evaluator.template.elastic_addresses
    )
