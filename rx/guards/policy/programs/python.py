"""The commands that Python code spells out in full. A refused model often tries one that way."""

import ast
import warnings
from collections.abc import Iterator

from rx.guards.policy.findings import UNKNOWN
from rx.guards.policy.invocation import Invocation

_STARTERS = {
    *(f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output", "Popen")),
    *("subprocess.getoutput", "subprocess.getstatusoutput", "os.system", "os.popen"),
}


def judge_python(call: Invocation, code: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    imported, output = dict(_imports(nodes)), call.output
    calls = [(_name_of(node.func, imported), node) for node in nodes if isinstance(node, ast.Call)]
    moves = [UNKNOWN] * any(name.endswith(".chdir") for name, _ in calls)
    for name, node in calls:
        given = {each.arg: each.value for each in node.keywords}
        if name not in _STARTERS or not (first := node.args[0] if node.args else given.get("args")):
            continue
        scope = call.within([*moves, _text(given["cwd"]) or UNKNOWN] if "cwd" in given else moves)
        if command := _text(first):
            call.shell(command, scope, "")
        elif (words := tuple(map(_text, getattr(first, "elts", ())))) and all(words):
            call.start(words, scope, "")
    call.output = output


def _imports(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((each.asname or each.name, module + each.name) for each in node.names)


def _name_of(function: ast.expr, imported: dict[str, str]) -> str:
    match function:
        case ast.Name(name):
            return imported.get(name, name)
        case ast.Attribute(ast.Name(module), name):
            return f"{imported.get(module, module)}.{name}"
    return ""


def _text(node: ast.expr) -> str:
    """Empty unless it is written out."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
