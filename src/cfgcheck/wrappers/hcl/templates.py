"""Render strings and template files into mapped text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.syntax.hcl.parser import parse_heredoc, parse_template
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text, concat
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.checks import indentation, interpolation
from cfgcheck.wrappers.hcl.scope import Evaluate, Scope
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Undecided, Value

# A directive that has a line to itself.
_LINE_DIRECTIVE = r"(?m)^(?P<opener>[ \t]*%\{)(?P<before>~?)[^\n}~]*+(?P<after>~?)\}[ \t]*\r?$"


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


def _invalid(text: Text, error: n.HclError, tool: str) -> Finding:
    hint = f"text that is not meant for {tool} needs `$${{` for `${{` and `%%{{` for `%{{`"
    return Finding(text[error.start : error.end], f"invalid template: {error.message}", hint)


def syntax_error(text: Text, reading: Reading, tool: str) -> Finding | None:
    """Of a template, without rendering it."""
    parsed = reading.files.parsed(text, _parse)
    if isinstance(parsed, n.HclError) and not isinstance(parsed, n.TooDeep):
        return _invalid(text, parsed, tool)
    return None


def _parsed(scope: Scope, text: Text) -> Parsed:
    parsed = scope.evaluation.reading.files.parsed(text, _parse)
    if isinstance(parsed, n.TooDeep):
        raise LimitExceeded(text[parsed.start : parsed.end], parsed.message)
    if isinstance(parsed, n.HclError):
        scope.evaluation.report(ReaderRule.SYNTAX_ERROR, _invalid(text, parsed, scope.evaluation.tool))
        raise Invalid
    return parsed


def render_json_string(evaluate: Evaluate, scope: Scope, text: Text) -> Value:
    """A string of a .tf.json file."""
    return render(evaluate, scope._replace(source=text), _parsed(scope, text).template)


def render_with(evaluate: Evaluate, scope: Scope, text: Text, variables: Value, *, call: Text, layer: str) -> Value:
    """A template that sees only `variables`. Raises Undecided or Invalid."""
    if text.raw == HOLE:
        raise Undecided
    parsed = _parsed(scope, text)
    if variables.family in (t.PRIMITIVES, t.SEQUENCES):
        raise v.mismatch(variables, "a map of the template's variables")
    pairs = variables.pairs()
    inner = scope._replace(source=text, names={key.text.raw: value for key, value in pairs}, closed=True)
    result = render(evaluate, inner, parsed.template)
    if not variables.has_unknowns:
        interpolation.check_variables(inner, parsed.free, [key.text for key, _ in pairs], call)
    if result.kind is not Kind.STRING:
        return result
    if layer != "template_file" or not scope.environment.legacy_syntax:
        interpolation.check_doubled_dollars(inner, parsed.template, result.text)
    return v.string(result.text.through(call).within(layer))


def _escaped(form: n.Form, indent: int, text: str) -> str:
    """A fix's text, as it has to be written inside a template of this form."""
    text = text.replace("${", "$${").replace("%{", "%%{")
    if form is n.Form.QUOTED:
        return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return re.sub(r"\n(?!\r?\n)", "\n" + " " * indent, text)


_escape_quoted = partial(_escaped, n.Form.QUOTED, 0)


def render(evaluate: Evaluate, scope: Scope, template: n.Template) -> Value:
    parts = template.parts
    only = parts[0] if len(parts) == 1 else None
    if isinstance(only, n.Chars) and not only.meaning and template.form is n.Form.QUOTED:
        return v.string(scope.source.cut(only.start, only.end).quoted(_escape_quoted))
    if isinstance(only, n.Interpolation):
        return evaluate(scope, only.value)
    rendering = _Rendering(evaluate, scope, template)
    text = rendering.text()
    if "\n" in text.raw:
        indentation.check_insertions(scope.evaluation, text, rendering.insertions)
        if template.form is not n.Form.QUOTED and rendering.has_directives:
            _check_strip_markers(evaluate, scope, template, text)
        if template.form is n.Form.HEREDOC and not scope.closed and not scope.environment.legacy_syntax:
            interpolation.check_doubled_dollars(scope, template, text)
            interpolation.check_unbraced_references(scope, template)
    return v.string(text)


@lru_cache(maxsize=32)
def _first_harmful_marker(written: str) -> re.Match[str] | None:
    """`%{ ... ~}` in the first column is harmless: it removes just its own line."""
    for directive in re.finditer(_LINE_DIRECTIVE, written):
        if directive["before"] or (directive["after"] and directive["opener"] != "%{"):
            return directive
    return None


