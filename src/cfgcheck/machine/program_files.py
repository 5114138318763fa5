"""The written files that a known program reads as its configuration, parsed as that program parses them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cfgcheck.documents.repairs import Parse, Parsed, parse_with_holes
from cfgcheck.documents.schema.go_yaml import as_compose_reads, as_kubernetes_reads
from cfgcheck.documents.schema.kubernetes import KUBEADM, KUBELET, cluster_api_settings, kubernetes_settings
from cfgcheck.documents.schema.programs import Reader, Settings
from cfgcheck.machine.command import Command, absolute
from cfgcheck.machine.compose.call import Call
from cfgcheck.machine.facts import File, location_of
from cfgcheck.schemas import json_schema
from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.nodes import Entry, Mapping, Node, entries_of, get
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text.mapped import ParseError, substitute
from cfgcheck.wrappers.cluster_api import ClusterApiInstance
from cfgcheck.wrappers.model import Instance

DOCKER = Reader("dockerd", "does not start", "dockerd does not start")
COMPOSE = Reader("Compose", "refuses the file", "Compose refuses the file", takes_null=False)
RANCHER = {
    "k3s": Reader("k3s", "ignores it", "k3s does not start"),
    "rke2": Reader("RKE2", "ignores it", "RKE2 does not start"),
}
_DOCKER_PATH = r"/etc/docker/daemon\.json|/var/snap/docker/current/config/daemon\.json|.*/\.config/docker/daemon\.json"
_COMPOSE_NAME = r"(?:docker-)?compose(?:\.override)?\.ya?ml"
_RANCHER_PATH = r"/etc/rancher/(k3s|rke2)/config\.yaml(?:\.d/[^/]+\.ya?ml)?"
_REWRITERS = frozenset(["envsubst", "sed", "awk", "jq", "yq", "perl", "gomplate", "j2"])


class ProgramFile(NamedTuple):
    """One document; a file may hold several."""

    settings: Settings
    file: File | None
    """None for Cluster API's object, and for an EKS node's user-data."""


def find_program_files(
    instance: Instance, files: Collection[File], commands: Sequence[Command], calls: Sequence[Call]
) -> Iterator[ProgramFile]:
    """`files` are the last writes. One that is gone by the end of the boot was moved, or read before that."""
    if isinstance(instance, ClusterApiInstance):
        yield ProgramFile(cluster_api_settings(instance.spec, instance.api_version), None)
    for_compose = {named.location for call in calls for named in call.files}
    found = [
        (settings, file)
        for file in files
        if file.content and not file.edited
        for settings in _settings_in(file, for_compose)
    ]
    if not found:
        return
    rewritten, copied = _rewritten(commands), _copied(commands)
    # podman-compose holds a file to no schema.
    by_podman = any("podman" in command.argv[0].raw for command in commands if command.argv)
    for settings, file in found:
        # What is known by its content is known again in its copy, which may be filled in first.
        is_original = settings.reader in (KUBEADM, KUBELET) and file.location in copied
        may_be_template = is_original or not rewritten.isdisjoint([file.location, file.name])
        if not (may_be_template or (settings.reader is COMPOSE and by_podman)):
            yield ProgramFile(settings, file)


def _copied(commands: Sequence[Command]) -> set[str]:
    copies = (command for command in commands if command.program in ("cp", "mv", "install"))
    return {location_of(absolute(path, copy.context)) for copy in copies for path in copy.operands[:-1]}


def _rewritten(commands: Sequence[Command]) -> set[str]:
    """The files that a command makes others of: each by its path, or by its name where the folder is not known."""
    rewriters = [command for command in commands if command.program in _REWRITERS]
    sources = [*rewriters, *(command.piped_from for command in rewriters if command.piped_from)]
    paths = (word for source in sources for word in (*source.arguments, source.input) if word)
    return {location_of(path) if path.known and path.raw[0] == "/" else path.raw.rpartition("/")[2] for path in paths}


def _settings_in(file: File, for_compose: Collection[str]) -> Iterator[Settings]:
    if re.fullmatch(_DOCKER_PATH, file.location):
        roots, is_open, _ = _parsed(file, lambda text: [parse_json(text)])
        yield from (Settings(DOCKER, json_schema("docker-daemon"), root, is_open) for root in roots)
    elif file.location in for_compose or re.fullmatch(_COMPOSE_NAME, file.name):
        roots, is_open, _ = _parsed(file, parse_yaml)
        for root in filter(_has_compose_sections, roots):
            yield Settings(COMPOSE, json_schema("compose"), as_compose_reads(root), is_open)
    elif path := re.fullmatch(_RANCHER_PATH, file.location):
        roots, is_open, _ = _parsed(file, parse_yaml)
        for root in roots[:1]:
            yield Settings(RANCHER[path[1]], json_schema(path[1]), _without_plus(as_kubernetes_reads(root)), is_open)
    elif file.content and re.search(r"kube(?:adm|let\.config)\.k8s\.io/", file.content.raw):
        roots, is_open, _ = _parsed(file, parse_yaml)
        yield from filter(None, (kubernetes_settings(root, is_open=is_open) for root in roots))


def _parsed(file: File, parse: Parse) -> Parsed:
    """Nothing where it does not parse, which the rule on the syntax of files reports."""
    if file.content is None or re.search(r"\{%|%\{|<%", file.content.raw):
        return Parsed([], open=True)
    content = file.content.within(file.location)
    with_holes = substitute(content, r"\{\{[^{}\n]*\}\}", lambda match: content.group(match).unknown())
    try:
        parsed = parse_with_holes(with_holes, parse)
    except ParseError:
        return Parsed([], open=True)
    return parsed._replace(open=parsed.open or file.append)


def _has_compose_sections(root: Node) -> bool:
    """Compose's first format had the services at the top."""
    is_first_format = any(get(value, "image") or get(value, "build") for _, value in entries_of(root))
    return get(root, "services") is not None or get(root, "version") is not None or not is_first_format


def _without_plus(root: Node) -> Node:
    """`key+` adds to what earlier files give for `key`. It is still to be seen in the key's `written`."""
    if not isinstance(root, Mapping):
        return root
    entries = (Entry(key._replace(text=key.text.partition("+")[0]), value) for key, value in root.entries)
    return Mapping.of(tuple(entries), root.written)
