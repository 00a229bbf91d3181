"""Holds a request to an SDK's typed dictionaries, which check nothing at run time themselves."""

import functools
import types
import typing
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Required, Union

from typing_extensions import is_typeddict


@functools.cache
def _fields(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind, include_extras=True)


def misfits(value: Any, kind: Any, where: str = "body") -> Iterator[str]:
    """Each unknown or missing field, and each value of the wrong type."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (Required, Annotated):
        yield from misfits(value, arguments[0], where)
    elif origin in (Union, types.UnionType):
        yield from min((list(misfits(value, one, where)) for one in arguments), key=len)
    elif origin is Literal:
        yield from [f"{where} is not one of {arguments}"] * (value not in arguments)
    elif is_typeddict(kind) and isinstance(value, dict):
        fields = _fields(kind)
        yield from (f"{where}.{name} is unknown" for name in value.keys() - fields.keys())
        for name, field in fields.items():
            if name in value:
                yield from misfits(value[name], field, f"{where}.{name}")
            elif typing.get_origin(field) is Required:
                yield f"{where}.{name} is missing"
    elif len(arguments) == 1 and isinstance(value, list):
        for position, item in enumerate(value):
            yield from misfits(item, arguments[0], f"{where}[{position}]")
    elif not _is_instance(value, origin or kind, is_list=len(arguments) == 1):
        yield f"{where} is no {kind}"


def _is_instance(value: Any, kind: Any, is_list: bool) -> bool:
    if is_list or is_typeddict(kind):
        return False
    return isinstance(value, int | float if kind is float else kind)
