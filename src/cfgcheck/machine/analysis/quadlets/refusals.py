"""Quadlets that lack a key, have two that exclude each other, or name one that is not there."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Doubt, Finding, Fix, Severity
from cfgcheck.core.suggest import near_miss
from cfgcheck.documents.systemd.directives import directives
from cfgcheck.machine.analysis.quadlets.lines import swallowed_by
from cfgcheck.machine.analysis.quadlets.site import Site, first_release, refused, suggestion
from cfgcheck.machine.facts import Writer
from cfgcheck.machine.quadlet.generator import is_misplaced
from cfgcheck.machine.quadlet.model import Quadlet
from cfgcheck.text.mapped import Text

_EXCLUSIVE = (("Image", "Rootfs"), ("ReloadCmd", "ReloadSignal"))
_NEEDED_BY = {
    "container": {"Group": "User"},
    "network": {"Gateway": "Subnet", "IPRange": "Subnet"},
    "volume": {"Type": "Device"},
}
_OF_A_CONTAINER = {"Type": ("notify", "oneshot"), "KillMode": ("mixed", "control-group")}
_MOST_NEIGHBOURS = 500


def refusals(site: Site, quadlet: Quadlet) -> Iterator[Finding]:
    if quadlet.main and site.lacks(since := first_release(quadlet)):
        message = f".{quadlet.id.type} files came with Podman {since}; {site.podman} makes no service of {quadlet.name}"
        yield Finding(quadlet.header, message, "use a newer Podman, or write a unit that runs podman")
    yield from _absent(site, quadlet)
    yield from _service_settings(quadlet)
    yield from _left_to_the_pod(quadlet)
    for first, second in _EXCLUSIVE:
        if (one := quadlet.value(first)) and (other := quadlet.value(second)) and one.known and other.known:
            message = f"{first}= and {second}= exclude each other, {refused(quadlet)}"
            yield Finding(other, message, "remove one", related=[(one, "the other")])
    # An instance's drop-in may supply what its template lacks.
    if _shows_all(quadlet) and not quadlet.id.is_template:
        drop_in = f"{quadlet.folder}/{quadlet.name}.d/x.conf"
        doubt = site.doubt("files", drop_in, "write a drop-in that has it") if quadlet.file else None
        for at, lacking in _lacking(quadlet):
            yield Finding(at, f"{lacking}, {refused(quadlet)}", "add it", doubt=doubt)


def _shows_all(quadlet: Quadlet) -> bool:
    """No key is lost to a mistake that has a finding of its own."""
    is_lost = (swallowed_by(quadlet, setting) or is_misplaced(quadlet, setting) for setting in quadlet.all_settings)
    return quadlet.understood and not any(is_lost)


def _lacking(quadlet: Quadlet) -> Iterator[tuple[Text, str]]:
    needs = quadlet.kind.needs
    if needs and not any(map(quadlet.settings, needs)):
        yield quadlet.header, f"there is no {needs[0]}= in [{quadlet.kind.section}]"
    driver = quadlet.value("Driver")
    if quadlet.id.type == "volume" and driver and driver.raw == "image":
        if not quadlet.settings("Image"):
            yield driver, "Driver=image needs Image="
        return
    for key, needed in _NEEDED_BY.get(quadlet.id.type, {}).items():
        given, supplied = quadlet.settings(key), quadlet.settings(needed)
        if given and (not supplied or (needed == "Subnet" and len(given) > len(supplied))):
            yield given[-1].key, f"this {key}= has no {needed}= to go with it"
    if quadlet.id.type == "build" and not (
        quadlet.value("SetWorkingDirectory") or quadlet.in_service("WorkingDirectory")
    ):
        file = quadlet.value("File")
        if file is None:
            yield quadlet.header, "there is neither File= nor SetWorkingDirectory="
        elif file.known and not re.match(r"[/%]|http|git://", file.raw) and "github.com/" not in file.raw:
            yield file, "a relative File= needs SetWorkingDirectory="


def _service_settings(quadlet: Quadlet) -> Iterator[Finding]:
    """A value that systemd does not know either is reported as that."""
    if quadlet.id.type not in ("container", "kube"):
        return
    for key, taken in _OF_A_CONTAINER.items():
        value = quadlet.in_service(key)
        if value and value.raw not in taken and value.raw in directives("service", "Service")[key].words.split():
            help = f"remove it, or write {' or '.join(taken)}"
            yield Finding(value, f"a container's service cannot have {key}={value}, {refused(quadlet)}", help)


def _left_to_the_pod(quadlet: Quadlet) -> Iterator[Finding]:
    """podman refuses these in a container that shares its pod's network."""
    pod = quadlet.value("Pod")
    has_own_network = quadlet.settings("Network") or any("--net" in word.raw for word in quadlet.words("PodmanArgs"))
    if pod is None or pod.known is None or has_own_network or not quadlet.understood:
        return
    doubt = Doubt("the pod may be made without a network to share", Severity.WARNING)
    for setting in (*quadlet.settings("PublishPort")[:1], *quadlet.settings("AddHost")[:1]):
        message = f"podman refuses {setting.key}= in a container that shares the network of {pod}"
        yield Finding(setting.key, message, f"move it to {pod}", related=[(pod, "its pod")], doubt=doubt)


