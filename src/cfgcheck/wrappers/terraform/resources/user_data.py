"""What a machine receives from the attributes that carry user-data, and the faults of their encoding."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Doubt, Finding, Fix
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.text.encoding import Unwrapped, decode_base64
from cfgcheck.text.locate import route_of
from cfgcheck.text.mapped import HOLE, Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.checks import interpolation as seams
from cfgcheck.wrappers.hcl.evaluation import World
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.model import Payload, Role, RunScript
from cfgcheck.wrappers.terraform.eval.data_sources import Transpiled
from cfgcheck.wrappers.terraform.eval.objects import Body
from cfgcheck.wrappers.terraform.resources.providers import AttributeRow, MachineRow, section

_LOOKS_LIKE_USER_DATA = (
    r"(?i)\s*(?:#cloud-|#!|## template: jinja|#include|content-type: multipart|mime-version:|\{\s*\"ignition\")"
)
_MOST_ENCODINGS = 3
"""Further layers are undone with the payload."""


def is_user_data(text: Text) -> bool:
    return bool(transpiled_from(text)) or re.match(_LOOKS_LIKE_USER_DATA, text.raw) is not None


def transpiled_from(text: Text) -> tuple[Text, ...]:
    atom = text.atom_at(0)[0] if text.raw == HOLE else None
    return atom.sources if isinstance(atom, Transpiled) else ()


def decoded(text: Text) -> Unwrapped | None:
    """The text under one layer of base64. A word that merely is valid base64 does not count."""
    inner = decode_base64(text) if re.fullmatch(rf"[\w+/=\s]*+|\s*+{HOLE}\s*", text.raw) else None
    return inner if inner and "\ufffd" not in inner.text.raw[:200] else None


def as_payloads(
    world: World, text: Text, role: Role = Role.USER_DATA, gzipped: bool = False, delivered: bool = True
) -> list[Payload]:
    if sources := transpiled_from(text):
        return [Payload(source, Role.BUTANE) for source in sources]
    if delivered and (finding := seams.unrendered(text)):
        world.report(ReaderRule.TEMPLATE_NOT_RENDERED, finding)
    return [Payload(text, role, gzipped)]


def _written(owner: Value, path: str, value: Value) -> tuple[Text, bool]:
    """Where the attribute at a path is given its value, and whether that is a whole expression."""
    outer, _, name = path.rpartition("/")
    parent = v.first(owner, outer)
    if parent and isinstance(parent.lazy, Body) and (expression := parent.lazy.written(name)) is not None:
        return expression[
            : expression.raw.find("\n")
        ] if "\n" in expression.raw else expression, "\n" not in expression.raw
    return (parent.entries[name][0] if parent and name in parent.entries else value.text[:1]), False


def read_payloads(world: World, owner: Value, row: MachineRow) -> Iterator[Payload]:
    for path, attribute in row["user_data"].items():
        value = v.first(owner, path)
        if value is None or value.kind not in (Kind.STRING, *v.OPAQUE) or (value.is_blank and value.symbol is None):
            continue
        name, role = path.rpartition("/")[2], Role(attribute.get("role", "user-data"))
        text = world.unknown(value.text, value.symbol).text if value.is_blank else value.text
        layers = [Unwrapped(text, False)]
        while len(layers) <= _MOST_ENCODINGS and (inner := decoded(layers[-1].text)):
            layers.append(inner)
        plain = layers[-1].text
        if attribute.get("shared") and not is_user_data(plain):
            continue
        at, whole = _written(owner, path, value)
        if "unless" in attribute and (ignored := _ignored_beside(owner, attribute["unless"], name, at)):
            world.report(ReaderRule.MISPLACED_USER_DATA, ignored)
            if ignored.doubt is None:
                continue
        if finding := _misencoded(owner, row, attribute, name, layers):
            fix = (
                Fix.wrap(at, "base64encode(", ")")
                if whole and len(layers) == 1 and "declared" not in attribute
                else None
            )
            world.report(ReaderRule.WRONG_USER_DATA_ENCODING, Finding(at, *finding, fix=fix))
        if role is Role.STARTUP_SCRIPT and re.match(r"\s*(?:#cloud-config|Content-Type: multipart)", plain.raw):
            message = (
                f"{name} is run as a shell script, so this cloud-config fails line by line and cloud-init never sees it"
            )
            world.report(ReaderRule.MISPLACED_USER_DATA, Finding(at, message, "pass it as the metadata key user-data"))
            role = Role.USER_DATA
        elif role is Role.USER_DATA and (named := _file_name(plain)):
            world.report(
                ReaderRule.MISPLACED_USER_DATA, Finding(at, named, "read the file with file() or templatefile()")
            )
            continue
        payloads = as_payloads(world, plain.within(name), role, any(layer.gzipped for layer in layers))
        # An attribute that takes base64 has one layer undone before the limit applies; any other is sent as it is.
        undone = 1 if attribute["encoding"] in ("base64", "either") else 0
        yield from (each._replace(encodings=max(len(layers) - 1 - undone, 0)) for each in payloads)
    yield from _unread(world, owner, row)


def fetched_scripts(world: World, owner: Value, row: MachineRow) -> Iterator[RunScript]:
    for path in row.get("fetched", ()):
        outer, _, name = path.rpartition("/")
        parent = v.first(owner, outer)
        address = parent.get(name) if parent else None
        if address and not address.is_blank:
            at, _ = _written(owner, path, address)
            world.unchecked(at, "this names a script that is fetched at boot")
            yield RunScript(at.unknown(f"${{the script at {name}}}"))


def _ignored_beside(owner: Value, path: str, name: str, at: Text) -> Finding | None:
    """cloud-init asks Azure's metadata service for user-data only where it has found no custom data."""
    other = v.first(owner, path)
    if other is None or other.is_blank:
        return None
    inner = decoded(other.text)
    text = inner.text if inner else other.text
    doubt = None
    if not text.raw.strip(HOLE):
        doubt = Doubt(f"{path} is not known, and may be empty")
    elif "compute/userData" in text.raw:
        doubt = Doubt(f"{path} asks the metadata service for it")
    message = f"cloud-init reads {name} only where there is no {path}, so this is never applied"
    hint = f"make the two parts of one cloudinit_config, and pass that as {path}"
    related = ((_written(owner, path, other)[0], "this is read"),)
    return Finding(at, message, hint, related=related, doubt=doubt)


