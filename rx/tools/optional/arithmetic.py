"""What the calculator's resident does: numbers, operators and math's functions, and no more."""

import ast
import math
import operator
import re
import statistics
import sys
import warnings
from collections.abc import Callable
from typing import Any

import simpleeval

from rx.core.events import Json
from rx.tools.result import Result, ToolError

_MOST_DIGITS = 100_000
_MOST_MODULAR_WORK = 2500**3  # in digits: enough for numbers of 8,192 bits
_MOST_CHARACTERS = 20_000
_MOST_FRAMES = 5_000  # a sum is as deep as it is long
_ROOM_FOR_NOTES = 200
_SIGNS = str.maketrans(
    {"^": "**", "\xd7": "*", "\xb7": "*", "\xf7": "/", "\u2212": "-", "\u03c0": "pi"}
)
_SYNTAX = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Name)
_FROM_MATH = """
    sqrt cbrt isqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh
    asinh acosh atanh degrees radians hypot floor ceil trunc fabs fmod gcd lcm gamma lgamma erf erfc
    isclose
"""


def _afford(digits: float) -> None:
    if digits >= _MOST_DIGITS:
        raise ToolError(f"A number in it would have over {_MOST_DIGITS:,} digits. Try logarithms.")


def _digits(number: float) -> float:
    return math.log10(max(abs(number), 1))


def _power(base: Any, exponent: Any, modulus: Any = None) -> Any:
    if modulus is None and isinstance(base, int) and isinstance(exponent, int):
        _afford(min(max(exponent, 0), 10 * _MOST_DIGITS) * _digits(base))
    elif modulus and _digits(exponent) * _digits(modulus) ** 2 > _MOST_MODULAR_WORK:
        raise ToolError("That power would take too long. Use a smaller exponent or modulus.")
    return pow(base, exponent, modulus)


def _shift(number: Any, places: Any) -> Any:
    _afford(min(places, 10 * _MOST_DIGITS) * math.log10(2) if number else 0)
    return number << places


def _perm(n: Any, k: Any = None) -> int:
    # Like `_comb`'s, a bound from below: what passes is quick, and is measured once it is known.
    factors = n if k is None else k
    _afford(min(factors, _MOST_DIGITS) * _digits(n // 3) if 0 <= factors <= n else 0)
    return math.perm(n, k)


def _comb(n: Any, k: Any) -> int:
    factors = min(k, n - k)
    _afford(min(factors, 10 * _MOST_DIGITS) * _digits(n // factors) if factors > 0 else 0)
    return math.comb(n, k)


def _round(number: Any, places: Any = None) -> Any:
    _afford(-(places or 0))
    return round(number, places)


def _real(value: Any) -> Any:
    if isinstance(value, complex):
        raise ToolError("The result is not a real number.")
    if isinstance(value, float) and not math.isfinite(value):
        raise OverflowError
    _afford(_digits(value))
    return value


def _checked(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: _real(function(*args))


_OPERATORS = simpleeval.DEFAULT_OPERATORS | {
    ast.Pow: _power,
    ast.LShift: _shift,
    ast.RShift: operator.rshift,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {n: getattr(math, n) for n in _FROM_MATH.split()} | {
    "abs": abs,
    "int": int,
    "float": float,
    "ln": math.log,
    "pow": _power,
    "round": _round,
    "factorial": lambda n: _perm(n),
    "perm": _perm,
    "comb": _comb,
    "xor": operator.xor,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "sum": lambda *numbers: sum(numbers),
    "mean": lambda *numbers: statistics.mean(numbers),
    "median": lambda *numbers: statistics.median(numbers),
}
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
_EVALUATOR = simpleeval.SimpleEval(
    {kind: _checked(function) for kind, function in _OPERATORS.items()},
    {name: _checked(function) for name, function in _FUNCTIONS.items()},
    _CONSTANTS,
)


def calculate(payload: Json) -> Result:
    sys.set_int_max_str_digits(0)
    sys.setrecursionlimit(_MOST_FRAMES)
    given = payload["expression"]
    try:
        value = _real(_EVALUATOR.eval(given, _parse(given)))
    except SyntaxError as error:
        raise ToolError(
            f"That is no expression: {error.msg.partition(';')[0]}. Write it as in Python, with "
            "every * and no thousands separators, such as 2 * (1500 + 4) ** 2."
        ) from error
    except (RecursionError, MemoryError) as error:
        raise ToolError("It is nested too deeply. Work it out in parts.") from error
    except ZeroDivisionError as error:
        raise ToolError("It divides by zero.") from error
    except OverflowError as error:
        raise ToolError(
            "A number in it is too large for a decimal (1e308). Whole numbers with // stay exact."
        ) from error
    except (ValueError, TypeError) as error:
        # The names of this file's own functions mean nothing to the model.
        why = re.sub(r"^[_<]\S*\(\) ", "a function ", str(error))
        raise ToolError(f"It has no value: {why}.") from error
    except (simpleeval.InvalidExpression, KeyError) as error:
        raise ToolError("It has an operator that is not for numbers.") from error
    note = "\n[^ was read as a power. For the other meaning, use xor(a, b).]" * ("^" in given)
    return Result(_written(value, payload["room"] - _ROOM_FOR_NOTES) + note)


def _parse(given: str) -> ast.expr:
    if len(given) > _MOST_CHARACTERS:
        raise ToolError(f"It is over {_MOST_CHARACTERS:,} characters long. Work it out in parts.")
    # Replaced in the text: as an operator, Python's ^ would bind more loosely than +.
    text = re.sub(r"\bmath\.", "", " ".join(given.translate(_SIGNS).split())).rstrip("= ")
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text, mode="eval").body
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in calls:
        match call.args:
            case [ast.List(items) | ast.Tuple(items)]:  # as in max([1, 2])
                call.args = items
    called = {call.func for call in calls}
    for node in ast.walk(tree):
        _vet(node, is_called=node in called)
    return tree


def _vet(node: ast.AST, *, is_called: bool) -> None:
    match node:
        case ast.Name(name) if name not in (_FUNCTIONS if is_called else _CONSTANTS):
            raise ToolError(
                f"{name:.40} is no {'function' if is_called else 'constant'}. The constants are "
                f"{', '.join(_CONSTANTS)}, and the functions {', '.join(sorted(_FUNCTIONS))}."
            )
        case ast.Name():
            pass
        case _ if is_called:
            raise ToolError("Only a function's name can stand before (. To multiply, write *.")
        case ast.keyword():
            raise ToolError("Give a function's arguments without their names.")
        case ast.Constant(int() | float()):
            pass
        case ast.Tuple():
            raise ToolError("Give one expression, with . for decimals and no thousands separators.")
        case ast.expr() if not isinstance(node, _SYNTAX):
            raise ToolError("It takes only numbers, operators and functions such as sqrt(2).")


def _written(value: float, room: int) -> str:
    text = repr(value)
    if len(text) <= room:
        return text
    return f"{text[:50]}...{text[-50:]}\n[The two ends of {len(text.lstrip('-')):,} digits.]"
