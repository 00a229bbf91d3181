"""Each name in `rx.__all__`, with its signature and its docstring."""

import ast
import inspect
import re
from collections.abc import Iterator
from typing import Any, is_typeddict

import rx
from rx.api import keywords

from .markdown import block, code, table
from .source import annotations, declared_fields, definition

# By the module that defines a name.
_SECTIONS = {
    "Goals": ("rx.api.goals", "rx.core.events"),
    "Errors": ("rx.core.errors",),
    "Memory": ("rx.api.memory", "rx.memory.passages"),
    "Plugins": ("rx.plugins.kinds", "rx.plugins.memory"),
}
_SECTION_OF = {module: title for title, modules in _SECTIONS.items() for module in modules}
_TAKERS = {"run": keywords.RunOptions, "ask": keywords.AskOptions, "resume": keywords.ResumeOptions}
_WIDTH = 80


def page() -> Iterator[str]:
    yield "# Python API"
    yield (
        "These names, [`rx.events`](events.md) and `rx.__version__` are public, and no other is. "
        "[Python](../python.md) and [plugins](../plugins.md) show their use. `Json` is "
        "`dict[str, Any]`, a `Tier` is `read`, `write` or `risky`, and `Tools` is a list of "
        "functions and names."
    )
    things = [getattr(rx, name) for name in rx.__all__ if name not in ("events", "__version__")]
    for title, modules in _SECTIONS.items():
        yield f"## {title}"
        here = [thing for thing in things if _SECTION_OF[thing.__module__] == title]
        here.sort(key=lambda t: (modules.index(t.__module__), inspect.getsourcelines(t)[1]))
        for thing in here:
            yield f"### rx.{thing.__name__}"
            yield from _class(thing) if inspect.isclass(thing) else _function(thing)
        if title == "Goals":
            yield from _keywords()


def _function(function: Any) -> Iterator[str]:
    yield block("python", _signature(definition(function), function.__name__))
    yield inspect.getdoc(function) or ""


def _signature(node: ast.FunctionDef, name: str) -> str:
    node.args.args = [argument for argument in node.args.args if argument.arg != "self"]
    arguments = re.sub(r"(?<=[\w\]])=", " = ", ast.unparse(node.args))
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    if len(line := f"{name}({arguments}){returns}") <= _WIDTH:
        return line
    # Every argument is annotated, so a comma before a name with a colon, `*` or `/` ends one.
    lines = re.sub(r", (?=\w+:|[*/])", ",\n    ", arguments)
    return f"{name}(\n    {lines},\n){returns}"


def _class(kind: type) -> Iterator[str]:
    if issubclass(kind, rx.RxError):
        parent = "" if kind is rx.RxError else " It is an `RxError`."
        about = kind.__doc__ or "Whatever keeps rx from its work. Its text gives the next step."
        yield f"{about}{parent} Its `exit_code` is {kind.exit_code}."
        return
    node, types = definition(kind), annotations(kind)
    source = inspect.getsource(kind).splitlines()
    methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    lines = [_signature(each, kind.__name__) for each in methods if each.name == "__init__"]
    if fields := [_field(field, types, source) for field in declared_fields(kind)]:
        lines.append("\n    ".join([f"class {kind.__name__}:", *fields]))
    yield block("python", "\n".join(lines).removesuffix(" -> None")) if lines else ""
    yield ast.get_docstring(node) or ""
    for method in (each for each in methods if not each.name.startswith("_")):
        name = f"{kind.__name__}.{method.name}"
        if method.decorator_list:  # a property
            yield block("python", f"{name}: {ast.unparse(method.returns)}")
        else:
            yield block("python", _signature(method, name))
        yield ast.get_docstring(method) or ""


def _field(field: ast.AnnAssign, types: dict[str, str], source: list[str]) -> str:
    name, default = ast.unparse(field.target), ast.unparse(field.value) if field.value else ""
    default = {"field(default_factory=dict)": "{}", "field(repr=False)": ""}.get(default, default)
    comment = "".join(source[field.lineno - 1].partition("  # ")[1:])
    return f"{name}: {types[name]}" + f" = {default}" * bool(default) + comment


def _keywords() -> Iterator[str]:
    yield "### Options"
    yield (
        "Each keyword means what its [flag](cli.md#rx-run) does, and `None` leaves it to the "
        'config. A `Path` may be a `str`, and a `Duration` seconds, `"10m"` or a `timedelta`.'
    )
    types: dict[str, str] = {}
    for kind in filter(is_typeddict, vars(keywords).values()):
        types |= annotations(kind)
    yield table(
        ["keyword", "type", "taken by"],
        (
            [
                code(name),
                code(written.removesuffix(" | None")),
                ", ".join(code(n) for n, kind in _TAKERS.items() if name in kind.__optional_keys__),
            ]
            for name, written in types.items()
        ),
    )
