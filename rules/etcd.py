"""etcd's own start-up checks, and who may talk to it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.api import HOLE, Command, Doubt, Finding, Listener, Machine, Severity, Stack, rule


class _Side(NamedTuple):
    """The flags for what etcd serves to its clients, or to its peers."""

    listen: str
    advertise: str
    tls_prefix: str


_SIDES = (
    _Side("listen-client-urls", "advertise-client-urls", ""),
    _Side("listen-peer-urls", "initial-advertise-peer-urls", "peer-"),
)
# What coreos-cloudinit, Container Linux's transpiler and its metadata agent replace by the public address.
_PUBLIC_ADDRESS = r"\$public_ipv[46]|\{PUBLIC_IPV[46]\}|\$\{?COREOS_\w*PUBLIC\w*\}?"


def _servers(machine: Machine) -> Iterator[Command]:
    """The runs of etcd that are cluster members, and that flags and variables configure."""
    for command in machine.running("etcd"):
        is_proxy = str(command.value("proxy") or "off") != "off"
        if not is_proxy and not command.flag("config-file", "version"):
            yield command


@rule(Severity.ERROR)
def etcd_name_not_in_cluster(machine: Machine) -> Iterator[Finding]:
    """etcd's own name is not among those of its initial cluster, so it exits.

    Bad (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --name etcd-1 --initial-cluster etcd1=http://localhost:2380

    Good (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --name etcd1 --initial-cluster etcd1=http://localhost:2380
    """
    for command in _servers(machine):
        own, names = command.value("name"), [name for name, _ in command.members("initial-cluster")]
        if own and own.known and names and all(name.known and name.raw != own.raw for name in names):
            listed = ", ".join(dict.fromkeys(name.raw for name in names))
            message = f"etcd is called {own}, but its initial cluster has only {listed}; it will not start"
            yield Finding(own, message, "use one of those names", related=[(names[0], "the cluster's members")])


@rule(Severity.ERROR)
def etcd_url_mismatch(machine: Machine) -> Iterator[Finding]:
    """The URL that etcd advertises is not the one that its cluster lists for it, or not one that it serves.

    etcd exits where `initial-advertise-peer-urls` and its entry in `initial-cluster` differ. Host names are not
    compared, since they may resolve to one address.

    Bad (etcd.service):
        [Service]
        Environment=ETCD_NAME=a ETCD_INITIAL_CLUSTER=a=http://127.0.0.1:2380
        ExecStart=/usr/bin/etcd --initial-advertise-peer-urls http://127.0.0.1:2379

    Good (etcd.service):
        [Service]
        Environment=ETCD_NAME=a ETCD_INITIAL_CLUSTER=a=http://127.0.0.1:2380
        ExecStart=/usr/bin/etcd --initial-advertise-peer-urls http://127.0.0.1:2380
    """
    for command in _servers(machine):
        yield from _not_listed_in_cluster(command)
        yield from _served_with_another_scheme(command)


def _not_listed_in_cluster(command: Command) -> Iterator[Finding]:
    listed = command.endpoints("initial-cluster", member=str(command.value("name")))
    joining = str(command.value("initial-cluster-state") or "new") != "new"
    if joining or not listed:
        return
    for url in command.endpoints("initial-advertise-peer-urls"):
        if not any(map(url.may_equal, listed)):
            message = f"etcd advertises {url.at}, but its initial cluster lists {listed[0].at}; it will not start"
            yield Finding(url.at, message, "write the same URL in both", related=[(listed[0].at, "listed here")])


def _served_with_another_scheme(command: Command) -> Iterator[Finding]:
    for side in _SIDES:
        external = [url for url in command.endpoints(side.listen) if not url.loopback]
        for advertised in command.endpoints(side.advertise):
            served = [url for url in external if url.port == advertised.port]
            if served and advertised.scheme and all(url.scheme not in (advertised.scheme, "") for url in served):
                message = f"etcd advertises {advertised.at}, but serves {served[0].scheme} on that port"
                related = [(served[0].at, "listens here")]
                yield Finding(advertised.at, message, "use one scheme in both", Severity.WARNING, related)


@rule(Severity.ERROR)
def etcd_tls_without_certificate(machine: Machine) -> Iterator[Finding]:
    """etcd is to listen on `https` and has no certificate and key for it, so it exits.

    Bad (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --listen-peer-urls https://127.0.0.1:2380

    Good (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --listen-peer-urls https://127.0.0.1:2380 --peer-auto-tls
    """
    for command in _servers(machine):
        if command.open:
            continue
        for side in _SIDES:
            prefix = side.tls_prefix
            lacking = [name for name in (f"{prefix}cert-file", f"{prefix}key-file") if not command.flag(name)]
            secure = [url for url in command.endpoints(side.listen) if url.scheme == "https"]
            if secure and lacking and not command.flag(f"{prefix}auto-tls"):
                message = f"etcd is to listen on {secure[0].at} with no {' or '.join(lacking)}; it will not start"
                yield Finding(secure[0].at, message, f"set {' and '.join(lacking)}")


@rule(Severity.ERROR)
def invalid_etcd_flags(machine: Machine) -> Iterator[Finding]:
    """etcd refuses this combination of settings, and exits.

    It takes one of `discovery`, `discovery-srv` and `initial-cluster`. `listen-client-urls` needs
    `advertise-client-urls`. From 3.2 it listens only on IP addresses and `localhost`, and from 3.4 a setting may not be
    both a flag and an `ETCD_` variable, even with one value.

    Bad (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --discovery-srv example.org --initial-cluster default=http://localhost:2380

    Good (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --discovery-srv example.org
    """
    for command in _servers(machine):
        flags = map(command.flag, ("discovery", "discovery-srv", "initial-cluster"))
        # A value that is all hole may be empty, which etcd takes as unset.
        ways = [flag for flag in flags if flag and flag.value and flag.value.raw.strip(HOLE)]
        if len(ways) > 1:
            message = f"etcd gets both {ways[0].name} and {ways[1].name}, and will not start"
            yield Finding(ways[1].at, message, "keep one of the two", related=[(ways[0].at, "the other")])
        listen = command.flag("listen-client-urls")
        if listen and not (command.open or command.flag("advertise-client-urls", "addr", "discovery")):
            message = "etcd gets listen-client-urls without advertise-client-urls, and will not start"
            yield Finding(listen.at, message, "set advertise-client-urls too")
        yield from _listens_on_a_name(machine, command)
        yield from _both_flag_and_variable(machine, command)


def _listens_on_a_name(machine: Machine, command: Command) -> Iterator[Finding]:
    release = machine.release(command)
    if not release or release.number < (3, 2):
        return
    for side in _SIDES:
        for url in command.endpoints(side.listen):
            is_name = not url.numeric and url.address not in ("", "localhost")
            if is_name and url.at.known and url.scheme.startswith("http"):
                message = f"etcd {release} listens only on IP addresses, and will not start with {url.address}"
                yield Finding(url.at, message, "write the address, or 0.0.0.0", related=release.evidence)


def _both_flag_and_variable(machine: Machine, command: Command) -> Iterator[Finding]:
    overridden = [variable for variable in command.environment_flags if command.flag(variable.name) is not variable]
    if not overridden:
        return
    flag, release = command.flag(overridden[0].name), machine.release(command)
    if flag and release and release.number >= (3, 4):
        message = f"etcd {release} will not start with {flag.name} as both a flag and a variable"
        related = [(variable.at, "set as a variable") for variable in overridden] + release.evidence
        yield Finding(flag.at, message, "remove the flags; etcd reads the variables itself", related=related)


def _is_on_a_private_network(machine: Machine) -> bool:
    urls = [url for command in machine.running("etcd") for url in command.endpoints("advertise-client-urls")]
    return bool(urls) and all(url.address.startswith(("10.", "192.168.")) for url in urls)


@rule(Severity.WARNING)
def etcd_insecure_listener(stack: Stack) -> Iterator[Finding]:
    """etcd serves plain HTTP beyond the machine itself.

    Whoever reaches the port reads and writes every key, and with them a Kubernetes cluster's secrets. On every
    interface or a public address this is a warning; on one other address, or where it advertises a private one, it is
    info.

    Bad (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://10.0.0.5:2379

    Good (etcd.service):
        [Service]
        ExecStart=/usr/bin/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
    """
    for machine in stack.machines:
        listeners = stack.unchained(machine, "etcd", "etcd-peer")
        plain = [listener for listener in listeners if not listener.tls and not listener.loopback]
        if not plain:
            continue
        wide = [listener for listener in plain if _is_public(listener)]
        first, *others = wide or plain
        where = "every interface" if first.everywhere else first.address
        yield Finding(
            first.at,
            f"etcd serves plain HTTP on {where}, port {first.port}: whoever reaches it reads and writes every key",
            "listen on https with client certificates, or on 127.0.0.1",
            severity=None if wide and not _is_on_a_private_network(machine) else Severity.INFO,
            related=[(other.at, "and here") for other in others],
        )


def _is_public(listener: Listener) -> bool:
    return listener.everywhere or re.fullmatch(_PUBLIC_ADDRESS, listener.address) is not None


@rule(Severity.WARNING)
def etcd_client_auth_off(machine: Machine) -> Iterator[Finding]:
    """etcd serves TLS and asks its clients for no certificate.

    TLS alone keeps nobody out. From etcd 3.4 `trusted-ca-file` implies `client-cert-auth`; before that it does not, and
    where the release is unknown the finding is info.

    Bad (etcd.service):
        [Service]
        Environment=ETCD_CERT_FILE=/etc/etcd/tls.crt ETCD_KEY_FILE=/etc/etcd/tls.key
        ExecStart=/usr/bin/etcd --listen-client-urls https://0.0.0.0:2379 --advertise-client-urls https://10.0.0.5:2379

    Good (etcd.service):
        [Service]
        Environment=ETCD_CERT_FILE=/etc/etcd/tls.crt ETCD_KEY_FILE=/etc/etcd/tls.key
        Environment=ETCD_CLIENT_CERT_AUTH=true ETCD_TRUSTED_CA_FILE=/etc/etcd/ca.crt
        ExecStart=/usr/bin/etcd --listen-client-urls https://0.0.0.0:2379 --advertise-client-urls https://10.0.0.5:2379
    """
    for command in _servers(machine):
        if command.open or command.flag("ca-file"):  # etcd 2's flag, which also asks for certificates
            continue
        secure = [url for url in command.endpoints("listen-client-urls") if url.scheme == "https" and not url.loopback]
        auth, authority = command.flag("client-cert-auth"), command.flag("trusted-ca-file")
        release = machine.release(command)
        if not secure or (auth and auth.truth is not False) or _has_password_login(machine):
            continue
        if not authority:
            message = f"etcd asks no client for a certificate: whoever reaches port {secure[0].port} has every key"
            yield Finding((auth or secure[0]).at, message, "set client-cert-auth and trusted-ca-file")
        elif not release or release.number < (3, 4):
            which = f"etcd {release}" if release else "etcd before 3.4"
            message = f"{which} asks no client for a certificate, though it has a trusted-ca-file"
            related = release.evidence if release else []
            doubt = None if release else Doubt("the release may be 3.4 or later")
            yield Finding((auth or authority).at, message, "set client-cert-auth", related=related, doubt=doubt)


def _has_password_login(machine: Machine) -> bool:
    verbs = ([word.raw for word in command.operands[-2:]] for command in machine.running("etcdctl"))
    return ["auth", "enable"] in verbs
