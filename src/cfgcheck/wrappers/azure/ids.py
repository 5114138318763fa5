"""The ids of resources, by which they refer to each other."""

from __future__ import annotations

from collections.abc import Sequence

from cfgcheck.text.mapped import Text, concat
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.functions.call import Call
from cfgcheck.wrappers.azure.values import Undecided


def id_of(group: Text, type: str, names: Sequence[Text]) -> Text:
    """`group` stands for the resource group's id. Raises Undecided where the names do not suit the type."""
    namespace, *kinds = type.strip("/").split("/")
    segments = [segment for name in names for segment in name.split("/")]
    if len(segments) != len(kinds):
        raise Undecided
    id = group + group.becomes(f"/providers/{namespace}")
    for kind, segment in zip(kinds, segments, strict=True):
        id = within(id, kind, segment)
    return id


def within(parent: Text, type: str, name: Text) -> Text:
    return concat((parent, name[:0].becomes(f"/{type.rpartition('/')[2]}/"), name))


def resource_id(call: Call, group: Text) -> v.Value:
    """A subscription and a resource group may come before the type."""
    texts = [call.text(index) for index in range(len(call.arguments))]
    start = next((index for index, text in enumerate(texts[:3]) if "/" in text.raw), None)
    if start is None:
        raise Undecided
    if start:
        group = v.unknown(call.at, tuple(map(v.identity, texts[:start]))).text
    return v.string(id_of(group, texts[start].raw, texts[start + 1 :]))


def key_of(id: Text) -> str:
    return v.comparable(id).lower().rstrip("/")


def without_group(key: str) -> str:
    return key.rpartition("/providers/")[2]


def parent_of(key: str) -> str:
    return key.rsplit("/", 2)[0]
