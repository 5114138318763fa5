"""Faults where Terraform's template syntax meets the shell's: who expands which `$`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from cfgcheck.core.finding import Doubt, Finding, Fix, Severity
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.suggest import closest
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.syntax.template.parser import assigned_names
from cfgcheck.text.mapped import FileText, Text
from cfgcheck.wrappers.hcl.evaluation import World

if TYPE_CHECKING:
    from cfgcheck.wrappers.hcl.evaluator import Scope

_MODULE_NAMES = frozenset(("var", "local", "data", "module", "path", "each", "count", "terraform"))
_SET_AT_BOOT = re.compile(
    "HOME|HOSTNAME|LANG|LOGNAME|PATH|PWD|RANDOM|SHELL|TERM|UID|USER|INSTANCE_ID|RELEASE|MIRROR|KEY_FILE"
    "|(?:private|public)_ipv[46]|basearch|releasever"
)
_FILLED_AT_BOOT = r"envsubst|\bsed\b.{0,400}\$\\?\{|\.(?:tf|hcl|nomad)\b|EnvironmentFile|## template:"
_ASSIGNED = r"\b(?:for|select|read|export|local|declare|mapfile|getopts|arg|set) ((?:[-\w$:]++ ?)++)"
_TERRAFORM_SYNTAX = r"\$\{(?:var|local|module|data|each|count|path)\.\w[^}\n]{0,80}\}|%\{~? *(?:if|for) [^}\n]{1,200}\}"


def escape_finding(sequence: Text, message: str, *, safe: bool = True, severity: Severity | None = None) -> Finding:
    sign = sequence.raw[0]
    hint = f"write `{sign}{sequence.raw[:40]}` so that Terraform leaves it alone"
    return Finding(sequence, message, hint, severity, fix=Fix.wrap(sequence, sign, safe=safe))


def foreign_finding(sequence: Text) -> Finding:
    opener = sequence.raw[:2]
    return escape_finding(sequence, f"Terraform takes this `{opener}` as its own, cannot parse it and stops")


def foreign_syntax(world: World, sequence: Text) -> None:
    world.report(ReaderRule.UNESCAPED_SHELL_VARIABLE, foreign_finding(sequence))


def _sequence_around(source: Text, name: n.Name) -> Text | None:
    """The `${...}` that begins with this name, where it has a form that a shell could mean."""
    found = re.compile(r"\$\{[\w-]+(?:\[[^\]\n]*\])?\}").match(source.raw, max(name.start - 2, 0))
    return source.group(found) if found else None


def bare_name(scope: Scope, name: n.Name) -> None:
    """A name in a .tf file that is neither a loop's variable nor the start of a reference."""
    if (sequence := _sequence_around(scope.source, name)) is None:
        return
    message = f"Terraform takes {sequence} as its own, knows no {name.name} and stops"
    config = scope.module.config
    prefix = "var" if name.name in config.variables else "local" if name.name in config.locals else None
    if prefix:
        fix = Fix.wrap(scope.at(name), f"{prefix}.", safe=False)
        finding = Finding(sequence, message, f"write ${{{prefix}.{name.name}}}", fix=fix)
    else:
        finding = escape_finding(sequence, message, safe=name.name.isupper())
    scope.world.report(ReaderRule.UNESCAPED_SHELL_VARIABLE, finding)


def positional_parameter(scope: Scope, sequence: Text) -> None:
    if re.fullmatch(r"\$\{\d\}", sequence.raw):
        message = f"Terraform replaces {sequence} with the number {sequence.raw[2]}, so no script or pattern sees it"
        scope.world.report(
            ReaderRule.UNESCAPED_SHELL_VARIABLE, escape_finding(sequence, message, severity=Severity.WARNING)
        )


@lru_cache(maxsize=32)
def _assigned(raw: str) -> set[str]:
    """Names that the text may give a value to at boot. It errs towards too many."""
    return assigned_names(raw).union(name.lstrip("$") for names in re.findall(_ASSIGNED, raw) for name in names.split())


