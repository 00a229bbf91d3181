"""The expressions of a flow: comparisons and logic over JSON values, in Python's syntax.

Evaluating one never fails. What is missing is null, and so is a sum or a length that makes no
sense; values that have no order are neither less nor greater.
"""

import ast
import json
import keyword
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

Values = Mapping[str, Any]
CONSTANTS = {"true": True, "false": False, "null": None}
_MOST_CHARACTERS, _MOST_DEPTH = 2000, 50
_MOST_BITS = 14_000  # Python prints no larger integer
_PLACEHOLDER = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


def _contains(item: Any, whole: Any) -> bool:
    return isinstance(whole, list | dict | str) and item in whole


def _of_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    def calculate(*values: Any) -> Any:
        is_sound = all(isinstance(value, int | float) for value in values)
        result = function(*values) if is_sound else None
        return None if isinstance(result, int) and result.bit_length() > _MOST_BITS else result

    return calculate


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: _contains,
    ast.NotIn: lambda item, whole: not _safely(_contains, item, whole),
    ast.Not: operator.not_,
    ast.USub: _of_numbers(operator.neg),
    ast.Add: _of_numbers(operator.add),
    ast.Sub: _of_numbers(operator.sub),
    ast.Mult: _of_numbers(operator.mul),
    ast.Div: _of_numbers(operator.truediv),
}
FUNCTIONS: dict[str, Callable[[Any], Any]] = {"len": len, "lower": str.lower}


class Expression:
    """Raises `ValueError` for a text that is none. `paths` holds each `name.field` that it uses."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        self.paths: list[tuple[str, ...]] = []
        self._source = f"({text}\n)"
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(f"is longer than {_MOST_CHARACTERS:,} characters. Shorten it")
        try:
            with warnings.catch_warnings(action="ignore"):
                self._tree = ast.parse(self._source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ValueError(f"is no expression: `{self.text:.80}`. {_hint(text)}") from error
        self._vet(self._tree, 0)

    def _vet(self, node: ast.expr, depth: int) -> None:
        if depth > _MOST_DEPTH:
            raise ValueError(f"nests more than {_MOST_DEPTH} deep. Simplify it")
        parts: list[ast.expr] = []
        match node:
            case _ if path := _path_of(node):
                self.paths += [path] * (path[0] not in CONSTANTS)
            case ast.Constant(value=str(v)) if re.search("[\ud800-\udfff]", v):
                raise ValueError("holds half of a surrogate pair. Write the character itself")
            case ast.Constant(value=str() | int() | float() as v) if not isinstance(v, bool):
                pass
            case ast.Constant(value=True | False | None):
                raise ValueError("must spell its constants true, false and null")
            case ast.Attribute(value=inner):
                parts = [inner]
            case ast.UnaryOp(op=op, operand=inner) if type(op) in _OPERATORS:
                parts = [inner]
            case ast.Subscript(value=left, slice=right):
                parts = [left, right]
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                parts = [left, right]
            case ast.BoolOp(values=parts) | ast.List(elts=parts):
                pass
            case ast.Compare(ops=ops) if all(type(op) in _OPERATORS for op in ops):
                parts = [node.left, *node.comparators]
            case ast.Call(func=ast.Name(id=name), args=[inner], keywords=[]) if name in FUNCTIONS:
                parts = [inner]
            case _:
                written = ast.get_source_segment(self._source, node) or self.text
                raise ValueError(
                    f"can't use `{written:.60}`. An expression has names, fields, texts, "
                    "numbers, lists, comparisons, in, and, or, not, + - * /, len() and lower()"
                )
        for part in parts:
            self._vet(part, depth + 1)

    def value(self, values: Values) -> Any:
        return _value(self._tree, values)


def _hint(text: str) -> str:
    if field := next(filter(keyword.iskeyword, re.findall(r"\.(\w+)", text)), None):
        return f"Write the field `.{field}` as ['{field}']"
    return "Write one like: len(plan.tasks) > 0"


def _path_of(node: ast.expr) -> tuple[str, ...]:
    fields: list[str] = []
    while isinstance(node, ast.Attribute) and len(fields) < _MOST_DEPTH:
        fields.append(node.attr)
        node = node.value
    return (node.id, *reversed(fields)) if isinstance(node, ast.Name) else ()


def _value(node: ast.expr, values: Values) -> Any:
    match node:
        case ast.Constant(value=constant):
            return constant
        case ast.Name(id=name):
            return CONSTANTS[name] if name in CONSTANTS else values.get(name)
        case ast.Attribute(value=inner, attr=field):
            return _safely(operator.getitem, _value(inner, values), field)
        case ast.Subscript(value=inner, slice=key):
            return _safely(operator.getitem, _value(inner, values), _value(key, values))
        case ast.List(elts=items):
            return [_value(item, values) for item in items]
        case ast.UnaryOp(op=sign, operand=inner):
            return _safely(_OPERATORS[type(sign)], _value(inner, values))
        case ast.BinOp(left=left, op=op, right=right):
            return _safely(_OPERATORS[type(op)], _value(left, values), _value(right, values))
        case ast.BoolOp(op=logic, values=operands):
            found = [_value(operand, values) for operand in operands]
            return next((v for v in found if bool(v) == isinstance(logic, ast.Or)), found[-1])
        case ast.Compare(left=left, ops=ops, comparators=others):
            sides = [_value(side, values) for side in (left, *others)]
            return all(_safely(_OPERATORS[type(o)], *sides[n : n + 2]) for n, o in enumerate(ops))
        case ast.Call(func=ast.Name(id=name), args=[inner]):
            return _safely(FUNCTIONS[name], _value(inner, values))
    raise AssertionError("it was vetted")


def _safely(function: Callable[..., Any], *values: Any) -> Any:
    with suppress(TypeError, LookupError, ArithmeticError):
        return function(*values)
    return None


class Template:
    """A text with `{{ EXPRESSION }}` in it. What is filled in is never read again."""

    def __init__(self, text: str) -> None:
        # No search starts after the last `}}`: each would run to the end of the text.
        head, closer, tail = text.rpartition("}}")
        self._pieces = _PLACEHOLDER.split(head + closer)
        self._pieces[-1] += tail
        self._expressions = [Expression(piece) for piece in self._pieces[1::2]]
        self.paths = [path for expression in self._expressions for path in expression.paths]

    def filled(self, values: Values) -> str:
        pieces = list(self._pieces)
        pieces[1::2] = (as_text(expression.value(values)) for expression in self._expressions)
        return "".join(pieces).strip()


def as_text(value: Any) -> str:
    """For a person or a model."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value[0] if len(value) == 1 else "\n".join(f"- {item}" for item in value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
