"""What keeps an EKS node from joining its cluster, beyond what a schema can say."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cfgcheck.core.finding import Doubt, Finding, Fix, Severity
from cfgcheck.core.suggest import closest
from cfgcheck.documents.files.data import toml
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.documents.model import Document
from cfgcheck.documents.schema.programs import meant_name
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.eks.settings import kubelet_arguments
from cfgcheck.machine.flags import parse_flags
from cfgcheck.schemas.kubelet_flags import kubelet_flags
from cfgcheck.syntax.nodes import Node, entries_of, get, text_of, texts_of, value_of
from cfgcheck.text.mapped import HOLE, Text

_OF_NODEADM = ("name", "apiServerEndpoint", "certificateAuthority", "cidr")
_OF_BOTTLEROCKET = ("cluster-name", "api-server", "cluster-certificate")
_LABEL_VALUE = r"(?:[A-Za-z0-9](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9])?)?"
# An id, or one that is looked up. A family such as `al2023` leaves the choice to EKS.
_OWN_IMAGE = r"ami-|/aws/service/|amazon-eks-|bottlerocket-aws|\bdata\.aws_"
_MOST_FLAGS = 200
_STOPS = "so the kubelet does not start"


def unknown_flags(documents: Sequence[Document]) -> Iterator[Finding]:
    """Only where we can say what was meant, since the node's release may have flags that we lack."""
    known = kubelet_flags().flags
    for word in [word for document in documents for word in kubelet_arguments(document)][:_MOST_FLAGS]:
        match = re.match(r"--([A-Za-z][\w-]*+)(?:=|$)", word.raw)
        name = match[1].replace("_", "-") if match else ""
        if match and name not in known and (meant := meant_name(name, known, {})):
            at = word.group(match, 1)
            message = f"the kubelet has no option --{at}, and does not start"
            yield Finding(at, message, f"did you mean --{meant}?", fix=Fix.replace(at, meant, safe=False))


def refused_values(documents: Sequence[Document]) -> Iterator[Finding]:
    for document in documents:
        if document.kind is DocumentKind.BOTTLEROCKET:
            yield from _labels_and_taints(get(document.root, "settings", "kubernetes"))
            continue
        yield from _in_flags(kubelet_arguments(document))
        if config := text_of(document.root, "spec", "containerd", "config"):
            for error in toml(config):
                yield error._replace(message=f"nodeadm fails on containerd's configuration ({error.message})")


def _labels_and_taints(kubernetes: Node | None) -> Iterator[Finding]:
    """Bottlerocket hands both to the kubelet as flags."""
    for name, _ in entries_of(kubernetes, "node-labels"):
        yield from _label_name(name.text)
    for _, taints in entries_of(kubernetes, "node-taints"):
        for taint in texts_of(taints):
            if effect := taint.partition(":")[1]:
                yield from _taint_effect(effect)


def _in_flags(words: list[Text]) -> Iterator[Finding]:
    for before, word in zip([None, *words], words, strict=False):
        takes_it = before is not None and (before.known is None or re.fullmatch(r"-[\w-]+", before.raw))
        if not takes_it and re.match(r"\w", word.raw):
            yield Finding(word, f"`{word}` is no flag, {_STOPS}", "write --NAME=VALUE, with no space in it")
            return
    for flag in parse_flags("kubelet", words)[0]:
        items = flag.value.split(",") if flag.value and not re.search(r"\$|\{\{", flag.value.raw) else []
        for item in filter(None, items):
            if flag.name == "node-labels":
                yield from _label(item)
            elif flag.name == "register-with-taints":
                yield from _taint(item)


def _label(label: Text) -> Iterator[Finding]:
    name, value = label.partition("=")
    yield from _label_name(name)
    if value and value.known and not re.fullmatch(_LABEL_VALUE, value.raw):
        help = "write up to 63 letters, digits, `-`, `_` and `.`"
        yield Finding(value, f"`{value}` is not a label's value, {_STOPS}", help)


def _label_name(name: Text) -> Iterator[Finding]:
    table = kubelet_flags()
    namespace, slash, rest = f".{name.raw}".partition("/")
    is_reserved = slash and namespace.endswith((".kubernetes.io", ".k8s.io"))
    is_allowed = name.raw in table.labels or namespace.endswith(tuple(f".{each}" for each in table.label_prefixes))
    if is_reserved and not is_allowed and HOLE not in namespace and (HOLE not in rest or "node-role" in namespace):
        help = "use a prefix of your own, or node.kubernetes.io/"
        yield Finding(name, f"a node may not give itself the label {name}, {_STOPS}", help)


def _taint(taint: Text) -> Iterator[Finding]:
    name, effect = taint.partition(":")
    if effect is not None:
        yield from _taint_effect(effect)
    elif taint.known and "=" in name.raw:
        yield Finding(taint, f"this taint has no effect, {_STOPS}", f"write {taint}:NoSchedule")


def _taint_effect(effect: Text) -> Iterator[Finding]:
    effects = kubelet_flags().taint_effects
    if effect.known is not None and effect.raw not in effects:
        meant = closest(effect.raw, effects)
        fix = Fix.replace(effect, meant, safe=False) if meant else None
        yield Finding(effect, f"`{effect}` is not a taint's effect, {_STOPS}", f"write {', '.join(effects)}", fix=fix)


def missing_cluster(machine: BootedMachine, documents: Sequence[Document]) -> Iterator[Finding]:
    """EKS, Karpenter and eksctl add the cluster's settings. Nothing does for a machine that names its own image."""
    instance, image = machine.instance, machine.instance.image
    if not (instance.evaluated and instance.primary and re.search(_OWN_IMAGE, str(image))):
        return
    if any(each.open or each.root is None for each in documents):
        return
    if any(each.kind in (DocumentKind.OPAQUE, DocumentKind.UNKNOWN) for each in machine.documents):
        return
    if any("nodeadm" in each.text.raw for each in machine.documents if each.kind is DocumentKind.SCRIPT):
        return
    first = documents[0]
    needed: tuple[str, ...]
    if first.kind is DocumentKind.NODE_CONFIG:
        tables = [get(each.root, "spec", "cluster") for each in documents]
        needed, where = _OF_NODEADM, "`spec.cluster`"
    elif _joins_by_itself(first.root):
        tables = [get(first.root, "settings", "kubernetes")]
        needed, where = _OF_BOTTLEROCKET, "[settings.kubernetes]"
    else:
        return
    given = [key.text for table in tables for key, _ in entries_of(table)]
    names = {key.raw for key in given}
    # A key that is misspelt has a finding of its own.
    lacking = [key for key in needed if key not in names and not _has_near_miss(key, given)]
    if lacking:
        doubt = Doubt("the image, or whatever launches it, may add them", Severity.WARNING)
        at = given[0] if given else first.text.strip().partition("\n")[0]
        keys = ", ".join(f"`{key}`" for key in lacking)
        message = f"{where} has no {keys}, so the node cannot join its cluster"
        yield Finding(at, message, f"add {keys}: EKS does so only where it chooses the image", doubt=doubt)


def _joins_by_itself(root: Node | None) -> bool:
    settings = get(root, "settings")
    has_helpers = get(settings, "bootstrap-containers") or get(settings, "bootstrap-commands")
    return (
        bool(get(settings, "kubernetes"))
        and not has_helpers
        and not value_of(settings, "kubernetes", "standalone-mode")
    )


def _has_near_miss(key: str, given: Sequence[Text]) -> bool:
    return any(other.known is None or closest(other.raw, [key]) for other in given[:_MOST_FLAGS])