def check_variables(scope: Scope, free: Mapping[str, n.Name], passed: Sequence[Text], call: Text) -> None:
    """Hold the names that a template uses against those that its caller passes."""
    missing = [name for name in free.values() if name.name not in scope.names]
    unbraced = _unbraced_uses(scope.source, scope.names)
    if not missing and not unbraced:
        return
    assigned = _assigned(scope.source.raw)
    unused = [name for name in scope.names if name not in free]
    caller = (call[: max(call.raw.find("("), 0) or len(call)], "rendered here")
    for name in missing[:100]:
        sequence, meant = _sequence_around(scope.source, name), closest(name.name, unused)
        for_shell = name.name in assigned or (
            name.name.isupper() and not meant and not any(map(str.isupper, scope.names))
        )
        if (
            sequence is not None
            and (for_shell or _SET_AT_BOOT.fullmatch(name.name))
            and not _sets_from_itself(scope.source, name)
        ):
            message = (
                f"Terraform takes {sequence} as its own, finds no {name.name} among the template's variables and stops"
            )
            finding = escape_finding(sequence, message, safe=name.name in assigned)
            scope.world.report(ReaderRule.UNESCAPED_SHELL_VARIABLE, finding._replace(related=(caller,)))
        else:
            scope.world.report(
                ReaderRule.MISSING_TEMPLATE_VARIABLE, _not_passed(scope.at(name), meant)._replace(related=(caller,))
            )
    in_shell = _shell_offsets(scope.source.raw, [start for start, _ in unbraced.values()])
    sources_files = re.search(r"(?m)^[ \t-]*(?:source|\.|eval) |EnvironmentFile", scope.source.raw)
    for key in passed:
        if key.raw in unbraced and key.raw not in assigned and not _SET_AT_BOOT.fullmatch(key.raw):
            start, at = unbraced[key.raw]
            if key.raw not in free or (start in in_shell and not sources_files):
                scope.world.report(
                    ReaderRule.TEMPLATE_VARIABLE_WITHOUT_BRACES, _needs_braces(at, ((key, "passed here"),))
                )


def _sets_from_itself(source: Text, name: n.Name) -> bool:
    """`NAME=${NAME}` copies a template's variable into the shell's."""
    return source.raw[max(name.start - len(name.name) - 4, 0) : name.start - 2].rstrip("\"'").endswith(f"{name.name}=")


def _not_passed(name: Text, meant: str | None) -> Finding:
    message = f"the template uses {name}, which its caller does not pass, so Terraform stops"
    if meant:
        return Finding(name, message, f"did you mean {meant}?", fix=Fix.replace(name, meant, safe=False))
    if name.raw in _MODULE_NAMES:
        return Finding(
            name, message, f"a template file cannot see `{name}.`: pass the value in, and use the name it is passed by"
        )
    return Finding(name, message, f"pass {name} to the template, or write `$${{` if this is meant for the shell")


def _needs_braces(at: Text, related: Sequence[tuple[Text, str]] = ()) -> Finding:
    message = f"Terraform fills in only ${{...}}, so the machine gets {at} itself and not the value"
    return Finding(at, message, f"write ${{{at[1:]}}}", related=related, fix=Fix.wrap(at[1:], "{", "}"))


def _in_comment(raw: str, offset: int) -> bool:
    return re.search(r"(?:^|\s)#", raw[max(offset - 300, 0) : offset].rpartition("\n")[2]) is not None


def _unbraced_uses(source: Text, names: Mapping[str, object]) -> dict[str, tuple[int, Text]]:
    uses: dict[str, tuple[int, Text]] = {}
    for found in re.finditer(r"\$(?<![\\$]\$)(\w+)", source.raw):
        if found[1] in names and found[1] not in uses and not _in_comment(source.raw, found.start()):
            uses[found[1]] = (found.start(), source.group(found))
    return uses


def check_unbraced_references(scope: Scope, template: n.Template) -> None:
    written, config = scope.at(template), scope.module.config
    for found in re.finditer(r"\$(?<![\\$]\$)(var|local)\.(\w+)", written.raw):
        declared = found[2] in (config.variables if found[1] == "var" else config.locals)
        if declared and not _in_comment(written.raw, found.start()):
            scope.world.report(ReaderRule.TEMPLATE_VARIABLE_WITHOUT_BRACES, _needs_braces(written.group(found)))


