"""The Docker daemon and its images."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    HOLE,
    Doubt,
    Finding,
    Machine,
    Severity,
    Stack,
    entries_of,
    known_programs,
    rule,
    texts_of,
)


@rule(Severity.ERROR)
def docker_api_exposed(stack: Stack) -> Iterator[Finding]:
    """Docker's API listens on TCP without client certificates: root for whoever reaches the port.

    Socket units, `-H`, `DOCKER_OPTS` and daemon.json are read. Behind a firewall that is known to keep the internet
    out, it is a warning.

    Bad (docker.service):
        [Service]
        ExecStart=/usr/bin/dockerd -H fd:// -H tcp://0.0.0.0:2375

    Good (docker.service):
        [Service]
        ExecStart=/usr/bin/dockerd -H fd:// -H tcp://0.0.0.0:2376 --tlsverify
    """
    for machine in stack.machines:
        for each in stack.unchained(machine, "docker"):
            if each.authenticated is False and not each.loopback:
                message = f"{each.owner} opens Docker's API on port {each.port} with no log-in: root for any client"
                severity = Severity.WARNING if machine.instance.groups or not each.everywhere else None
                yield Finding(
                    each.at, message, "use the Unix socket, SSH, or --tlsverify with client certificates", severity
                )


@rule(Severity.WARNING)
def insecure_registry(machine: Machine) -> Iterator[Finding]:
    """Docker pulls from registries without checking their certificates, so anyone on the way can swap an image.

    For the whole internet this is a warning; for one registry or a private range it is info.

    Bad (docker.service):
        [Service]
        ExecStart=/usr/bin/dockerd --insecure-registry 0.0.0.0/0

    Good (docker.service):
        [Service]
        ExecStart=/usr/bin/dockerd
    """
    flags = [
        flag for command in machine.running("dockerd") for flag in command.flags if flag.name == "insecure-registry"
    ]
    for value in (
        *filter(None, (flag.value for flag in flags)),
        *texts_of(machine.docker_options, "insecure-registries"),
    ):
        name = str(value).strip("\"'")
        if re.search(r"/[0-7]$", name):
            message = f"Docker checks the certificate of no registry in {name}, so anyone on the way can swap an image"
            yield Finding(value, message, "name only your own registry, or give Docker its CA")
        elif not re.match(r"localhost|127\.", name):
            yield Finding(
                value, f"Docker does not check the certificate of {name}", "give Docker its CA", Severity.INFO
            )


@rule(Severity.ERROR)
def docker_option_conflict(machine: Machine) -> Iterator[Finding]:
    """One option is both in daemon.json and a flag of dockerd, which then refuses to start.

    The packaged docker.service passes `-H fd://`, so `hosts` in daemon.json needs a drop-in that takes that away.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: '{"log-driver": "journald"}'
          - path: /etc/systemd/system/docker.service.d/logs.conf
            content: |
              [Service]
              ExecStart=
              ExecStart=/usr/bin/dockerd -H fd:// --log-driver=journald

    Good (user-data):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: '{"log-driver": "journald"}'
    """
    keys = {key.text.raw: key.text for key, _ in entries_of(machine.docker_options)}
    for command in machine.running("dockerd") if keys else ():
        for flag in command.flags if not command.flag("config-file") and not command.context.container else ():
            if key := keys.get(known_programs().docker_options.get(flag.name, flag.name)):
                message = f"`{key}` is in daemon.json and is also given as --{flag.name}, so dockerd will not start"
                yield Finding(flag.at, message, "set it in one place", related=[(key, "in daemon.json")])
    if "hosts" in keys and machine.distro != "alpine" and _runs_packaged_daemon(machine):
        message = "the packaged docker.service passes -H, so with `hosts` in daemon.json dockerd will not start"
        hint = "add a drop-in that clears ExecStart= and starts dockerd without -H"
        doubt = Doubt("the image may have a docker.service of its own", Severity.WARNING)
        yield Finding(keys["hosts"], message, hint, doubt=doubt)


def _runs_packaged_daemon(machine: Machine) -> bool:
    """Nothing replaces or edits the command line of docker.service."""
    unit = machine.unit("docker.service")
    own_command = any(each.context.unit != "docker.service" for each in machine.running("dockerd"))
    if own_command or (unit and (unit.settings("Service", "ExecStart") or not unit.fragments)):
        return False
    edited = (word for each in machine.running("sed", "perl") for word in each.operands)
    if any(word.raw.endswith("/docker.service") for word in edited):
        return False
    if any(each.verb == "edit" for each in machine.running("systemctl")):
        return False
    return not any(package.manager == "snap" and package.name.raw == "docker" for package in machine.packages)


@rule(Severity.INFO)
def unpinned_image(machine: Machine) -> Iterator[Finding]:
    """An image has no tag, or `latest`, so two machines made from one file may run different code.

    Bad (user-data):
        #!/bin/sh -e
        docker run -d nginx

    Good (user-data):
        #!/bin/sh -e
        docker run -d nginx:1.27
    """
    docker = machine.running("docker")
    seen = {str(name) for each in docker if each.verb in ("build", "tag") for name in each.arguments}
    pulled = [each.operands[1] for each in docker if each.verb == "pull" and len(each.operands) > 1]
    for image in (*pulled, *(container.image for container in machine.containers)):
        name = image.raw.rpartition("/")[2]
        if HOLE not in name and re.fullmatch(r"[\w.-]+(?::latest)?", name) and str(image) not in seen:
            seen.add(str(image))
            yield Finding(image, f"{image} is whatever was pushed last", "name a version or a digest")
