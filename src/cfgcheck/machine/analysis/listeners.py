"""The ports that a machine listens on: socket units, the flags of known daemons, and published containers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.command import Command
from cfgcheck.machine.endpoint import endpoint
from cfgcheck.machine.facts import Listener
from cfgcheck.machine.programs import image_program
from cfgcheck.syntax.nodes import get, text_of, texts_of, value_of
from cfgcheck.text.mapped import Text


def find_listeners(machine: BootedMachine) -> Iterator[Listener]:
    yield from _sockets(machine)
    yield from _docker_file(machine)
    yield from _kubelet_files(machine)
    for command in machine.running(*_DAEMONS):
        container = command.context.container
        if not container or container.host_network or container.published:
            found = _DAEMONS[command.program](command)
            ports = container and not container.host_network and {_published(each) for each in container.published}
            yield from (each for each in found if not ports or ("", each.port, each.port, "tcp") in ports)
    for container in machine.containers:
        service = image_program(container.image)
        for text in container.published if not container.host_network and service != "etcd" else ():
            if published := _published(text):
                owner = container.unit or f"container {container.name or service}"
                yield Listener(
                    published[1],
                    published[0],
                    text,
                    service,
                    owner,
                    protocol=published[3],
                    conditional=not container.stays,
                )


def _published(text: Text) -> tuple[str, int, int, str] | None:
    parts = re.fullmatch(r"(?:(.*):)?(\d{1,5}):(\d{1,5})(?:/(\w+))?", str(text))
    return (
        ((parts[1] or "").strip("[]").replace("0.0.0.0", ""), int(parts[2]), int(parts[3]), parts[4] or "tcp")
        if parts
        else None
    )


def _sockets(machine: BootedMachine) -> Iterator[Listener]:
    for unit in machine.units:
        if not unit.name.endswith(".socket") or machine.actions(unit.name, "mask"):
            continue
        service = str(unit.value("Socket", "Service") or unit.name).rpartition(".")[0]
        tls, authenticated = _docker_protection(machine) if service == "docker" else (False, None)
        for key, protocol in (("ListenStream", "tcp"), ("ListenDatagram", "udp")):
            for setting in unit.settings("Socket", key):
                value = setting.value
                found = endpoint(value[:0].becomes(":") + value if value.raw.isdigit() else value)
                if found and found.port:
                    yield Listener(found.port, found.address, value, service, unit.name, tls, authenticated, protocol)


def _docker_protection(machine: BootedMachine) -> tuple[bool, bool | None]:
    daemons = machine.running("dockerd")
    file = machine.file("/etc/docker/daemon.json")
    if any(_verifies(each) for each in daemons) or (file and (file.content is None or "tlsverify" in file.content.raw)):
        return True, True
    return False, False


def _verifies(command: Command) -> bool:
    flag = command.flag("tlsverify")
    return flag.truth is not False if flag else bool(command.environment.get("DOCKER_TLS_VERIFY"))


def _docker(command: Command) -> Iterator[Listener]:
    verified = _verifies(command)
    # Port 2376 is Docker's for TLS, so there an argument that we cannot see is likely to turn it on.
    unseen = command.open or bool(command.flag("config-file"))
    for flag in command.flags:
        if (
            flag.name == "host"
            and flag.value
            and (found := endpoint(flag.value))
            and found.scheme in ("tcp", "")
            and (found.scheme or found.port)
        ):
            port = found.port or (2376 if verified else 2375)
            authenticated = True if verified else None if unseen and port != 2375 else False
            address = found.address or "localhost"  # dockerd's own default for an empty host
            yield _listener(
                command, port, address, flag.value, "docker", verified or bool(command.flag("tls")), authenticated
            )


def _docker_file(machine: BootedMachine) -> Iterator[Listener]:
    options = machine.docker_options
    verified = value_of(options, "tlsverify") not in (None, False) or any(map(_verifies, machine.running("dockerd")))
    for host in texts_of(options, "hosts"):
        if (found := endpoint(host)) and found.scheme == "tcp":
            yield Listener(
                found.port or 2375, found.address or "localhost", host, "docker", "dockerd", verified, verified
            )


def _listener(
    command: Command, port: int, address: str, at: Text, service: str, tls: bool, authenticated: bool | None
) -> Listener:
    owner = command.context.unit or command.program
    return Listener(port, address, at, service, owner, tls, authenticated, conditional=command.context.conditional)


def _etcd(command: Command) -> Iterator[Listener]:
    """The second and third flag of each row are etcd 0.4's, whose addresses have no scheme."""
    for service, prefix, flags in (
        ("etcd", "", ("listen-client-urls", "bind-addr", "addr")),
        ("etcd-peer", "peer-", ("listen-peer-urls", "peer-bind-addr", "peer-addr")),
    ):
        urls = next(filter(None, map(command.value, flags)), None)
        auth = command.flag(f"{prefix}client-cert-auth")
        for url in urls.split(",") if urls else ():
            if (found := endpoint(url)) and found.port:
                tls = found.scheme == "https" or (not found.scheme and bool(command.flag(f"{prefix}cert-file")))
                authenticated = False if not tls else True if auth and auth.truth else None
                yield _listener(command, found.port, found.address, url, service, tls, authenticated)


def _port(command: Command, name: str, default: int) -> int | None:
    value = command.value(name)
    return default if value is None else int(value.raw) if re.fullmatch(r"[0-9]{1,5}", value.raw) else None


def _apiserver(command: Command) -> Iterator[Listener]:
    address = command.flag("insecure-bind-address", "address")
    if address and address.value and (port := _port(command, "insecure-port", 8080)):
        yield _listener(command, port, str(address.value), address.at, "kube-apiserver", False, False)
    if (flag := command.flag("secure-port")) and (port := _port(command, "secure-port", 0)):
        yield _listener(command, port, str(command.value("bind-address") or ""), flag.at, "kube-apiserver", True, None)


def _kubelet(command: Command) -> Iterator[Listener]:
    anonymous, mode = command.flag("anonymous-auth"), command.value("authorization-mode")
    # Without a file of its own, its default is AlwaysAllow.
    allows_all = mode.raw == "AlwaysAllow" if mode else not (command.open or command.flag("config"))
    if port := _port(command, "port", 10250):
        wide_open = bool(anonymous and anonymous.truth and allows_all)
        at = anonymous.at if anonymous and wide_open else command.argv[0]
        yield _listener(
            command, port, str(command.value("address") or ""), at, "kubelet", True, False if wide_open else None
        )


def _kubelet_files(machine: BootedMachine) -> Iterator[Listener]:
    for file in machine.files:
        for root in machine.data(file) if file.content and "KubeletConfiguration" in file.content.raw else ():
            anonymous = get(root, "authentication", "anonymous", "enabled")
            if value_of(anonymous) is True and value_of(root, "authorization", "mode") == "AlwaysAllow" and anonymous:
                address = str(text_of(root, "address") or "")
                yield Listener(10250, address, anonymous.written, "kubelet", "kubelet", True, False)


_DAEMONS = {"etcd": _etcd, "dockerd": _docker, "kube-apiserver": _apiserver, "kubelet": _kubelet}
