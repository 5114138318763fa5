"""User-data in a place that no table knows, which is told by the name that it is given and by how it begins."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cfgcheck.documents.detect import for_eks
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.encodings import decoded
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.user_data import is_network_config, is_user_data
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.model import Role

# A header, or a call that reads a file or renders a template. Searching for the `(` first is several times faster.
_SIGN_OF_USER_DATA = re.compile(
    r"#cloud-config|node\.eks\.aws|\[settings\.|EC2NodeClass"
    r"|\((?:(?<=\bfile\()|(?<=\bfilebase64\()|(?<=templatefile\()|(?<=templatestring\())"
)
_NAME = r"(?i)(?:(?:user|custom|vendor|network)[-_]?data(?:_base64)?|cloud[-_]?(?:init|config)|startup-script)"
_CLOUD_CONFIG_WITH_CONTENT = r"\s*(?:## template: jinja\s+)?#cloud-config\b.*+\s++\S"


@lru_cache(maxsize=4096)
def names_user_data(name: str) -> bool:
    return re.search(rf"{_NAME}$", name) is not None


def may_be_user_data(source: Text, name: str, value: n.Expression) -> bool:
    """By its text alone, which spares evaluating all the others."""
    return bool(_SIGN_OF_USER_DATA.search(source.raw, value.start, value.end)) or names_user_data(name)


def has_key_for_user_data(source: Text, value: n.Expression) -> bool:
    """By its text alone, whether a map in it has such a name among its keys."""
    return re.compile(rf'{_NAME}"? *+[=:]').search(source.raw, value.start, value.end) is not None


class LooseString(NamedTuple):
    text: Text
    """Decoded."""
    gzipped: bool
    name: str
    """What it is passed under."""

    @property
    def is_named(self) -> bool:
        """As user-data. Without such a name, a script is none."""
        return names_user_data(self.name)

    def role(self) -> Role | None:
        """None for what is no boot configuration."""
        text = self.text
        if self.name.endswith("startup-script"):
            return Role.STARTUP_SCRIPT if text.raw.startswith("#!") else None
        if self.is_named and is_network_config(text):
            return Role.NETWORK_CONFIG
        is_known = is_user_data(text) if self.is_named else re.match(_CLOUD_CONFIG_WITH_CONTENT, text.raw)
        return Role.USER_DATA if is_known or for_eks(text.raw, delivered=False) else None


def strings_in(evaluation: Evaluation, value: Value, name: str, *, by_keys: bool) -> Iterator[LooseString]:
    """But for those in blocks and resources. With `by_keys`, the keys of the maps in the value count as names too."""
    pending = [(name, value)]
    while pending:
        name, value = pending.pop()
        evaluation.budget.spend(value.text)
        if value.kind is Kind.STRING:
            text, gzipped = decoded(value.text) or (value.text, False)
            yield LooseString(text, gzipped, name)
        elif value.lazy is None:
            inner = [(name, item) for item in value.elements()]
            for key, item in value.pairs():
                inner.append((key.text.raw if by_keys and names_user_data(key.text.raw) else name, item))
            pending += reversed(inner)
