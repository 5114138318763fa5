"""Listeners that collide, and clients that dial where nothing answers."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.api import Endpoint, Finding, Listener, Machine, Severity, Unchecked, known_programs, rule

_OWN_ADDRESSES = ("$private_ipv4", "$public_ipv4")
_MOST_ON_A_PORT = 20


def _collide(machine: Machine, first: Listener, second: Listener) -> bool:
    if first.owner == second.owner or not (first.everywhere or second.everywhere or first.address == second.address):
        return False
    for one, other in ((first, second), (second, first)):
        unit = machine.unit(one.owner)
        if unit and (
            not machine.actions(unit.name, "start", "enable")
            or machine.actions(unit.name, "stop", "disable", "mask")
            or other.owner in map(str, unit.names("Unit", "Conflicts"))
            or any(setting.key.raw.startswith("Condition") for setting, _ in unit.directives)
            or unit.is_on("Socket", "ReusePort")
        ):
            return False
    # A socket unit hands its port to the service, and a script may start one thing after stopping another.
    return first.owner.rpartition(".")[0] != second.owner.rpartition(".")[0] or not machine.unit(first.owner)


@rule(Severity.ERROR)
def port_conflict(machine: Machine) -> Iterator[Finding | Unchecked]:
    """Two things listen on one port, so the second to start fails.

    Socket units, published containers, etcd, Docker and the Kubernetes programs are compared.

    Bad (user-data):
        #!/bin/sh -e
        docker run -d --name web -p 8080:80 nginx:1.27
        docker run -d --name api -p 8080:3000 example.org/api:2

    Good (user-data):
        #!/bin/sh -e
        docker run -d --name web -p 8080:80 nginx:1.27
        docker run -d --name api -p 8081:3000 example.org/api:2
    """
    removed = any(each.verb in ("stop", "rm", "kill") and not each.context.unit for each in machine.running("docker"))
    holders: dict[tuple[int, str], list[Listener]] = {}
    crowded: set[int] = set()
    for listener in machine.listeners:
        if listener.conditional or (removed and listener.owner.startswith("container ")):
            continue
        earlier = holders.setdefault((listener.port, listener.protocol), [])
        if first := next((each for each in earlier[:_MOST_ON_A_PORT] if _collide(machine, each, listener)), None):
            message = (
                f"{listener.owner} and {first.owner} both listen on port {listener.port}; the second to start fails"
            )
            yield Finding(
                listener.at, message, "give one another port", related=[(first.at, f"{first.owner} listens here")]
            )
        elif len(earlier) > _MOST_ON_A_PORT and listener.port not in crowded:
            crowded.add(listener.port)
            yield Unchecked(listener.at, f"a listener is compared with only the first {_MOST_ON_A_PORT} on its port")
        earlier.append(listener)


def _refusal(machine: Machine, service: str, url: Endpoint) -> tuple[Listener, str] | None:
    """The listener that was meant, and what is wrong, where we know all that this machine's service listens on."""
    own = [each for each in machine.listeners if each.service == service]
    on_port = [each for each in machine.listeners if each.port == url.port]
    if not own or not url.loopback or any(each.service != service and each.service != "etcd-peer" for each in on_port):
        return None
    local = [each for each in on_port if each.loopback or each.everywhere]
    if local and url.scheme in ("http", "https") and all(each.tls != (url.scheme == "https") for each in local):
        return local[0], f"serves {'https' if local[0].tls else 'plain http'} there"
    lists_all = service == "etcd" and all(each.endpoints("listen-client-urls") for each in machine.running("etcd"))
    if not lists_all or machine.running("etcd-proxy", "socat", "ssh") or any(each in own for each in local):
        return None
    if any(each.at.known is None and each.address not in _OWN_ADDRESSES for each in on_port):
        return None
    meant = next((each for each in own if each.port == url.port), own[0])
    return meant, f"listens for clients on {meant.address or '*'}:{meant.port}"


@rule(Severity.WARNING)
def unreachable_endpoint(machine: Machine) -> Iterator[Finding]:
    """A client dials etcd or the Kubernetes API on this machine at an address, port or scheme that it does not serve.

    Bad (user-data):
        #!/bin/sh -e
        etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 &
        flanneld --etcd-endpoints http://127.0.0.1:4001 &

    Good (user-data):
        #!/bin/sh -e
        etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 &
        flanneld --etcd-endpoints http://127.0.0.1:2379 &
    """
    for service, clients in known_programs().clients.items() if machine.running("etcd", "kube-apiserver") else ():
        for command in machine.running(*clients):
            container, urls = command.context.container, command.endpoints(*clients[command.program])
            refusals = [_refusal(machine, service, url) for url in urls]
            if urls and all(refusals) and (refusal := refusals[0]) and (not container or container.host_network):
                message = f"{command.program} dials {urls[0].at}, but {service} {refusal[1]}"
                yield Finding(urls[0].at, message, "make the two agree", related=[(refusal[0].at, "listens here")])