def _absent(site: Site, quadlet: Quadlet) -> Iterator[Finding]:
    pod = quadlet.value("Pod")
    if pod and pod.known and not pod.raw.endswith(".pod") and not re.search(r"\s", pod.raw):
        fix = Fix.wrap(pod, after=".pod", safe=False)
        message = f"Pod= takes the name of a .pod file, {refused(quadlet)}"
        yield Finding(pod, message, f"write {pod}.pod", fix=fix, doubt=site.filled_in(pod))
    for name, _ in (*quadlet.uses, *quadlet.dependencies):
        if name.known and not site.quadlets.beside(quadlet, name.raw):
            yield from _not_written(site, quadlet, name) if quadlet.file else _not_in_folder(quadlet, name)


def _not_written(site: Site, quadlet: Quadlet, name: Text) -> Iterator[Finding]:
    others = [other for other in site.quadlets.names_beside(quadlet) if other != quadlet.name]
    if any("$" in other for other in others):  # a name that is not known
        return
    meant = suggestion(name.raw, others)
    doubt = site.doubt("files", f"{quadlet.folder}/{name}", "write it")
    if not meant:
        doubt = doubt or _may_come_from_elsewhere(site)
    fix = Fix.replace(name, meant, safe=False) if meant else None
    help = f"did you mean {meant}?" if meant else f"write {name} beside {quadlet.name}"
    yield Finding(name, f"nothing writes {name}, {refused(quadlet)}", help, fix=fix, doubt=doubt)


def _may_come_from_elsewhere(site: Site) -> Doubt:
    machine = site.machine
    is_for_ignition = any(file.writer is Writer.IGNITION for file in machine.files[:1])
    if is_for_ignition and not (machine.instance.evaluated or machine.keys):
        return Doubt("this config has no SSH key, so it may be a part that is merged with one that has it")
    return Doubt("the image may have it", Severity.WARNING)


def _not_in_folder(quadlet: Quadlet, name: Text) -> Iterator[Finding]:
    """A repository may keep the Quadlets of one machine in several folders, so only a near miss counts."""
    others = [other for other in quadlet.neighbours if other != quadlet.name][:_MOST_NEIGHBOURS]
    stem, _, kind = name.raw.rpartition(".")
    stems = [other.removesuffix(f".{kind}") for other in others if other.endswith(f".{kind}")]
    if name.raw not in quadlet.neighbours and (meant := near_miss(stem, stems)):
        message = f"there is no {name} in this folder, and without it Quadlet makes no {quadlet.service}"
        fix = Fix.replace(name, f"{meant}.{kind}", safe=False)
        doubt = Doubt("it may be installed from another folder", Severity.WARNING)
        yield Finding(name, message, f"did you mean {meant}.{kind}?", fix=fix, doubt=doubt)
