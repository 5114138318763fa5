"""The first line, by which a machine decides what its user-data is."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import HOLE, Document, DocumentKind, Finding, Fix, Machine, Severity, Text, closest, rule
from cfgcheck.text.finding import Edit, Side

_HEADER = "#cloud-config"
_BOM = "\ufeff"
_LOST = "none of it is applied"


@rule(Severity.ERROR)
def bad_header(machine: Machine) -> Iterator[Finding]:
    """User-data whose first line does not say what it is, so that none of it is applied.

    cloud-init ignores case and leading white space, but not a comment, `---` or a byte order mark; coreos-cloudinit
    wants exactly `#cloud-config` on the first line. A script must have `#!` as its first two bytes, and a MIME body
    needs its own `MIME-Version` header. A file that nothing shows to be whole user-data gets only info.

    Bad (user-data.yaml):
        # cloud-config
        packages: [nginx]

    Good (user-data.yaml):
        #cloud-config
        packages: [nginx]
    """
    for document in machine.documents:
        start = document.text.raw.lstrip(f"{_BOM} \t\r\n")
        if not start or start.startswith(HOLE):
            continue
        match document.kind:
            case DocumentKind.CLOUD_CONFIG | DocumentKind.AUTOINSTALL | DocumentKind.COREOS if document.needs_header:
                yield from _byte_order_mark(document) or _cloud_config(document)
            case DocumentKind.SCRIPT if document.needs_header and document.delivered:
                yield from _byte_order_mark(document) or _script(document)
            case DocumentKind.UNKNOWN if "shellscript" in str(document.content_type):
                yield from _byte_order_mark(document) or _script(document)
            case DocumentKind.UNKNOWN if document.needs_header:
                yield from _byte_order_mark(document) or [_unknown(document)]


def _first_line(text: Text) -> Text:
    return text.without_bom().strip().partition("\n")[0].strip()


def _byte_order_mark(document: Document) -> list[Finding]:
    if not document.written.raw.startswith(_BOM):
        return []
    message = f"a byte order mark hides the first line from the machine, so {_LOST}"
    fix = Fix.replace(document.written[:1], "")
    return [Finding(_first_line(document.written), message, "save the file as UTF-8 without a BOM", fix=fix)]


def _cloud_config(document: Document) -> Iterator[Finding]:
    text, first = document.text, _first_line(document.text)
    coreos = document.kind is DocumentKind.COREOS
    if text.raw.partition("\n")[0].rstrip() == _HEADER if coreos else first.raw.lower().startswith(_HEADER):
        return
    if first.raw == _HEADER:
        message = f"coreos-cloudinit takes no white space before `{_HEADER}`, so {_LOST}"
        yield Finding(first, message, "remove it", fix=Fix.replace(text[: text.raw.index("#")], ""))
    elif re.match(r"#+ *template *: *jinja", first.raw, re.IGNORECASE):
        message = f"`{first}` is not recognised, so {_LOST}"
        if not coreos:
            yield Finding(first, message, "write `## template: jinja`", fix=Fix.replace(first, "## template: jinja"))
        else:
            yield Finding(first, message, "coreos-cloudinit has no templates; remove the line")
    elif later := re.search(rf"(?m)^[ \t]*({_HEADER}[ \t]*)\r?\n", text.raw):
        fix = Fix((Edit(first, f"{_HEADER}\n", Side.BEFORE), Edit(text.group(later), "")))
        at = first if later.start() < text.raw.find(first.raw) + 1 else text.group(later, 1)
        message = f"`{_HEADER}` is not the first line, so {_LOST}"
        yield Finding(at, message, "move it to the very top", related=[(first, "this comes first")], fix=fix)
    elif closest("cloudconfig", [re.sub(r"[^a-z]", "", first.raw[:40].lower()) + " "], 3) or _is_misnamed(first):
        effect = "makes this a script" if first.raw.startswith("#!") else f"is not `{_HEADER}`"
        message = f"`{first}` {effect}, so {_LOST}"
        yield Finding(first, message, f"write `{_HEADER}`", fix=Fix.replace(first, _HEADER), explains=text)
    elif document.delivered or document.kind is not DocumentKind.AUTOINSTALL:
        # The installer also reads a bare autoinstall.yaml, and a file alone may be one part of something larger.
        fix = Fix.wrap(first, f"{_HEADER}\n", safe=document.delivered)
        message = f"this cloud-config does not begin with `{_HEADER}`, so {_LOST}"
        severity = None if document.delivered else Severity.INFO
        yield Finding(first, message, f"make `{_HEADER}` the first line", severity, fix=fix)


def _is_misnamed(first: Text) -> bool:
    return re.fullmatch(r"#!? ?(cloud.?init|user.?data)|#! ?/\S+( \w+)?", first.raw, re.IGNORECASE) is not None


def _script(document: Document) -> Iterator[Finding]:
    text, first = document.text, _first_line(document.text)
    if text.raw.startswith("#!"):
        return
    if first.raw.startswith("#!"):
        message = "white space comes before `#!`, so the script fails with `Exec format error`"
        help = "make `#!` the first two characters; in Terraform, `<<-` strips a heredoc's indentation"
        yield Finding(first, message, help, fix=Fix.replace(text[: text.raw.index("#!")], ""))
    elif slip := re.match(r"(?:# +!|!#?|#) ?(/(?:usr/)?bin/.*)", first.raw):
        message = f"`{first}` is not a `#!` line, so the script is never run"
        yield Finding(first, message, f"write `#!{slip[1]}`", fix=Fix.replace(first[: slip.start(1)], "#!"))
    else:
        late = re.search(r"(?m)^#!/.*", text.raw)
        help = f"move `{late[0].strip()}` to the very top" if late else "make `#!/bin/bash` the first line"
        fix = None if late else Fix.wrap(first, "#!/bin/bash\n", safe=False)
        yield Finding(first, "this script does not begin with `#!`, so it is never run", help, fix=fix)


def _unknown(document: Document) -> Finding:
    """Appliances and other systems take user-data in formats of their own, so only known slips are more than info."""
    raw, first = document.text.raw, _first_line(document.text)
    if re.search(r"(?im)^[ \t]*content-type: *(text|multipart)/", raw):
        help = "begin with unindented `Content-Type: multipart/mixed; boundary=...` and `MIME-Version: 1.0` lines"
        return Finding(first, f"this MIME body has no `MIME-Version` header of its own, so {_LOST}", help)
    if re.match(r"#?!|#.?/(usr/)?bin/", first.raw) or re.search(r"(?m)^[ \t]*(sudo|apt(-get)?|yum|dnf) [a-z-]", raw):
        return next(_script(document), Finding(first, f"this is not recognised, so {_LOST}"))
    if re.fullmatch(rf"(file://)?[\w./{HOLE}-]{{1,200}}\.(sh|ya?ml|tpl|tftpl|cfg)", raw.strip()):
        return Finding(first, "the machine is given the name of a file, not its content", "read the file into it")
    help = f"begin with `{_HEADER}` or `#!`, unless the image has a reader of its own"
    severity = None if re.match(r"#\W{0,3}cloud.?config", first.raw, re.IGNORECASE) else Severity.INFO
    return Finding(first, "cloud-init does not recognise this user-data and ignores it", help, severity)
