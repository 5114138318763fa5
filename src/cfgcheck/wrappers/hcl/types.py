"""HCL's types, and the one type that several are converted to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple


class Form(Enum):
    """Each value is its name in messages."""

    STRING = "a string"
    NUMBER = "a number"
    BOOL = "a bool"
    LIST = "a list"
    SET = "a set"
    MAP = "a map"
    TUPLE = "a tuple"
    OBJECT = "an object"
    ANY = "any"
    """Terraform's own placeholder: in a constraint, for a bare null, for the elements of an empty list."""
    UNKNOWN = "unknown"
    """Terraform knows the type and we do not."""


PRIMITIVES = (Form.STRING, Form.NUMBER, Form.BOOL)
SEQUENCES = (Form.LIST, Form.SET, Form.TUPLE)
MAPPINGS = (Form.MAP, Form.OBJECT)
OPEN = (Form.ANY, Form.UNKNOWN)


class Type(NamedTuple):
    form: Form
    parts: tuple[Type, ...] = ()
    """A collection's one element type, or one for each element of a tuple or attribute of an object."""
    names: tuple[str, ...] = ()
    """An object's attributes, sorted."""

    def has(self, form: Form) -> bool:
        return self.form is form or any(part.has(form) for part in self.parts)

    @property
    def element(self) -> Type:
        """Of a list, a set or a map."""
        return self.parts[0] if self.form in (Form.LIST, Form.SET, Form.MAP) else UNKNOWN


STRING = Type(Form.STRING)
NUMBER = Type(Form.NUMBER)
BOOL = Type(Form.BOOL)
ANY = Type(Form.ANY)
UNKNOWN = Type(Form.UNKNOWN)


def list_of(element: Type) -> Type:
    return Type(Form.LIST, (element,))


def set_of(element: Type) -> Type:
    return Type(Form.SET, (element,))


def map_of(element: Type) -> Type:
    return Type(Form.MAP, (element,))


def family(form: Form) -> tuple[Form, ...]:
    """The forms that this one may be converted to."""
    return next((group for group in (PRIMITIVES, SEQUENCES, MAPPINGS) if form in group), OPEN)


def differ(one: Type, other: Type) -> bool:
    """Whether two types are certainly not the same, so that no values of theirs are equal."""
    if one.form in OPEN or other.form in OPEN:
        return False
    if one.form is not other.form or one.names != other.names or len(one.parts) != len(other.parts):
        return True
    return any(map(differ, one.parts, other.parts))


def unify(types: Sequence[Type], spend: Callable[[int], None]) -> Type | None:
    """What go-cty's `convert.UnifyUnsafe` gives: None where it refuses, UNKNOWN where we cannot tell."""
    spend(len(types))
    known = [type_ for type_ in types if type_.form not in OPEN]
    forms = {type_.form for type_ in known}
    if Form.STRING in forms and forms.issubset(PRIMITIVES):
        return STRING
    if UNKNOWN in types:
        return UNKNOWN
    if not known:
        return ANY
    if forms.issubset(PRIMITIVES):
        return known[0] if len(forms) == 1 else None
    if len(known) < len(types):
        return UNKNOWN  # with a bare null among collections, the result depends on who asks
    if not forms.issubset(family(known[0].form)):
        return None
    shapes = {(len(type_.parts), type_.names) for type_ in known}
    if forms in ({Form.TUPLE}, {Form.OBJECT}) and len(shapes) == 1:
        return _unify_part_by_part(known, spend)
    return _unify_as_collection(known, spend)


def _unify_part_by_part(types: Sequence[Type], spend: Callable[[int], None]) -> Type | None:
    """Tuples of one length, or objects with the same attributes."""
    columns = [unify(column, spend) for column in zip(*(type_.parts for type_ in types), strict=True)]
    parts = tuple(part for part in columns if part is not None)
    return types[0]._replace(parts=parts) if len(parts) == len(columns) else None


def _unify_as_collection(types: Sequence[Type], spend: Callable[[int], None]) -> Type | None:
    """A list, a set or a map of the one type that all their elements are converted to."""
    forms = {type_.form for type_ in types}
    element = unify([part for type_ in types for part in type_.parts], spend)
    if {Form.SET, Form.TUPLE} <= forms:
        # A tuple is known to become a set only where the sets need no conversion.
        sets = {type_ for type_ in types if type_.form is Form.SET}
        if element and Form.LIST not in forms and sets == {set_of(element)}:
            return set_of(element)
        return UNKNOWN
    if element is None:
        return None
    if forms == {Form.SET}:
        return set_of(element)
    return list_of(element) if forms.issubset(SEQUENCES) else map_of(element)
