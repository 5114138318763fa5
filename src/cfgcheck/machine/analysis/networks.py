"""The address ranges that a machine's Kubernetes, flannel and Docker are given, and its own addresses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from cfgcheck.machine.analysis.etcd_keys import KeyUse
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.syntax.nodes import get, texts_of
from cfgcheck.text.mapped import ParseError, Text

POD, SERVICE, HOST, BRIDGE, DNS = "pod range", "service range", "host's network", "Docker bridge", "cluster DNS"
_FLAGS = {
    **dict.fromkeys(["cluster-cidr", "pod-network-cidr", "pod-cidr"], POD),
    **dict.fromkeys(["service-cluster-ip-range", "service-cidr"], SERVICE),
    **dict.fromkeys(["node-ip", "advertise-address", "apiserver-advertise-address"], HOST),
    "cluster-dns": DNS,
    "bip": BRIDGE,
}
_PROGRAMS = "kubelet kube-apiserver kube-controller-manager kube-proxy kubeadm k3s rke2 dockerd".split()
# kubeadm's, the kubelet's and kube-proxy's files; those of k3s and Docker use the flags' names.
_KEYS: dict[tuple[str, ...], str] = {
    ("networking", "podSubnet"): POD,
    ("networking", "serviceSubnet"): SERVICE,
    ("localAPIEndpoint", "advertiseAddress"): HOST,
    ("clusterCIDR",): POD,
    ("clusterDNS",): DNS,
    **{(name,): role for name, role in _FLAGS.items()},
}
# More than the rules compare, so that they can tell when there are too many.
_MOST = 1000


class AddressRange(NamedTuple):
    role: str
    """pod range, service range, host's network, Docker bridge or cluster DNS."""
    at: Text
    block: IPv4Network | IPv6Network


def find_ranges(machine: BootedMachine, etcd_keys: Sequence[KeyUse]) -> Iterator[AddressRange]:
    distinct: dict[tuple[str, str], Text] = {}
    for role, text in (*_in_flags(machine), *_in_files(machine), *_in_etcd(etcd_keys), *_in_network_units(machine)):
        for part in text.split(","):
            if len(distinct) < _MOST and re.fullmatch(r"[\da-f.:]+(?:/\d+)?", part.raw.strip()):
                distinct.setdefault((role, part.raw.strip()), part)
    for (role, raw), at in distinct.items():
        try:
            yield AddressRange(role, at, ip_network(raw, strict=False))
        except ValueError:
            continue


def _in_flags(machine: BootedMachine) -> Iterator[tuple[str, Text]]:
    for command in machine.running(*_PROGRAMS):
        if not command.context.conditional:
            yield from ((_FLAGS[flag.name], flag.value) for flag in command.flags if flag.name in _FLAGS and flag.value)


def _in_files(machine: BootedMachine) -> Iterator[tuple[str, Text]]:
    for file in machine.files:
        if file.content and not file.conditional and re.search(r"k8s\.io/|cidr:|\"bip\"", file.content.raw):
            for root in machine.data(file):
                yield from ((role, text) for keys, role in _KEYS.items() for text in texts_of(root, *keys))


def _in_etcd(etcd_keys: Sequence[KeyUse]) -> Iterator[tuple[str, Text]]:
    """flannel reads its network from there."""
    for use in etcd_keys:
        if use.path.endswith("/config") and not isinstance(config := use.json(), ParseError):
            yield from ((POD, text) for text in texts_of(get(config, "Network")))


def _in_network_units(machine: BootedMachine) -> Iterator[tuple[str, Text]]:
    for unit in machine.units:
        # An address on a bridge or a tunnel may well be part of the pod range.
        if unit.type == "network" and re.match(r"e(?:th|n)|bond", str(unit.value("Match", "Name"))):
            yield from ((HOST, setting.value) for setting in unit.settings("Network", "Address"))