def _shell_lines(raw: str) -> Iterator[tuple[int, str]]:
    """The lines of a script or a cloud-config that a shell will expand, here-documents aside, with their offsets."""
    script: int | None = None  # the indentation of the `#!` in force
    commands: int | None = None  # that of the `runcmd:` in force
    closer, offset = "", 0
    for line in raw.split("\n"):
        content, indent = line.strip(), len(line) - len(line.lstrip())
        if closer:
            closer = "" if content == closer else closer
        elif content and not content.startswith("%{"):
            script = None if script is not None and indent < script else script
            commands = None if commands is not None and indent <= commands and content[0] not in "-#" else commands
            if content.startswith("#!"):
                script = indent if script is None else script
            elif content in ("runcmd:", "bootcmd:"):
                commands = indent
            elif script is not None or (commands is not None and not re.match(r"- *\[|- - ", content)):
                yield offset, line
                closer = opened[1] if (opened := re.search(r"(?<!<)<<-? *[\"'\\]?(\w+)", line)) else ""
        offset += len(line) + 1


def _shell_offsets(raw: str, offsets: Sequence[int]) -> set[int]:
    """Those of `offsets` at which a shell is certain to see a `$`."""
    wanted, found = set(offsets), set()
    for start, line in _shell_lines(raw) if offsets else ():
        for token in re.finditer(r"""\\.|'[^']*'?|(?:^|\s)#.*|\bExec\w+=.*|\$""", line):
            if token[0] == "$" and start + token.start() in wanted:
                found.add(start + token.start())
    return found


def check_doubled_dollars(scope: Scope, template: n.Template, rendered: Text) -> None:
    written = scope.at(template)
    doubled = {found.start(): found for found in re.finditer(r"\$(?<!\$\$)\$(\(|[A-Za-z_]\w*)", written.raw)}
    for offset in sorted(_shell_offsets(written.raw, list(doubled))):
        at, substitution = written.group(doubled[offset]), doubled[offset][1] == "("
        effect = "runs no command there" if substitution else f"makes it its process id followed by `{at[2:]}`"
        message = f"only `$${{` is an escape, so `{at}` reaches the shell as it is, which {effect}"
        finding = Finding(at, message, f"write `{at[1:]}`", fix=Fix.replace(at[:1], ""))
        scope.world.report(ReaderRule.DOUBLED_DOLLAR, finding._replace(explains=rendered if substitution else None))


def unrendered(payload: Text) -> Finding | None:
    """Template syntax in a payload that comes straight from a file: a rendered `${` comes from an escape instead."""
    sources = cache(re.compile(r"(?m)^[ \t]*(?:source|\.) ").search)
    for found in re.finditer(rf"{_TERRAFORM_SYNTAX}|\$(?<![$\\]\$)\{{([a-z]\w*)\}}", payload.raw):
        file, offset = payload.atom_at(found.start())
        if not isinstance(file, FileText) or _in_comment(file.raw, offset):
            continue
        if not file.source.path.endswith(
            (".tftpl", ".tpl") if found[1] else (".tftpl", ".tpl", ".tmpl", ".sh", ".yaml", ".yml")
        ):
            continue
        if found[1] and (found[1] in _assigned(payload.raw) or _SET_AT_BOOT.fullmatch(found[1]) or sources(file.raw)):
            continue
        at = payload.group(found)
        message = f"this file is read without being rendered, so the machine gets `{at.raw[:40]}` as it is written"
        hint = "read it with templatefile(path, { ... }) instead of file(path)"
        finding = Finding(at, message, hint, Severity.WARNING if found[1] else None)
        uses = re.finditer(_FILLED_AT_BOOT, payload.raw)
        if any(not _in_comment(payload.raw, use.start()) or use[0].startswith("##") for use in uses):
            return finding._replace(doubt=Doubt("a program on the machine may fill it in"))
        return finding._replace(explains=payload)
    return None
