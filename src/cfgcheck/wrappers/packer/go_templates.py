"""Packer reads the strings of builders and provisioners once more, as Go templates."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

from cfgcheck.text.mapped import Text, substitute

_FUNCTIONS = "build|build_name|build_type|env|isotime|packer_version|pwd|strftime|template_dir|timestamp|user|uuid"
_ACTION = rf"""\{{\{{-? *+(?:\.(\w++) *+-?\}}\}}|(?:[.`"(]|(?:{_FUNCTIONS})\b)[^\n]{{0,200}}?\}}\}}(?!["`] *\}}\}}))"""


def filled(text: Text, fields: Mapping[str, Text] = MappingProxyType({})) -> Text:
    """With these fields, such as `{{ .Path }}`, filled in, and a hole for each other action."""
    if "{{" not in text.raw:
        return text
    return substitute(text, _ACTION, lambda action: fields.get(action[1]) or text.group(action).unknown())
