"""Values that Quadlet misreads, or hands on to a podman that refuses them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import ip_interface
from itertools import pairwise
from typing import NamedTuple

from cfgcheck.core.finding import Finding, Fix, Severity
from cfgcheck.core.suggest import closest
from cfgcheck.documents.systemd.directives import Directive
from cfgcheck.documents.systemd.values import CAPABILITIES, FALSE
from cfgcheck.machine.analysis.quadlets.lines import swallowed_by
from cfgcheck.machine.analysis.quadlets.site import Site
from cfgcheck.machine.quadlet.model import Quadlet, unquoted
from cfgcheck.schemas.quadlet import quadlet as table
from cfgcheck.syntax.ini import Setting
from cfgcheck.text.mapped import HOLE, Text

_LISTS = ("AddCapability", "AddHost", "DropCapability", "Gateway", "Network", "PublishPort", "Subnet", "Volume")
_ADDRESS_FORMS = ("address", "subnet")
_PORTS = r"([0-9]{1,9})(?:-([0-9]{1,9}))?"
_PUBLISHED = rf"(?:(?:(\[[^]]*\]|[^:]+):)?(?:{_PORTS})?:)?{_PORTS}(?:/(?i:tcp|udp|sctp))?"
_HIGHEST_PORT = 65535
_VOLUME_NAME = r"[a-zA-Z0-9][a-zA-Z0-9_.@-]*"


class _Refused(NamedTuple):
    at: Text
    wanted: str
    words: tuple[str, ...] = ()
    effect: str = ""


def _in_force(quadlet: Quadlet) -> Iterator[Setting]:
    """Those that no other mistake has changed."""
    for key in dict.fromkeys(setting.key.raw for setting in quadlet.own_settings):
        for setting in quadlet.settings(key) if key in _LISTS else quadlet.settings(key)[-1:]:
            if not setting.comment and not swallowed_by(quadlet, setting):
                yield setting


def invalid_values(site: Site, quadlet: Quadlet) -> Iterator[Finding]:
    for setting in _in_force(quadlet):
        key, value = setting.key.raw, setting.value
        if key in table().booleans:
            yield from _boolean(site, key, unquoted(value))
        elif refused := next(_refused(site, quadlet, key, value), None):
            at, wanted, words, effect = refused
            meant = closest(at.raw, words)
            yield Finding(
                at,
                f"podman refuses `{at}` in {key}=, so {effect or f'{quadlet.service} fails to start'}",
                f"it takes {wanted}",
                Severity.WARNING if effect else None,
                fix=Fix.replace(at, meant, safe=False) if meant else None,
                doubt=None if meant else site.filled_in(at),
            )


def _boolean(site: Site, key: str, value: Text) -> Iterator[Finding]:
    words = ["true", "yes", "on", "1", *FALSE]
    if key == "Notify":
        words.append("healthy")
    if value and value.known and value.raw.lower() not in words:
        meant = closest(value.raw.strip("'"), words) if len(value) > 2 else None
        fix = Fix.replace(value, meant, safe=False) if meant else None
        help = "write true, false or healthy" if key == "Notify" else "write true or false"
        message = f"Quadlet takes {key}={value} for false"
        yield Finding(value, message, help, Severity.WARNING, fix=fix, doubt=site.filled_in(value))


def _is_literal(text: Text) -> bool:
    """systemd fills specifiers and variables in."""
    return bool(text) and re.search(f"[%${HOLE}]", text.raw) is None


def _refused(site: Site, quadlet: Quadlet, key: str, value: Text) -> Iterator[_Refused]:
    if key == "Volume":
        yield from _volume(value)
    elif not _is_literal(value):
        return
    elif key == "PublishPort":
        wanted = "[[ADDRESS:]PORT:]PORT[/PROTOCOL], with ports from 1 to 65535 and ranges of one length"
        yield from (_Refused(port, wanted) for port in value.split(",") if not _is_port(port.raw.strip('"')))
    elif key == "Network":
        yield from _network(site, quadlet, value.partition(":")[0])
    elif key in ("AddCapability", "DropCapability"):
        yield from _capabilities(value)
    elif key == "Image" and quadlet.id.type != "volume" and not quadlet.uses:
        yield from _image(unquoted(value))
    elif name := table().values.get(quadlet.kind.section, {}).get(key):
        form = table().forms[name]
        for part in value.split(",") if key in _LISTS else [unquoted(value)]:
            raw = part.raw.strip('"')
            if part and (not re.fullmatch(form.pattern, raw) or (name in _ADDRESS_FORMS and not _is_address(raw))):
                yield _Refused(part, form.wanted, form.words, form.effect)


def _is_port(raw: str) -> bool:
    parts = re.fullmatch(_PUBLISHED, raw)
    if parts is None:
        return False
    address, *numbers = parts.groups()
    if not all(0 < int(number) <= _HIGHEST_PORT for number in numbers if number):
        return False
    first, last, inner_first, inner_last = (int(number or 0) for number in numbers)
    if first and (last or first) - first != (inner_last or inner_first) - inner_first:
        return False
    return address is None or ("/" not in address and _is_address(address.strip("[]")))


def _is_address(raw: str) -> bool:
    """With or without a prefix length."""
    try:
        ip_interface(raw)
    except ValueError:
        return False
    return True


def _volume(value: Text) -> Iterator[_Refused]:
    """A hole or a variable may hold a colon too, and so move the parts."""
    parts = value.split(":")
    if re.search(f"[${HOLE}]", value.raw):
        return
    source, target, *options = parts if len(parts) > 1 else (None, parts[0])
    if len(options) > 1:
        yield _Refused(value, "SOURCE:PATH:OPTIONS, with commas between the options")
    elif source and _is_literal(source) and source.raw[0] not in "/." and not re.fullmatch(_VOLUME_NAME, source.raw):
        home = ", and %h for the home directory" if source.raw.startswith("~") else ", without quotes"
        yield _Refused(source, f"a volume's name, or a path that begins with / or ./{home}")
    elif target and _is_literal(target[:1]) and not target.raw.startswith("/"):
        yield _Refused(target, "an absolute path inside the container")
    known = table().volume_options
    for option in (option for listed in options[:1] for option in listed.split(",")):
        if _is_literal(option) and option.raw.partition("=")[0] not in known and "=" not in option.raw:
            yield _Refused(option, "options such as ro, z, Z and U, with commas between", known)


def _network(site: Site, quadlet: Quadlet, name: Text) -> Iterator[_Refused]:
    """With a mistyped suffix it names no Quadlet, but a network that nothing makes."""
    stem, _, suffix = name.raw.rpartition(".")
    meant = f"{stem}.network"
    if closest(suffix, ["network"], edits=1) and (meant in quadlet.neighbours or site.quadlets.beside(quadlet, meant)):
        yield _Refused(name, f"the name of a network that exists, or {meant}", (meant,))


def _capabilities(value: Text) -> Iterator[_Refused]:
    """One that is far from any that we know may be newer."""
    for word in re.finditer(r"(?i)(?:cap_)?(\w+)", value.raw):
        name = word[1].upper()
        if name not in CAPABILITIES and closest(name, CAPABILITIES, edits=2) and name != "ALL":
            yield _Refused(value.group(word, 1), "a capability such as CAP_NET_BIND_SERVICE", tuple(CAPABILITIES))


def _image(value: Text) -> Iterator[_Refused]:
    if re.match(r"https?://", value.raw):
        yield _Refused(value, "an image's name, without a scheme")
    elif re.fullmatch(r"[\w.-]++(?::[0-9]++)?/(?=[^:@]*[A-Z])[\w./-]++(?:[:@].*)?", value.raw):
        yield _Refused(value, "a repository's name in lower case")


def cut_assignments(site: Site, quadlet: Quadlet) -> Iterator[Finding]:
    """A bare name is valid in Environment=, where it hands on the service's variable of that name."""
    for key in ("Environment", "Label", "Annotation"):
        for setting in quadlet.settings(key):
            for before, word in pairwise(setting.words):
                name, value = before.text.partition("=")
                is_own = re.match(rf"[\w./{HOLE}][\w./{HOLE}-]*=|[A-Z_][A-Z0-9_]*\*?$|[${HOLE}]", word.text.raw)
                if value is not None and not is_own and not swallowed_by(quadlet, setting):
                    message = f"{name} ends at the space before this, so the container gets only its first word"
                    yield Finding(word.written, message, f'quote the whole assignment: "{name}=…"')
                    break


def stray_percents(site: Site, quadlet: Quadlet) -> Iterator[Finding]:
    """The values end up in ExecStart=, where systemd looks for specifiers."""
    command = Directive("command", specifiers=True)
    for key in dict.fromkeys(setting.key.raw for setting in quadlet.own_settings):
        for setting in quadlet.settings(key):
            if (strays := command.stray_percents(setting)) and not setting.comment:
                at, known = min(strays, key=lambda stray: stray[1])
                message = f"systemd has no specifier {at}, so it refuses to load {quadlet.service}"
                if known:
                    message = f"systemd replaces {at} with a value of its own before podman sees it"
                fix = Fix(tuple(edit for stray, _ in strays for edit in Fix.wrap(stray, "%").edits))
                yield Finding(at, message, "write %% for a percent sign", fix=fix)
