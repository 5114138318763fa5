"""What the consumer's code does with a value that its schema refuses, from the schema's annotations.

`x-refused` maps a kind of refused value to an effect. `x-reads` names the conversion that the code applies first.
"""

from __future__ import annotations

import re
from enum import Enum

from cfgcheck.documents.schema.validator import ErrorKind, SchemaError, type_name
from cfgcheck.syntax.nodes import Kind, Scalar

TRUE_WORDS = frozenset({"true", "yes", "on", "1"})
FALSE_WORDS = frozenset({"false", "no", "off", "0"})


class Effect(Enum):
    TAKEN = "taken"
    """It works as it was meant to."""
    TOLERATED = "tolerated"
    """Nothing is known of the code, and the meaning is plain: null for nothing, 5 for "5"."""
    UNCERTAIN = "uncertain"
    """Nothing is known of the code."""
    IGNORED = "ignored"
    MISREAD = "misread"
    """It is used, as something other than what was written."""
    FAILS = "fails"


def effect_of(error: SchemaError) -> Effect:
    node = error.place.node
    actual = {"integer": "number", "timestamp": "number"}.get(type_name(node), type_name(node))
    if error.kind is ErrorKind.VALUE and actual != "string" and error.wanted:
        kinds = [actual, "value"]
    else:
        kinds = [actual if error.kind is ErrorKind.TYPE else error.kind.value]
    if isinstance(node, Scalar) and (effect := _converted(error, node)):
        return _annotated(error, [actual]) or effect
    if effect := _annotated(error, kinds):
        return effect
    match error.kind:
        case ErrorKind.UNKNOWN_KEY:
            return Effect.IGNORED
        case ErrorKind.EMPTY | ErrorKind.REPEAT:
            return Effect.TAKEN
        case ErrorKind.CLASH:
            return Effect.UNCERTAIN
    if effect := _annotated(error, ["*"]):
        return effect
    return Effect.TOLERATED if isinstance(node, Scalar) and _is_plain(error, node) else Effect.UNCERTAIN


def _annotated(error: SchemaError, kinds: list[str]) -> Effect | None:
    tables = [schema["x-refused"] for schema in error.place.schemas if "x-refused" in schema]
    return next((Effect(table[kind]) for kind in kinds for table in tables if kind in table), None)


def _converted(error: SchemaError, node: Scalar) -> Effect | None:
    """The outcome of the conversion that the code applies, where that settles it."""
    if error.kind not in (ErrorKind.TYPE, ErrorKind.VALUE):
        return None
    word = node.text.raw.strip().lower()
    match error.note("x-reads"):
        case "flag":  # util.translate_bool
            meant = word in TRUE_WORDS or word in FALSE_WORDS or node.kind is Kind.NULL
            return Effect.TAKEN if meant else Effect.IGNORED
        case "truth" if node.kind is Kind.STRING:  # any string but the empty one is true
            return Effect.TAKEN if word in TRUE_WORDS or not word else Effect.MISREAD
        case "truth":
            return Effect.TAKEN
        case "text" if word and error.kind is ErrorKind.TYPE:  # str()
            return Effect.TAKEN if str(node.value) == node.text.raw else Effect.MISREAD
        case "text" if node.kind is Kind.NULL:
            return Effect.TOLERATED
        case "list" if error.kind is ErrorKind.TYPE:  # util.get_cfg_option_list
            return Effect.TAKEN
        case "number" if error.kind is ErrorKind.TYPE or node.kind is Kind.STRING:
            return Effect.TAKEN if re.fullmatch(r"\d+(\.\d+)?", word) else None
        case "folded" if word in error.wanted or not word:  # lower-cased and stripped
            return Effect.TAKEN
    return None


def _is_plain(error: SchemaError, node: Scalar) -> bool:
    if error.kind is not ErrorKind.TYPE:
        return False
    if node.kind is Kind.STRING:
        word = node.text.raw.lower()
        numeric = word.isdigit() and not {"integer", "number"}.isdisjoint(error.wanted)
        return numeric or (word in TRUE_WORDS and "boolean" in error.wanted)
    if node.kind is Kind.INTEGER and "boolean" in error.wanted:
        return node.value in (0, 1)
    return node.kind is Kind.NULL or ("string" in error.wanted and str(node.value) == node.text.raw)
