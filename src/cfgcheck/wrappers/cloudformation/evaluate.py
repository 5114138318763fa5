"""Intrinsic functions and conditions. A value is a node without functions in it; what is unknown is a hole."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from cfgcheck.core.secret_names import is_named_as_secret
from cfgcheck.syntax.nodes import Entry, Kind, Mapping, Node, Scalar, Sequence, Style, get, items_of, text_of, walk
from cfgcheck.text import limits
from cfgcheck.text.encoding import encode_base64
from cfgcheck.text.locate import is_defaulted
from cfgcheck.text.mapped import LimitExceeded, Text, concat, substitute
from cfgcheck.wrappers.cloudformation import checks as seams
from cfgcheck.wrappers.cloudformation.template import Template

T = TypeVar("T")
_MOST_VARIANTS = 200


class Comparison(NamedTuple):
    """An Fn::Equals that whoever deploys the stack can turn either way."""

    key: str
    parameters: frozenset[str]
    usual: bool
    defaulted: bool
    """Defaults decide it; otherwise `usual` is only where we start."""


class Variant(NamedTuple, Generic[T]):
    value: T
    primary: bool
    against_defaults: bool


def variants(template: Template, at: Text, read: Callable[[Evaluator], T]) -> Iterator[Variant[T]]:
    """What `read` gives with the values at hand, then with each comparison that it met turned the other way."""
    pending: deque[tuple[Comparison, ...]] = deque([()])
    tried: set[str] = set()
    while pending:
        turned = pending.popleft()
        if turned and (len(tried) - len(pending) > _MOST_VARIANTS or not template.has_steps_to_spare):
            template.reading.unchecked(at, "this resource has more ways through its conditions than are checked")
            return
        evaluator = Evaluator(template, turned)
        yield Variant(read(evaluator), not turned, any(comparison.defaulted for comparison in turned))
        for comparison in evaluator.met:
            if comparison.key not in tried:
                tried.add(comparison.key)
                pending.append((*turned, comparison))


def call_of(node: Node | None) -> tuple[str, Node] | None:
    """The function that a node calls, in long or short form, and its argument."""
    if node is not None and node.tag and re.fullmatch(r"![\w:]+", node.tag):
        return node.tag[1:], node._replace(tag=None)
    if isinstance(node, Mapping) and len(node.entries) == 1:
        name = node.entries[0].key.text.raw
        if name in ("Ref", "Condition") or name.startswith(("Fn::", "Rain::")):
            return name.removeprefix("Fn::"), node.entries[0].value
    return None


def referenced(node: Node | None) -> str | None:
    """The name behind an evaluated Ref or Fn::GetAtt whose value only the deployed stack knows."""
    match = re.fullmatch(r"\$\{(\w++)[\w.]*\}", str(node.text)) if isinstance(node, Scalar) else None
    return match[1] if match else None


def names_in(node: Node | None) -> Iterator[str]:
    """Whatever a Ref or Fn::GetAtt below the node names, in any arm."""
    for part in walk(node) if node else ():
        if (call := call_of(part)) and call[0] in ("Ref", "GetAtt"):
            yield str(text_of((items_of(call[1]) or (call[1],))[0])).partition(".")[0]


class Evaluator:
    def __init__(self, template: Template, turned: tuple[Comparison, ...] = ()) -> None:
        self.template = template
        self.met: list[Comparison] = []
        self._turned = {comparison.key: not comparison.usual for comparison in turned}
        self._overridden = {name for comparison in turned for name in comparison.parameters}
        self._conditions: dict[str, bool] = {}
        self._comparing = False
        self._depth = 0

    def exists(self, resource: Node) -> bool:
        name = text_of(resource, "Condition")
        return name is None or self._condition(name.raw)

    def at(self, node: Node | None, *keys: str) -> Node | None:
        """The value at a path of keys, evaluating nothing beside the path. Below a hole lies that hole."""
        for key in keys:
            while (call := call_of(node)) and call[0] == "If" and len(arms := items_of(call[1])) == 3:
                node = self._arm(arms)
            if call:
                node = self.value(node)
                if isinstance(node, Scalar):
                    return node
            node = get(node, key)
        return self.value(node)

    def value(self, node: Node | None) -> Node | None:
        """None stands for AWS::NoValue. A function's result keeps the call as its `written`."""
        self.template.step()
        if node is not None and (call := call_of(node)):
            result = self._apply(*call, node.written)
            return result._replace(written=node.written) if result and call[0] != "If" else result
        match node:
            case Sequence():
                return node._replace(items=tuple(value for item in node.items if (value := self.value(item))))
            case Mapping():
                pairs = ((entry.key, self.value(entry.value)) for entry in node.by_key.values())
                return Mapping.of(tuple(Entry(key, value) for key, value in pairs if value), node.written)
            case Scalar() if node.style is not Style.LITERAL:
                return seams.unfolded(node, self.template)
            case _:
                return node

    def _apply(self, function: str, argument: Node, site: Text) -> Node | None:
        arguments = () if call_of(argument) else items_of(argument)
        match function, arguments:
            case "Ref", () if (name := self._text(argument).known) is not None:
                return self._reference(name, site)
            case "GetAtt", _:
                path = ".".join(str(self._text(part)) for part in arguments or (argument,))
                return _string(site.unknown(f"${{{path}}}"))
            case "If", (_, _, _):
                return self.value(self._arm(arguments))
            case "Base64", _:
                return _string(encode_base64(self._text(argument), site))
            case "Sub", (source, variables):
                return _string(self._substitute(self._text(source), self.value(variables)))
            case "Sub", () | (_,):
                return _string(self._substitute(self._text(arguments[0] if arguments else argument), None))
            case "Join", (separator, parts) if isinstance(items := self.value(parts), Sequence):
                texts = [_as_text(item) for item in items.items] or [site[:0]]
                return _string(concat(seams.joined(self._text(separator), texts, self.template)))
            case "Split", (separator, source):
                mark, text = self._text(separator).known, self._text(source)
                if mark and text.known is not None:
                    return Sequence(tuple(map(_string, text.split(mark))), site)
            case "Select", (index, choices):
                position, options = self._text(index).raw, items_of(self.value(choices))
                if re.fullmatch("[0-9]{1,6}", position) and int(position) < len(options):
                    return options[int(position)]
            case "FindInMap", (_, _, _, *_) if found := self._look_up(arguments, site):
                return found
        return _string(site.unknown(f"${{Fn::{function}}}"))

    def _text(self, node: Node) -> Text:
        value = self.value(node)
        return node.written[:0] if value is None else _as_text(value)

    def _reference(self, name: str, site: Text) -> Node | None:
        if name == "AWS::NoValue":
            return None
        declared = self.template.parameters.get(name)
        given = self.template.reading.given.variables.get(name)
        kind = str(text_of(declared, "Type"))
        chosen = site.becomes(given) if given is not None else self.template.file_values.get(name)
        text = chosen if chosen is not None else text_of(declared, "Default")
        # An empty default says "optional", and an SSM parameter's default is the name that the value is stored under.
        vague = chosen is None and (name in self._overridden or not (text or self._comparing))
        if text is None or vague or kind.startswith("AWS::SSM::Parameter::Value"):
            text = site.unknown(f"${{{name}}}")
        secret = name in self.template.secrets or (text.known is not None and is_named_as_secret(name, text.raw))
        if secret or text.known is not None:
            text = text.through(site, default=chosen is None and text.known is not None, secret=secret)
        if text.known is not None and (kind == "CommaDelimitedList" or kind.startswith("List<")):
            return Sequence(tuple(_string(part.strip()) for part in text.split(",")), site)
        return _string(text)

    def _look_up(self, arguments: tuple[Node, ...], site: Text) -> Node | None:
        keys = [self._text(argument) for argument in arguments[:3]]
        if any(key.known is None for key in keys):
            return None
        found = get(self.template.root, "Mappings", *(key.raw for key in keys))
        if isinstance(found, Scalar) and not found.tag:
            return _string(found.text.through(site, default=any(map(is_defaulted, keys))))
        if isinstance(found, Sequence) and not found.tag:
            return found
        return self.value(get(arguments[-1], "DefaultValue"))

    def _substitute(self, source: Text, variables: Node | None) -> Text:
        text = source.quoted(seams.escape_substitution)

        def replace(match: re.Match[str]) -> Text | str:
            site, name = source.group(match), (match[1] or "").strip()
            if match[2] is not None:
                return site.unknown() if match[2] in self.template.identifiers else match[0]
            if match[1] is None:
                return "${"
            if (local := get(variables, name)) is not None:
                return _as_text(local).through(site)
            if self.template.declares(name) or isinstance(variables, Scalar):
                value = self._reference(name, site)
                return "" if value is None else _as_text(value)
            return seams.undeclared(site, variables, self.template)

        return substitute(text, r"\$\{(?:!|([^}]{0,400}+)\})|&\{(\w++)\}", replace)

    def _arm(self, arguments: tuple[Node, ...]) -> Node:
        return arguments[1] if self._condition(str(text_of(arguments[0]))) else arguments[2]

    def _condition(self, name: str) -> bool:
        if name not in self._conditions:
            self._conditions[name] = True  # ends a cycle, which CloudFormation would refuse
            self._conditions[name] = self._holds(get(self.template.root, "Conditions", name), name)
        return self._conditions[name]

    def _holds(self, node: Node | None, name: str) -> bool:
        self.template.step()
        self._depth += 1
        if self._depth > limits.NESTING:
            raise LimitExceeded(self.template.root.written[:1], f"conditions nest deeper than {limits.NESTING} levels")
        match call_of(node):
            case "Condition", Scalar(text=other):
                result = self._condition(other.raw)
            case "Not", Sequence(items=(only,)):
                result = not self._holds(only, name)
            case "And", Sequence(items=items):
                result = all(self._holds(item, name) for item in items)
            case "Or", Sequence(items=items):
                result = any(self._holds(item, name) for item in items)
            case "Equals", Sequence(items=(left, right)):
                result = self._equal(left, right)
            case _:
                result = self._decide(Comparison(name, frozenset(), usual=True, defaulted=False))
        self._depth -= 1
        return result

    def _equal(self, left: Node, right: Node) -> bool:
        comparing, self._comparing = self._comparing, True
        sides = self._text(left), self._text(right)
        self._comparing = comparing
        known = all(side.known is not None for side in sides)
        same = _spelling(left, sides[0]) == _spelling(right, sides[1])
        if known and not any(map(is_defaulted, sides)):
            return same
        words = [part.text.raw for side in (left, right) for part in walk(side) if isinstance(part, Scalar)]
        parameters = frozenset(word for word in words if word in self.template.parameters)
        return self._decide(Comparison(" ".join(sorted(words)), parameters, known and same, known))

    def _decide(self, comparison: Comparison) -> bool:
        self.met.append(comparison)
        return self._turned.get(comparison.key, comparison.usual)


def _spelling(node: Node, text: Text) -> str:
    """YAML's `True` and `yes` reach CloudFormation as "true"."""
    return str(node.value).lower() if isinstance(node, Scalar) and node.kind is Kind.BOOLEAN else text.raw


def _string(text: Text) -> Scalar:
    return Scalar(text, text, Style.LITERAL)


def _as_text(value: Node) -> Text:
    return value.text if isinstance(value, Scalar) else value.written.unknown("${…}")
