"""What Docker, Compose, k3s, RKE2, kubeadm, the kubelet and EKS nodes make of the configuration that they are given."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

from cfgcheck.core.finding import Doubt, Finding, Severity, Unchecked
from cfgcheck.documents.kind import FOR_EKS
from cfgcheck.documents.model import Document
from cfgcheck.documents.schema.programs import Faults, faults_in
from cfgcheck.machine.analysis.installer_faults import InstallerFaults
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.cluster.rancher_flags import gone_flags, misnamed_parts, refused_flags
from cfgcheck.machine.command import Command
from cfgcheck.machine.compose.call import OVERRIDE_NAMES, below
from cfgcheck.machine.compose.consistency import inconsistencies
from cfgcheck.machine.compose.loopback import dialled_on_loopback
from cfgcheck.machine.compose.project import Project
from cfgcheck.machine.program_files import COMPOSE, RANCHER
from cfgcheck.machine.unseen import Change
from cfgcheck.syntax.nodes import Scalar, texts_of, walk
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text

# Kubernetes itself expands `$(NAME)` in a container's arguments, and such a name is in capitals.
_FOR_THE_SHELL = r"\$\{?([A-Za-z_]\w++)\}?|\$\([a-z][^()]*+\)"


class _Doubter(Protocol):
    def __call__(self, change: Change, name: str, outcome: str, *, before: Command | None = None) -> Doubt | None: ...


class ProgramSettings:
    def __init__(self, machine: BootedMachine, doubt: _Doubter, filled_in: Callable[[Text], Doubt | None]) -> None:
        self._machine = machine
        self._doubt = doubt
        self._filled_in = filled_in

    def unknown(self) -> Iterator[Finding]:
        """The keys that their program does not have."""
        for faults in self._faults:
            if isinstance(faults, Faults):
                yield from faults.keys

    def invalid(self) -> Iterator[Finding | Unchecked]:
        """The values that their program refuses or misreads."""
        for faults in self._faults:
            if isinstance(faults, Faults):
                yield from (finding._replace(doubt=self._filled_in(finding.at)) for finding in faults.values)
            else:
                yield faults
        yield from self._unexpanded()
        if self._for_eks:
            from cfgcheck.machine.eks.checks import missing_cluster, refused_values

            yield from (
                each._replace(doubt=each.doubt or self._filled_in(each.at)) for each in refused_values(self._for_eks)
            )
            yield from missing_cluster(self._machine, self._for_eks)
        for command in self._nodes:
            yield from misnamed_parts(command.program, _disabled_by(command))
        for settings, _ in self._machine._program_files:
            for product, reader in RANCHER.items():
                if settings.reader is reader:
                    yield from misnamed_parts(product, texts_of(settings.root, "disable"))

    def _unexpanded(self) -> Iterator[Finding]:
        """Only Compose fills variables in. A variable counts where a script sets it, so that a `$` may be a `$`."""
        for (settings, file), faults in zip(self._machine._program_files, self._faults, strict=True):
            if file is None or settings.reader is COMPOSE or not isinstance(faults, Faults):
                continue
            refused = {finding.at.raw for finding in faults.values}
            for text in (node.text for node in walk(settings.root) if isinstance(node, Scalar)):
                match = None if text.raw in refused else re.search(_FOR_THE_SHELL, text.raw)
                if match and (match[1] is None or match[1] in self._shell_variables):
                    message = f"no shell reads this text, so {settings.reader.name} gets `{match[0]}` as it stands"
                    help = "write the file from a script, with a here-document whose word has no quotes"
                    yield Finding(text.group(match), message, help, Severity.WARNING)

    @cached_property
    def _for_eks(self) -> list[Document]:
        return [document for document in self._machine.documents if document.kind in FOR_EKS]

    @cached_property
    def _shell_variables(self) -> set[str]:
        return {name for script in self._machine.scripts for name in script.variables.assigned}

    def in_compose_urls(self) -> Iterator[Finding]:
        """The services that look for another one on localhost."""
        for project in self._docker_projects:
            if project.whole:
                yield from dialled_on_loopback(project)

    def unknown_options(self) -> Iterator[Finding]:
        """The flags that k3s, RKE2 or nodeadm's kubelet does not have."""
        if self._for_eks:
            from cfgcheck.machine.eks.checks import unknown_flags

            yield from unknown_flags(self._for_eks)
        for command in self._nodes:
            yield from refused_flags(command)

    def removed_options(self) -> Iterator[Finding]:
        """The flags that k3s no longer has in the release that its installer takes."""
        for installer in self._machine._installers:
            if installer.version or self._installer_faults.sees_environment(installer):
                yield from gone_flags(installer)

    def in_installers(self) -> Iterator[Finding]:
        """What the installers of k3s and RKE2 do not get, or refuse."""
        for finding in self._installer_faults.find():
            yield finding._replace(doubt=self._filled_in(finding.at) if finding.severity is None else None)

    @cached_property
    def _installer_faults(self) -> InstallerFaults:
        return InstallerFaults(self._machine)

    @cached_property
    def _nodes(self) -> list[Command]:
        """The runs of k3s and RKE2 as a server or an agent."""
        commands = [
            command for command in self._machine.running(*RANCHER) if not (command.file and command.file.content)
        ]
        return [command for command in commands if command.verb in ("server", "agent") or command.verb[:1] == HOLE]

    def in_compose_projects(self) -> Iterator[Finding]:
        """What the services of a project disagree on."""
        for project in self._docker_projects:
            for finding in inconsistencies(project):
                yield finding._replace(doubt=self._filled_in(finding.at) or self._unseen_override(project))

    @property
    def _docker_projects(self) -> list[Project]:
        projects = self._machine._compose_projects
        return [project for project in projects if "podman" not in project.call.command.argv[0].raw]

    def _unseen_override(self, project: Project) -> Doubt | None:
        call = project.call
        if call.values("file") or len(call.files) > 1:
            return None
        location = below(call.folder, OVERRIDE_NAMES[0])
        doubt = self._doubt("files", location, "write an override file", before=call.command)
        return doubt and doubt._replace(at_most=Severity.WARNING)

    @cached_property
    def _faults(self) -> list[Faults | Unchecked]:
        all_faults: list[Faults | Unchecked] = []
        for settings, _ in self._machine._program_files:
            try:
                all_faults.append(faults_in(settings))
            except LimitExceeded as error:
                all_faults.append(Unchecked(error.at, error.message))
        return all_faults


def _disabled_by(command: Command) -> list[Text]:
    return [flag.value for flag in command.flags if flag.name == "disable" and flag.value]