def _file_name(text: Text) -> str | None:
    if re.fullmatch(r"[\w./-]{1,200}\.(?:ya?ml|sh|tpl|tftpl|cfg|ign)", text.raw) and not route_of(text).default:
        return f"the machine gets the name {text} as its user-data, not what that file holds"
    return None


def _unread(world: World, owner: Value, row: MachineRow) -> Iterator[Payload]:
    for path, right in row.get("unread", {}).items():
        value, (outer, _, name) = v.first(owner, path), path.rpartition("/")
        if value is None or value.kind is not Kind.STRING or v.first(owner, f"{outer}/{right}"):
            continue
        plain = inner.text if (inner := decoded(value.text)) else value.text
        if plain.raw.lstrip().startswith("#!" if "script" in right else ("#cloud-config", "Content-Type:")):
            at, _ = _written(owner, path, value)
            message = f"nothing on the machine reads the metadata key {name}, so this is never applied"
            fix = Fix.replace(at, right) if at.raw == name else None
            world.report(ReaderRule.MISPLACED_USER_DATA, Finding(at, message, f"name the key {right}", fix=fix))
            yield from as_payloads(world, plain.within(name))


def _misencoded(
    owner: Value, row: MachineRow, attribute: AttributeRow, name: str, layers: list[Unwrapped]
) -> tuple[str, str] | None:
    """What goes wrong, and what to do, when a value is encoded more or less often than it will be decoded."""
    provider, encoding = section("providers")[row["provider"]], attribute["encoding"]
    plain, times = layers[-1].text, len(layers) - 1
    declaration = attribute.get("declared", "").rpartition("/")[2]
    if declaration:
        declared = v.first(owner, attribute["declared"])
        if declared and declared.is_vague:
            return None
        encoding = "base64" if declared and "64" in declared.text.raw else "plain"
    if times == 0:
        # Holes aside, text is certain not to be base64 once it has a character that base64 lacks.
        if (
            encoding == "base64"
            and re.search(rf"[^\w+/=\s{HOLE}]", plain.raw)
            and ("\n" in plain.raw or is_user_data(plain))
        ):
            reason = f"{declaration} says that {name} is base64" if declaration else f"{name} must be base64"
            return f"{reason}, and this is plain text, so it is refused", "wrap the value in base64encode()"
        return None
    undone = (encoding != "plain") + bool(provider.get("undoes_base64"))
    if times <= undone or transpiled_from(plain) or not is_user_data(plain):
        return None
    effect = "so the machine gets base64 text and ignores it"
    if declaration and encoding == "plain":
        return f"{name} is base64 and nothing says so, {effect}", f'set {declaration} = "base64"'
    how = "is sent as it is written" if encoding == "plain" else "is decoded only once"
    return (
        f"{name} {how}, {effect}",
        "remove one base64encode(), or set gzip and base64_encode to false in cloudinit_config",
    )
