"""The commands that k3s's installer, k3s, RKE2, kubeadm and nodeadm start, with the flags that they are given."""

from __future__ import annotations

from collections.abc import Sequence

from cfgcheck.documents.detect import for_eks
from cfgcheck.documents.kind import FOR_EKS, DocumentKind
from cfgcheck.documents.model import Document
from cfgcheck.machine.cluster.extra_arguments import Handed, Managed, from_kubeadm, from_rancher
from cfgcheck.machine.cluster.installers import Installer, find_installers
from cfgcheck.machine.command import Command, Context
from cfgcheck.machine.facts import File, Stage
from cfgcheck.machine.program_files import RANCHER, ProgramFile
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unseen import Unseen, powers_of
from cfgcheck.text.mapped import Text, join
from cfgcheck.wrappers.cluster_api import ClusterApiInstance
from cfgcheck.wrappers.model import Instance

_MOST_RUNS = 20


def run_cluster(boot: Boot, instance: Instance, files: Sequence[ProgramFile]) -> tuple[Installer, ...]:
    """Returns the runs of installers."""
    installers = find_installers(boot.commands, boot.disk.files())
    handed = list(from_kubeadm(files, instance.version if isinstance(instance, ClusterApiInstance) else None))
    for product in RANCHER:
        own = [installer for installer in installers if installer.product == product and not installer.misread]
        runs = [(command, _version_of(own)) for command in boot.commands if _is_node(command, product)]
        if product == "k3s":
            runs += [(_start_service(boot, installer), installer.version) for installer in own]
        for command, version in runs[:_MOST_RUNS]:
            handed += from_rancher(product, files, command, version)
        if not runs:
            handed += from_rancher(product, files, None, _version_of(own))
    for each in handed:
        if each.flags:
            _start_handed(boot, each)
    return tuple(installers)


def run_eks(boot: Boot, instance: Instance, documents: Sequence[Document]) -> tuple[ProgramFile, ...]:
    """Returns the settings of nodeadm, its kubelet or Bottlerocket."""
    own = [document for document in documents if document.kind in FOR_EKS]
    written = [file for file in boot.disk.files() if _is_for_nodeadm(file) and not (file.edited or file.append)]
    if not (own or written):
        return ()
    from cfgcheck.machine.eks.settings import handed_to_kubelet, settings_in, written_settings

    for document in own:
        if document.kind is DocumentKind.NODE_CONFIG:
            boot.unseen.append(Unseen(document.text, "nodeadm", powers_of("nodeadm")))
        if (handed := handed_to_kubelet(document)).flags:
            _start_handed(boot, handed)
    delivered = [ProgramFile(settings, None) for document in own for settings in settings_in(document, instance)]
    return (*delivered, *(ProgramFile(settings, file) for file in written for settings in written_settings(file)))


def _is_for_nodeadm(file: File) -> bool:
    """`nodeadm init --config-source` takes a file from anywhere."""
    if file.location.startswith("/etc/eks/nodeadm.d/"):
        return True
    content = file.content.raw if file.content else ""
    return "node.eks.aws" in content and for_eks(content, delivered=False) is DocumentKind.NODE_CONFIG


def _is_node(command: Command, product: str) -> bool:
    is_here = not (command.context.container or command.context.remote)
    return command.program == product and is_here and command.verb in ("server", "agent")


def _version_of(installers: Sequence[Installer]) -> Text | None:
    return installers[0].version if len({str(installer.version) for installer in installers}) == 1 else None


def _start_service(boot: Boot, installer: Installer) -> Command:
    at = installer.command.argv[0]
    image = at.becomes("k3s:") + installer.version if installer.version else at.becomes("k3s")
    argv = [at.becomes("k3s"), *installer.service_arguments]
    return _start(boot, argv, image, conditional=installer.command.context.conditional)


def _start_handed(boot: Boot, handed: Handed) -> None:
    at = handed.flags[0][:0]
    image = at
    if handed.program == "etcd":  # it has releases of its own
        image = at.becomes("etcd")
    elif handed.version:
        image = handed.version[:0].becomes(f"{handed.program}:") + handed.version
    argv = [handed.flags[0].becomes(handed.program), *handed.flags, handed.flags[-1].unknown("…")]
    _start(boot, argv, image, conditional=handed.conditional)


def _start(boot: Boot, argv: Sequence[Text], image: Text, *, conditional: bool) -> Command:
    container = Managed(image, at=argv[0], name=None, environment={}, host_network=True)
    context = Context(Stage.UNITS, container=container, conditional=conditional, unseen_environment=True)
    command = Command(tuple(argv), argv[0].raw, join(" ", argv), boot.now(Stage.UNITS), context, {})
    boot.commands.append(command)
    return command
