"""Render strings and template files into mapped text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading, Unreadable
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.syntax.hcl.parser import parse_heredoc, parse_template
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text, concat
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.checks import indentation as layout
from cfgcheck.wrappers.hcl.checks import interpolation as seams
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Undecided, Value
from cfgcheck.wrappers.terraform.module import Config

if TYPE_CHECKING:
    from cfgcheck.wrappers.hcl.evaluator import Scope

_IN_THE_MODULE = r'"\$\{path\.module\}/([^"$%\\]++)"'
_LINE_DIRECTIVE = r"(?m)^([ \t]*%\{)(~?)([^\n}~]*+)(~?)(\}[ \t]*\r?)$"


class Parsed(NamedTuple):
    template: n.Template
    free: Mapping[str, n.Name]
    """The first use of each name that the template takes from outside."""


def _parse(text: Text) -> Parsed | n.HclError:
    try:
        template = parse_template(text.raw)
    except n.HclError as error:
        return error
    free: dict[str, n.Name] = {}
    for node, bound in n.walk(template):
        if isinstance(node, n.Name) and node.name not in bound and node.name != n.SPLAT_ITEM:
            free.setdefault(node.name, node)
    return Parsed(template, free)


def _invalid(text: Text, error: n.HclError) -> Finding:
    hint = "text that is not meant for Terraform needs `$${` for `${` and `%%{` for `%{`"
    return Finding(text[error.start : error.end], f"invalid template: {error.message}", hint)


def check_syntax(config: Config, reading: Reading) -> None:
    """Of each template whose path is written out, even where no variant reaches the call."""
    for name in _template_paths(config):
        with suppress(Unreadable, LimitExceeded):  # which evaluation reports, where it matters
            text = reading.read(config.directory / name)
            parsed = reading.files.parsed(text, _parse)
            if isinstance(parsed, n.HclError) and not isinstance(parsed, n.TooDeep):
                reading.checked(text, "template")
                reading.report(ReaderRule.SYNTAX_ERROR, _invalid(text, parsed))


def _template_paths(config: Config) -> Iterator[str]:
    for text, tree in (file for file in config.files if "templatefile" in file.text.raw):
        values = (attribute.value for block in tree.body.nested() for attribute in block.attributes)
        calling = (value for value in values if text.raw.find("templatefile", value.start, value.end) >= 0)
        for node in (node for value in calling for node, _ in n.walk(value)):
            if isinstance(node, n.Call) and node.name == "templatefile" and node.arguments:
                path = node.arguments[0]
                if written := re.fullmatch(_IN_THE_MODULE, text.raw[path.start : path.end]):
                    yield written[1]


def _parsed(scope: Scope, text: Text) -> Parsed:
    parsed = scope.module.project.reading.files.parsed(text, _parse)
    if isinstance(parsed, n.TooDeep):
        raise LimitExceeded(text[parsed.start : parsed.end], parsed.message)
    if isinstance(parsed, n.HclError):
        scope.world.report(ReaderRule.SYNTAX_ERROR, _invalid(text, parsed))
        raise Invalid()
    return parsed


def render_text(scope: Scope, text: Text) -> Value:
    """A string of a .tf.json file."""
    return render(scope._replace(source=text), _parsed(scope, text).template)


def render_with(scope: Scope, text: Text, variables: Value, call: Text, layer: str) -> Value:
    """A template that sees only `variables`. Raises Undecided or Invalid."""
    if text.raw == HOLE:
        raise Undecided
    parsed = _parsed(scope, text)
    if variables.family in (t.PRIMITIVES, t.SEQUENCES):
        raise v.mismatch(variables, "a map of the template's variables")
    pairs = variables.pairs()
    inner = scope._replace(source=text, names={key.text.raw: value for key, value in pairs}, closed=True)
    result = render(inner, parsed.template)
    if not variables.is_vague:
        seams.check_variables(inner, parsed.free, [key.text for key, _ in pairs], call)
    if result.kind is not Kind.STRING:
        return result
    if layer != "template_file" or not scope.module.config.legacy:
        seams.check_doubled_dollars(inner, parsed.template, result.text)
    return v.string(result.text.through(call).within(layer))


def _escaped(form: n.Form, indent: int, text: str) -> str:
    text = text.replace("${", "$${").replace("%{", "%%{")
    if form is n.Form.QUOTED:
        return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return re.sub(r"\n(?!\r?\n)", "\n" + " " * indent, text)


_escape_quoted = partial(_escaped, n.Form.QUOTED, 0)


def render(scope: Scope, template: n.Template) -> Value:
    parts = template.parts
    only = parts[0] if len(parts) == 1 else None
    if isinstance(only, n.Chars) and not only.meaning and template.form is n.Form.QUOTED:
        return v.string(scope.source.cut(only.start, only.end).quoted(_escape_quoted))
    if isinstance(only, n.Interpolation):
        return scope.evaluate(only.value)
    rendering = _Rendering(scope, template)
    text = rendering.text()
    if "\n" in text.raw:
        layout.check_insertions(scope.world, text, rendering.insertions)
        if template.form is not n.Form.QUOTED and rendering.has_directives:
            _check_strip_markers(scope, template, text)
        if template.form is n.Form.HEREDOC and not scope.closed and not scope.module.config.legacy:
            seams.check_doubled_dollars(scope, template, text)
            seams.check_unbraced_references(scope, template)
    return v.string(text)


@lru_cache(maxsize=32)
def _first_harmful_marker(written: str) -> re.Match[str] | None:
    """`%{ ... ~}` in the first column removes just its own line."""
    return next((m for m in re.finditer(_LINE_DIRECTIVE, written) if m[2] or (m[4] and m[1] != "%{")), None)


def _check_strip_markers(scope: Scope, template: n.Template, text: Text) -> None:
    """Render again without the `~` of directives that have a line to themselves, and compare."""
    written = scope.source.raw[template.start : template.end]
    marked = _first_harmful_marker(written)
    if marked is None or not layout.is_yaml(text):
        return
    if (size := layout.size(text)) is not None and not layout.has_joined_items(text):
        return
    unmarked = re.sub(_LINE_DIRECTIVE, lambda m: f"{m[1]}{' ' * len(m[2])}{m[3]}{' ' * len(m[4])}{m[5]}", written)
    whole = scope.source.raw[: template.start] + unmarked
    plain = parse_template(whole) if template.form is n.Form.FILE else parse_heredoc(whole, template.start)
    if isinstance(plain, n.Template):
        intended = _Rendering(scope, plain).text()
        at = scope.at(template)
        markers = [at.group(m, g) for m in re.finditer(_LINE_DIRECTIVE, written) for g in (2, 4) if m[g]]
        layout.check_strip_markers(scope.world, text, size, intended, at.group(marked).strip(), markers)


class _Rendering:
    def __init__(self, scope: Scope, template: n.Template) -> None:
        self.scope = scope
        self.template = template
        self.source = scope.source.quoted(partial(_escaped, template.form, template.indent))
        self.pieces: list[Text] = []
        self.length = 0
        self.insertions: list[layout.Insertion] = []
        self.has_directives = False

    def text(self) -> Text:
        self._parts(self.scope, self.template.parts)
        return concat(self.pieces or [self.scope.at(self.template)[:0]])

    def _add(self, text: Text) -> None:
        self.pieces.append(text)
        self.length += len(text.raw)

    def _parts(self, scope: Scope, parts: Iterable[n.Part]) -> None:
        for part in parts:
            if isinstance(part, n.Chars):
                text = self.source.cut(part.start, part.end)
                self._add(text if part.meaning is None else text.becomes(part.meaning))
            elif isinstance(part, n.Interpolation):
                self._interpolate(scope, part)
            elif isinstance(part, n.Foreign):
                seams.foreign_syntax(scope.world, scope.at(part))
                self._add(scope.at(part).unknown())
            else:
                self._directive(scope, part)

    def _interpolate(self, scope: Scope, part: n.Interpolation) -> None:
        value, at = scope.evaluate(part.value), scope.at(part)
        if isinstance(part.value, n.Constant) and self.template.form is not n.Form.QUOTED:
            seams.positional_parameter(scope, at)
        try:
            v.as_text(value)
        except Invalid as error:
            value = scope.fail(at, error)
        # An empty default is there to be overridden: what the payload does with it proves nothing.
        if value.symbol and value.is_blank:
            value = scope.world.unknown(at, value.symbol)
        indents = isinstance(part.value, n.Call) and part.value.name == "indent"
        if indents or "\n" in value.text.raw or (value.symbol and value.symbol.owner):
            self.insertions.append(layout.Insertion(self.length, value, at, scope.at(part.value)))
        self._add(value.text)

    def _directive(self, scope: Scope, part: n.IfDirective | n.ForDirective) -> None:
        self.has_directives = True
        world, place = scope.world, (scope.source.raw, part.start)
        body = part.body if isinstance(part, n.ForDirective) else part.then or part.otherwise
        world.budget.depth += 1
        try:
            if isinstance(part, n.ForDirective):
                self._repeat(scope, part)
            else:
                self._choose(scope, part)
            world.directives[place] = None
        except Invalid as error:
            scope.fail(scope.at(part.loop.source if isinstance(part, n.ForDirective) else part.condition), error)
            self._undecided(scope, part, body)
        except Undecided:
            if "\n" in scope.at(part).raw:
                world.directives.setdefault(place, scope.at(part).partition("\n")[0])
            self._undecided(scope, part, body)
        finally:
            world.budget.depth -= 1

    def _repeat(self, scope: Scope, part: n.ForDirective) -> None:
        for turn in scope.loop(part.loop, as_text=True)[0]:
            scope.world.budget.spend(scope.source[part.start : part.start + 1], len(part.body) // 4)
            self._parts(turn, part.body)

    def _choose(self, scope: Scope, part: n.IfDirective) -> None:
        condition = scope.condition(part.condition)
        if (holds := scope.branch(part.condition, condition)) is None:
            raise Invalid() if condition.kind is Kind.FAILED else Undecided
        self._parts(scope, part.then if holds else part.otherwise)

    def _undecided(self, scope: Scope, part: n.Part, body: tuple[n.Part, ...]) -> None:
        """A hole for the whole directive: for whole lines, where its body has any."""
        at = scope.at(part)
        hole = at.unknown(" ".join(at.raw.partition("}")[0].partition('"')[0].split()) + " }")
        last = next((each for each in reversed(body) if isinstance(each, n.Chars) and each.end > each.start), None)
        whole_lines = last is not None and scope.at(last).raw.rstrip(" \t").endswith("\n")
        self._add(concat((hole, at[-1:].becomes("\n"))) if whole_lines else hole)
