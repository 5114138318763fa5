"""Findings where CloudFormation's strings meet the language inside them.

Each function reports what it finds and returns the text that the author meant, so that one cause gives one finding.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from cfgcheck.core.finding import Doubt, Finding, Fix, Severity
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.suggest import closest
from cfgcheck.syntax.nodes import Node, Scalar, Style, entries_of
from cfgcheck.text.locate import leading_pieces, route_of
from cfgcheck.text.mapped import HOLE, Text, substitute
from cfgcheck.wrappers.cloudformation.template import PSEUDO_PARAMETERS, Template

_HEADERS = ("#!", "#cloud-config")
_INHERITED = ("HOME", "HOSTNAME", "LANG", "PATH", "PWD", "SHELL", "USER")
_COMMAND = (
    r"(?:/opt/aws/bin/|/usr/local/bin/)?cfn-(?:init|signal|hup)\b|(?:sudo|yum|dnf|apt-get|apt|rpm|dpkg|pip3?|echo|export"
    r"|cd|mkdir|chmod|chown|cp|mv|rm|ln|curl|wget|systemctl|chkconfig|useradd|sed|touch|mount|aws|docker|set"
    r"|if|cat|tar) [^\s=:]"
)
_YAML_LINE = r"(?: {2,})?(?:- \S|[a-z][\w-]*:\s)"
_LONGEST_LINE = 2000


def escape_substitution(new: str) -> str:
    return new.replace("${", "${!")


def undeclared(site: Text, variables: Node | None, template: Template) -> Text:
    """A `${…}` inside Fn::Sub that names nothing."""
    name = site.raw[2:-1].strip()
    if template.may_declare(name):
        return site.unknown()
    is_legal = re.fullmatch(r"[\w.]+(?:::\w+)?", name) is not None
    is_for_shell = not is_legal or name in template.shell_variables
    names = [*template.parameters, *template.resources, *PSEUDO_PARAMETERS]
    names += [entry.key.text.raw for entry in entries_of(variables)]
    meant = None if is_for_shell else closest(name, names)
    why = "is no parameter or resource" if is_legal else "is not a name that it allows"
    message = f"Fn::Sub takes {site} as its own, and it {why}, so CloudFormation rejects the template"
    if meant:
        finding = Finding(site, message, f"did you mean ${{{meant}}}?", fix=Fix.replace(site[2:-1], meant, safe=False))
    else:
        help = f"write ${{!{site[2:]} to leave it for the shell"
        finding = Finding(site, message, help, fix=Fix.wrap(site[:2], after="!", safe=is_for_shell))
    if template.macro and not is_for_shell and name not in _INHERITED:
        finding = finding._replace(doubt=Doubt(f"{template.macro} may define it"), fix=None)
    template.report(ReaderRule.UNDEFINED_SUB_VARIABLE, finding)
    return site.unknown() if meant or finding.doubt else site


def unresolved(text: Text, place: str, template: Template) -> Text:
    """References that are still in `text` when the machine receives it."""

    def replace(match: re.Match[str]) -> Text | str:
        site = text.group(match)
        if match["service"]:
            template.report(ReaderRule.UNRESOLVED_DYNAMIC_REFERENCE, _dynamic_reference(site, match["service"], place))
        elif match["name"] and _was_meant_for_sub(site, match["name"], template):
            message = f"{site} stands outside Fn::Sub, so the machine gets these characters and not the value"
            template.report(ReaderRule.MISSING_SUB, Finding(site, message, "wrap the string in Fn::Sub (!Sub)"))
        else:
            return match[0]
        return site.unknown()

    if "${" not in text.raw and "{{resolve:" not in text.raw:
        return text
    pattern = r"(?m)^[ \t]*#.*|\{\{resolve:(?P<service>[\w-]+):[^{}\n]*\}\}|(?<![\\$])\$\{(?P<name>[\w:.]+)\}"
    return substitute(text, pattern, replace)


def _was_meant_for_sub(site: Text, name: str, template: Template) -> bool:
    if not template.declares(name) or escape_substitution in route_of(site).escapes:
        return False
    return name in PSEUDO_PARAMETERS or not (name in template.shell_variables or name in _INHERITED)


def _dynamic_reference(site: Text, service: str, place: str) -> Finding:
    fetch = "aws secretsmanager get-secret-value" if service == "secretsmanager" else "aws ssm get-parameter"
    if service != "ssm":
        message = f"CloudFormation does not resolve {service} references in {place}: the machine gets this text instead"
        return Finding(site, message, f"fetch the secret on the machine, with `{fetch}` and an instance profile")
    substituted = any(escape_substitution in piece.route.escapes for piece in leading_pieces(site))
    message = f"CloudFormation does not support dynamic references in {place}"
    help = f"use a parameter of type AWS::SSM::Parameter::Value<String>, or `{fetch}` on the machine"
    return Finding(site, message, help, Severity.INFO if substituted else Severity.WARNING)


def unfolded(node: Scalar, template: Template) -> Scalar:
    """A `>` block whose header line YAML joins to the next one."""
    if node.style is not Style.FOLDED or not node.text.raw.startswith(_HEADERS):
        return node
    first = node.text.raw.partition("\n")[0].strip()
    if first in node.written.raw:
        return node
    message = f"`>` folds these lines into one, so what follows {first.split()[0]} becomes part of that line"
    marker = node.written[:1]
    template.report(ReaderRule.LOST_NEWLINE, Finding(marker, message, "write `|`", fix=Fix.replace(marker, "|")))
    return node._replace(text=node.written.unknown("${…}"))


def joined(separator: Text, parts: list[Text], template: Template) -> Iterator[Text]:
    """The pieces of an Fn::Join, with the line breaks that it lacks."""
    separator, parts = _with_real_line_breaks(separator, parts, template)
    in_yaml = parts[0].raw.startswith("#cloud-config")
    run_together = []
    line = _last_line(parts[0].raw)
    yield parts[0]
    for before, part in pairwise(parts):
        if separator.raw in ("", " ") and _starts_new_line(line, part.raw, in_yaml):
            run_together.append((before, part))
            between = before[len(before) :].becomes("\n")
        else:
            between = separator
        yield between
        yield part
        line = _last_line(line + between.raw + part.raw)
    if run_together:
        template.report(ReaderRule.LOST_NEWLINE, _run_together(run_together))


def _last_line(raw: str) -> str:
    return raw.rpartition("\n")[2][-_LONGEST_LINE:]


def _with_real_line_breaks(separator: Text, parts: list[Text], template: Template) -> tuple[Text, list[Text]]:
    """For a script whose line breaks are written as a backslash and an n outside double quotes."""
    first = parts[0]
    if not first.raw.startswith(_HEADERS) or "\n" in first.raw or len(parts) == 1:
        return separator, parts
    mistaken = separator if separator.raw == "\\n" else first[-2:]
    if mistaken.raw != "\\n":
        return separator, parts
    message = "this is a backslash and an n, not a line break, so the whole text is one line"
    template.report(ReaderRule.LOST_NEWLINE, Finding(mistaken, message, 'YAML reads \\n only in double quotes: "\\n"'))
    if mistaken is separator:
        separator = separator.becomes("\n")
    return separator, [part[:-2] + part[-2:].becomes("\n") if part.raw.endswith("\\n") else part for part in parts]


def _starts_new_line(line: str, following: str, in_yaml: bool) -> bool:
    """Whether `following` can only have been meant to start a line, and not to continue `line`."""
    if line.startswith(_HEADERS) and HOLE not in line and not line.endswith(("/", " ", "#!")):
        return bool(re.match(r"[A-Za-z#/]", following)) and not line.endswith("/bin")
    if not line or line.count('"') % 2 or line.count("'") % 2:  # inside quotes
        return False
    if in_yaml and re.match(_YAML_LINE, following):
        return not line.endswith((" ", "-")) and bool(re.match(r" *- | *[\w-]+:", line))
    if re.fullmatch(r"\[[\w-]+\]", line):
        return bool(re.match(r"\w+=", following))
    ends_word = line[-1].isalnum() or line[-1] in f"\"'{HOLE}"
    return ends_word and " " in line.strip() and bool(re.match(_COMMAND, following))


def _run_together(pairs: list[tuple[Text, Text]]) -> Finding:
    (before, after), *others = pairs
    message = f"Fn::Join puts no line break here, so `{after.split()[0]}` is glued to the end of this line"
    related = [(part, "and none here") for part, _ in others]
    fix = Fix.wrap(before, after="\n", safe=False) if before.known is not None and not others else None
    return Finding(before, message, 'end the string with \\n, or join with "\\n"', related=related, fix=fix)


def exposed_secrets(text: Text, place: str, severity: Severity, template: Template) -> None:
    """NoEcho parameters whose values are put into `text`."""
    if not template.secrets:
        return
    uses: dict[str, list[Text]] = {}
    for site in (route.references[0] for _, route in leading_pieces(text) if route.secret):
        name = next((word for word in re.findall(r"\w+", site.raw) if word in template.parameters), "this")
        if name in template.secrets or name not in template.parameters:  # others are masked for their names alone
            uses.setdefault(name, []).append(site)
    for name, (first, *others) in uses.items():
        message = f"NoEcho does not hide {name} in {place}: whoever may read that gets it in plain text"
        help = "keep it in Secrets Manager or Parameter Store, and fetch it on the machine"
        related = [(site, "and here") for site in dict.fromkeys(others) if site is not first]
        template.report(ReaderRule.NOECHO_IN_USER_DATA, Finding(first, message, help, severity, related))
