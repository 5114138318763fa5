"""Formats that hold boot configuration and that cfgcheck does not read. They are listed as unchecked."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from cfgcheck.wrappers.format import Candidate


class _Format(NamedTuple):
    name: str
    endings: tuple[str, ...]
    sign: str
    """Matches the line on which its boot configuration begins."""


_FORMATS = (
    _Format("Terragrunt's stack", ("terragrunt.stack.hcl",), r"\w*(?:user_?data|custom_data)\w* *="),
    _Format("Terragrunt's JSON", ("terragrunt.hcl.json",), r'"\w*(?:user_?data|custom_data)\w*" *:'),
)
UNREAD_ENDINGS = tuple(ending for format in _FORMATS for ending in format.endings)


class _ByContent(NamedTuple):
    name: str
    words: tuple[str, ...]
    """Each of its files holds one of these, so most files need not be decoded."""
    sign: str
    """Matches where its configuration begins."""
    confirmation: str = ""


_ANSWER_FILES = (
    _ByContent(
        "kickstart",
        ("rootpw", "%packages", "autopart"),
        r"(?m)^(?:rootpw|autopart|clearpart|bootloader|zerombr|%packages)(?:[ \t]++[^\s=:]|[ \t\r]*+$)",
        r"(?m)^(?:%end|%packages|timezone|lang|keyboard|reboot)\b(?![ \t]*+[=:])",
    ),
    _ByContent(
        "preseed", ("d-i",), r"(?m)^d-i[ \t]++[\w.-]++/\S++[ \t]++(?:string|boolean|select|multiselect|password)"
    ),
    _ByContent("AutoYaST", ("yast2ns",), r"<profile\b[^<>]{0,300}?/yast2ns"),
    _ByContent("Windows answer", ("com:unattend",), r"<unattend\b[^<>]{0,300}?com:unattend"),
)
_LEGACY_PACKER = _ByContent(
    "legacy Packer JSON",
    ('"builders"',),
    r'"builders"\s*+:\s*+\[',
    r'"(?:provisioners|boot_command|user_data|user_data_file|custom_data_file|http_directory|cd_files|floppy_files)"',
)
_WORDS = tuple(word.encode() for format in (*_ANSWER_FILES, _LEGACY_PACKER) for word in format.words)
_XML_NAMES = r"(?i)unattend|autoinst|autoyast"


def may_be_unread(name: str) -> bool:
    """By its name alone, for a file that would otherwise be skipped unopened."""
    return name.endswith(UNREAD_ENDINGS) or (".xml" in name.lower() and re.search(_XML_NAMES, name) is not None)


def answer_file(text: str) -> tuple[int, str] | None:
    """The offset and the reason for the entry of an installer's answers. A script may write some, and is none."""
    return None if text.startswith("#!") else _first_sign(text, _ANSWER_FILES)


def _first_sign(text: str, formats: Iterable[_ByContent]) -> tuple[int, str] | None:
    for format in formats:
        sign = re.search(format.sign, text) if any(word in text for word in format.words) else None
        if sign and re.search(format.confirmation, text):
            return sign.start(), f"cfgcheck does not read {format.name} files"
    return None


def is_in_unread_format(file: Candidate) -> bool:
    return file.name.endswith(UNREAD_ENDINGS)


def unread_entry(file: Candidate) -> tuple[int, str] | None:
    """The line and the reason for the entry in `unchecked` of a file that no format recognises."""
    found = _by_name(file) or _by_content(file)
    return found and (file.text.count("\n", 0, found[0]) + 1, found[1])


def _by_name(file: Candidate) -> tuple[int, str] | None:
    for format in _FORMATS:
        if file.name.endswith(format.endings) and (sign := re.search(rf"(?m)^[ \t]*+(?:{format.sign})", file.text)):
            return sign.start(), f"cfgcheck does not read {format.name} files"
    return None


def _by_content(file: Candidate) -> tuple[int, str] | None:
    if file.suffix in ("yaml", "yml", "sh") or not (file.suffix == "xml" or any(word in file.data for word in _WORDS)):
        return None
    return _first_sign(file.text, [_LEGACY_PACKER]) if file.suffix == "json" else answer_file(file.text)
