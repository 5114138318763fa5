"""A frozen dataclass that is equal only to itself, without the `dataclasses` module.

Importing that module and running its decorator took a tenth of the time for one file. Values that are equal by their
fields are NamedTuples, whose `_replace` this shares.
"""

from __future__ import annotations

from typing import ClassVar, NoReturn, Self, dataclass_transform


@dataclass_transform(eq_default=False, frozen_default=True)
class Record:
    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._fields = tuple(cls.__annotations__)

    def __init__(self, *values: object, **named: object) -> None:
        self.__dict__.update(zip(self._fields, values, strict=False), **named)  # a default stays on the class

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} cannot be changed")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"

    def _replace(self, **changes: object) -> Self:
        """A copy, without what was cached on this one."""
        return type(self)(*map(self.__getattribute__, self._fields), **changes)