def _check_strip_markers(evaluate: Evaluate, scope: Scope, template: n.Template, text: Text) -> None:
    """Render again without the `~` of directives that have a line to themselves, and compare."""
    written = scope.source.raw[template.start : template.end]
    harmful = _first_harmful_marker(written)
    if harmful is None or not indentation.may_have_lost_line_ends(text):
        return
    unmarked = re.sub(_LINE_DIRECTIVE, lambda directive: directive[0].replace("~", " "), written)
    whole = scope.source.raw[: template.start] + unmarked  # so that every offset stays as it is
    plain = parse_template(whole) if template.form is n.Form.FILE else parse_heredoc(whole, template.start)
    if not isinstance(plain, n.Template):
        return
    intended = _Rendering(evaluate, scope, plain).text()
    at = scope.at(template)
    directives = re.finditer(_LINE_DIRECTIVE, written)
    markers = [at.group(directive, side) for directive in directives for side in ("before", "after") if directive[side]]
    indentation.check_strip_markers(scope.evaluation, text, intended, first=at.group(harmful).strip(), markers=markers)


class _Rendering:
    """The pieces of one template, as they are rendered."""

    def __init__(self, evaluate: Evaluate, scope: Scope, template: n.Template) -> None:
        self.evaluate = evaluate
        self.scope = scope
        self.template = template
        self.source = scope.source.quoted(partial(_escaped, template.form, template.indent))
        self.pieces: list[Text] = []
        self.length = 0
        self.insertions: list[indentation.Insertion] = []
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
                finding = interpolation.foreign_syntax(scope.at(part), scope.evaluation.tool)
                scope.evaluation.report(ReaderRule.UNESCAPED_SHELL_VARIABLE, finding)
                self._add(scope.at(part).unknown())
            else:
                self._directive(scope, part)

    def _interpolate(self, scope: Scope, part: n.Interpolation) -> None:
        value, at = self.evaluate(scope, part.value), scope.at(part)
        if isinstance(part.value, n.Constant) and self.template.form is not n.Form.QUOTED:
            interpolation.check_positional_parameter(scope, at)
        try:
            v.as_text(value)
        except Invalid as error:
            value = scope.fail(at, error)
        # An empty default is there to be overridden: what the payload does with it proves nothing.
        if value.symbol and value.is_blank:
            value = scope.evaluation.unknown(at, value.symbol)
        indents = isinstance(part.value, n.Call) and part.value.name == "indent"
        if indents or "\n" in value.text.raw or (value.symbol and value.symbol.owner):
            self.insertions.append(indentation.Insertion(self.length, value, at, scope.at(part.value)))
        self._add(value.text)

    def _directive(self, scope: Scope, part: n.IfDirective | n.ForDirective) -> None:
        self.has_directives = True
        evaluation, place = scope.evaluation, (scope.source.raw, part.start)
        body = part.body if isinstance(part, n.ForDirective) else part.then or part.otherwise
        evaluation.budget.depth += 1
        try:
            if isinstance(part, n.ForDirective):
                self._repeat(scope, part)
            else:
                self._choose(scope, part)
            evaluation.directives[place] = None
        except Invalid as error:
            scope.fail(scope.at(part.loop.source if isinstance(part, n.ForDirective) else part.condition), error)
            self._undecided(scope, part, body)
        except Undecided:
            if "\n" in scope.at(part).raw:
                evaluation.directives.setdefault(place, scope.at(part).partition("\n")[0])
            self._undecided(scope, part, body)
        finally:
            evaluation.budget.depth -= 1

    def _repeat(self, scope: Scope, part: n.ForDirective) -> None:
        turns, _ = scope.turns(part.loop, self.evaluate(scope, part.loop.source), as_text=True)
        for turn in turns:
            scope.evaluation.budget.spend(scope.source[part.start : part.start + 1], len(part.body) // 4)
            self._parts(turn, part.body)

    def _choose(self, scope: Scope, part: n.IfDirective) -> None:
        condition = scope.as_condition(part.condition, self.evaluate(scope, part.condition))
        holds = scope.branch(part.condition, condition)
        if holds is None:
            raise Invalid if condition.kind is Kind.FAILED else Undecided
        self._parts(scope, part.then if holds else part.otherwise)

    def _undecided(self, scope: Scope, part: n.Part, body: tuple[n.Part, ...]) -> None:
        """A hole for the whole directive: for whole lines, where its body has any."""
        at = scope.at(part)
        hole = at.unknown(" ".join(at.raw.partition("}")[0].partition('"')[0].split()) + " }")
        last = next((chars for chars in reversed(body) if isinstance(chars, n.Chars) and chars.end > chars.start), None)
        whole_lines = last is not None and scope.at(last).raw.rstrip(" \t").endswith("\n")
        self._add(concat((hole, at[-1:].becomes("\n"))) if whole_lines else hole)
