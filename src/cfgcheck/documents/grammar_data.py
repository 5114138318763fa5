"""JSON, YAML, TOML and netplan files. A hole may hold any syntax, so a file with one never fails to parse."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from cfgcheck.documents.model import Document, DocumentKind
from cfgcheck.syntax.nodes import Mapping, Node, get
from cfgcheck.text.finding import Finding, Severity
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text

_TEMPLATE = rf"{HOLE}|\{{\{{|\{{%|%\{{|<%"


def _failure(parse: Callable[[Text], object], content: Text) -> Iterator[Finding]:
    try:
        parse(content)
    except LimitExceeded:
        return
    except ParseError as error:
        if not re.search(_TEMPLATE, content.raw):
            yield Finding(error.at, error.message, error.help)


def json(content: Text) -> Iterator[Finding]:
    from cfgcheck.syntax.json import parse_json

    return _failure(parse_json, content)


def yaml(content: Text) -> Iterator[Finding]:
    from cfgcheck.syntax.yaml import parse_yaml

    return _failure(parse_yaml, content)


def toml(content: Text) -> Iterator[Finding]:
    return _failure(_parse_toml, content)


def _parse_toml(content: Text) -> None:
    import tomllib

    try:
        tomllib.loads(content.without_bom().raw)
    except RecursionError:
        raise LimitExceeded(content[:1], "nested too deeply") from None
    except ValueError as error:
        reason, _, where = str(error).partition(" (at ")
        place, lines = re.match(r"line (\d+)", where), content.lines()
        line = lines[min(int(place[1]), len(lines)) - 1 if place else -1]
        # TOML 1.1 lets an inline table span lines and end in a comma, and Python reads only 1.0.
        if not re.search(r"=\s*\{[^}]*$|,\s*\}", line.raw):
            raise ParseError(line.strip(), f"invalid TOML: {reason[:1].lower()}{reason[1:80]}") from None


def netplan(content: Text) -> Iterator[Finding]:
    from cfgcheck.syntax.yaml import parse_yaml

    try:
        root = next(iter(parse_yaml(content)), None)
    except ParseError:
        yield from yaml(content)
        return
    if isinstance(root, Mapping) and not re.search(rf"(?m)^[ \t]*+{HOLE}", content.raw):
        yield from _netplan_keys(content, root)


def _netplan_keys(content: Text, root: Mapping) -> Iterator[Finding]:
    for name, entry in root.by_key.items():
        if name != "network":
            yield Finding(entry.key.written, f"netplan knows only `network` at the top, not `{name}`", "indent it")
            return
    network: Node | None = get(root, "network")
    if isinstance(network, Mapping) and (config := network.by_key.get("config")):
        yield Finding(config.key.written, "`config` is cloud-init's key, and netplan has none", "write version 2")
        return
    document = Document(DocumentKind.NETWORK_CONFIG, content, content, root, evaluated=True)
    for misfit in document.misfits("unknown key"):
        help = misfit.advice or (f"did you mean `{misfit.meant}`?" if misfit.meant else "")
        # Without a near or a misplaced name, the key may be newer than our schema.
        yield Finding(
            misfit.at, f"`{misfit.at}` is not a key in {misfit.subject}", help, None if help else Severity.WARNING
        )
    for misfit in document.misfits("value"):
        if misfit.path[-2:-1] == ("addresses",):
            yield Finding(misfit.at, f"`{misfit.at}` has no prefix length", f"write {misfit.wanted}")
    for misfit in document.misfits("type"):
        # netplan reads each scalar by its text, so only the shape can be wrong.
        shapes = {"array", "object"}
        if misfit.node.written and (misfit.found in ("a list", "a mapping") or set(misfit.choices) <= shapes):
            yield Finding(misfit.at, f"{misfit.subject} takes {misfit.wanted} and holds {misfit.found}")
