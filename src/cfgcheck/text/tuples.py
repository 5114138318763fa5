"""`typing.NamedTuple`, made several times as fast.

The standard one compiles each annotation and a constructor for every class, which was an eighth of the time for one
file. Here all classes of one length share what `collections.namedtuple` compiled once. mypy sees the standard one.
"""

from typing import TYPE_CHECKING

__all__ = ["NamedTuple"]

if TYPE_CHECKING:
    from typing import NamedTuple
else:
    from collections import namedtuple
    from functools import cache
    from types import FunctionType

    @cache
    def _model(length):
        return namedtuple("Model", [f"field{index}" for index in range(length)])

    def _replace(self, **changes):
        changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
        if changes:
            raise ValueError(f"{type(self).__name__} has no {', '.join(changes)}")
        return changed

    def _asdict(self):
        return dict(zip(self._fields, self, strict=True))

    def _repr(self):
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"

    class _Maker(type):
        def __new__(cls, name, bases, body):
            fields = tuple(body["__annotations__"])
            model, defaults = _model(len(fields)), tuple(body.pop(field) for field in fields if field in body)
            code = model.__new__.__code__.replace(co_varnames=("_cls", *fields))
            members = {field: getattr(model, theirs) for field, theirs in zip(fields, model._fields, strict=True)}
            members |= {
                "__new__": FunctionType(code, model.__new__.__globals__, name, defaults),
                "__slots__": (),
                "__match_args__": fields,
                "__getnewargs__": model.__getnewargs__,
                "__repr__": _repr,
                "_fields": fields,
                "_replace": _replace,
                "_asdict": _asdict,
            }
            return type(name, (tuple,), members | body)

    NamedTuple = type.__new__(_Maker, "NamedTuple", (), {})
