"""The podman command that a Quadlet's service runs, as far as the facts about a machine need it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from cfgcheck.machine.quadlet.model import Quadlet, Quadlets
from cfgcheck.syntax.ini import split_words
from cfgcheck.text.mapped import Text


def podman_command(quadlet: Quadlet, others: Quadlets) -> list[Text]:
    """Specifiers and variables are still to be filled in."""
    at = quadlet.header
    match quadlet.id.type:
        case "container":
            return [at.becomes("podman"), at.becomes("run"), *_run_arguments(quadlet, others)]
        case "kube":
            files = [_absolute(quadlet, path) for path in quadlet.words("Yaml")]
            return [*map(at.becomes, ("podman", "kube", "play")), *files]
    return [at.becomes("podman"), at.becomes(quadlet.id.type)]


def _run_arguments(quadlet: Quadlet, others: Quadlets) -> Iterator[Text]:
    for flag, value in _flags(quadlet, others):
        yield from (value[:0].becomes(f"--{flag}"), value)
    # A word that is not known may be a flag or a flag's value, and must not pass for the image.
    arguments = quadlet.words("PodmanArgs")
    if all(word.raw.startswith("-") or (word.known and word.raw[:1] != "$") for word in arguments):
        yield from arguments
    yield from (quadlet.header.becomes("--"), _image(quadlet, others))
    yield from (word.text for command in quadlet.values("Exec")[-1:] for word in split_words(command))


def _flags(quadlet: Quadlet, others: Quadlets) -> Iterator[tuple[str, Text]]:
    if not any(word.raw.startswith("--name") for word in quadlet.words("PodmanArgs")):
        yield "name", quadlet.value("ContainerName") or quadlet.header.becomes("systemd-%N")
    if entrypoint := quadlet.value("Entrypoint"):
        yield "entrypoint", entrypoint.unknown() if entrypoint.raw.startswith("[") else entrypoint
    pod = others.beside(quadlet, str(quadlet.value("Pod")))
    yield from (("network", network) for network in (pod or quadlet).values("Network"))
    yield from (("publish", port) for port in published_ports(quadlet))
    yield from (("env", variable) for variable in quadlet.words("Environment"))
    yield from (("env-file", _absolute(quadlet, path)) for path in quadlet.words("EnvironmentFile"))
    yield from (("volume", volume) for volume in volumes_of(quadlet))
    if pod:
        yield from (("volume", volume) for volume in volumes_of(pod))


def published_ports(quadlet: Quadlet) -> list[Text]:
    """podman reads each value as a line of CSV."""
    return [port.strip('"') for value in quadlet.values("PublishPort") for port in value.split(",")]


def volumes_of(quadlet: Quadlet) -> Iterator[Text]:
    """Each as `podman run -v` has it."""
    for volume in quadlet.values("Volume"):
        yield _absolute(quadlet, volume) if volume.raw.startswith(".") else volume
    for mount in quadlet.mounts:
        source = mount.get("source") or mount.get("src")
        target = mount.get("destination") or mount.get("dst") or mount.get("target")
        if source and target and str(mount.get("type")) == "bind":
            yield _absolute(quadlet, source) + source[len(source) :].becomes(":") + target


def _absolute(quadlet: Quadlet, path: Text) -> Text:
    if path.raw.startswith(("/", "%", "$")) or path[:1].known is None:
        return path
    if quadlet.folder is None:
        return path[:0].unknown("FOLDER") + path[:0].becomes("/") + path
    if path.known and path.raw.startswith("."):
        return path.becomes(posixpath.normpath(f"{quadlet.folder}/{path.raw}"))
    return path[:0].becomes(f"{quadlet.folder}/") + path


def _image(quadlet: Quadlet, others: Quadlets) -> Text:
    image = quadlet.value("Image")
    if image is None:
        return quadlet.header.unknown(f"the image of {quadlet.name}")
    if all(use.key != "Image" for use in quadlet.uses):
        return image
    pulled = others.beside(quadlet, str(image))
    named = pulled.value("Image") if pulled and pulled.id.type == "image" else None
    return named or image.unknown()
