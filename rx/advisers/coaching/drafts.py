"""What is plainly wrong with a file's new text, before it is written."""

import ast
import builtins
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress

_PARSED_CHARS = 200_000
_DEFINITION = re.compile(
    r"(?m)^(?:export )?(?:default |pub )?(?:async )?(?:def|class|function|func|fn) (\w+)"
)


def _python(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _nodes(text: str) -> list[ast.AST]:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return list(ast.walk(_python(text))) if len(text) <= _PARSED_CHARS else []
    return []


def undefined_names(text: str) -> set[str]:
    """Those that Python code reads, and binds nowhere in any scope."""
    read, bound = set[str](), set(dir(builtins))
    for node in _nodes(text):
        match node:
            case ast.Name(name, ast.Load()):
                read.add(name)
            case ast.alias("*"):
                return set()
            case ast.alias(name, other):
                bound.add(other or name.partition(".")[0])
            case _:
                bound.update(getattr(node, field, "") for field in ("id", "name", "arg", "rest"))
    return {name for name in read - bound if not name.startswith("__")}


def only_defines(text: str) -> bool:
    """Whether Python code would do nothing when it is run."""
    idle = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
    match _nodes(text):
        case [ast.Module(body), *_]:
            return all(isinstance(node, idle) for node in body)
    return False


_PARSERS: dict[str, tuple[str, Callable[[str], object]]] = {
    "py": ("Python", _python),
    "json": ("JSON", json.loads),
    "toml": ("TOML", tomllib.loads),
}


def syntax_fault(path: str, text: str) -> str | None:
    kind, parse = _PARSERS.get(path.rpartition(".")[2], ("", None))
    if parse is None or len(text) > _PARSED_CHARS:
        return None
    try:
        parse(text)
    except SyntaxError as error:
        return f"it is not valid {kind}: {error.msg}, at line {error.lineno}"
    except ValueError as error:
        return f"it is not valid {kind}: {error}"
    except (RecursionError, MemoryError):
        return None
    return None


def lost_definitions(before: str, after: str, unwanted: set[str]) -> list[str]:
    """Those that the new text lacks, though the user has not asked for them to go."""
    kept = set(re.findall(r"\w+", after))
    lost = [name for name in dict.fromkeys(_DEFINITION.findall(before)) if name not in kept]
    return [name for name in lost if name not in unwanted]
