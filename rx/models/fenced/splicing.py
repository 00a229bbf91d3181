"""Fits a Python block that holds only some of a file's definitions into that file.

A small model gives only the function that it has changed, however plainly it was asked for all.
"""

import ast
import textwrap
import warnings
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Import = ast.Import | ast.ImportFrom
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class _Unclear(Exception):
    """The block could mean more than one change."""


class _Change(NamedTuple):
    start: int  # the file's lines, counted from 0
    end: int
    text: str


def spliced(file: str, block: str, unwanted: Collection[str]) -> str | None:
    """None if the block is a whole file, or has no one place. `unwanted` names may be left out."""
    try:
        block = textwrap.dedent(block) if block[:1].isspace() else block
        old, new = _parse(file), _parse(block)
        left_out = _left_out(old.body, new.body)
        if not left_out or not left_out.isdisjoint(unwanted):
            return None
        lines = file.split("\n")
        changes = list(_changes(old.body, new.body, block.split("\n")))
        # From the end, so that each change finds its lines where they were.
        for start, end, text in sorted(changes, key=lambda change: change[:2])[::-1]:
            lines[start:end] = text.split("\n")
        _parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError, _Unclear):
        return None
    return "\n".join(lines)


def _parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def _names(body: Sequence[ast.stmt]) -> set[str]:
    return {node.name for node in body if isinstance(node, _Definition)}


def _left_out(old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> set[str]:
    """The functions, classes and methods that only the file has."""
    classes = {node.name: node for node in new if isinstance(node, ast.ClassDef)}
    names = _names(old) - _names(new)
    for node in old:
        if isinstance(node, ast.ClassDef) and node.name in classes:
            names |= _names(node.body) - _names(classes[node.name].body)
    return names


def _name(node: ast.stmt) -> str | None:
    match node:
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return name
    return node.name if isinstance(node, _Definition) else None


def _span(node: ast.stmt) -> tuple[int, int]:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
    return first - 1, node.end_lineno or node.lineno


def _text(node: ast.stmt, lines: Sequence[str], column: int) -> str:
    text = "\n".join(lines[slice(*_span(node))])
    if column == node.col_offset:
        return text
    return textwrap.indent(textwrap.dedent(text), " " * column)


def _changes(
    old: Sequence[ast.stmt], new: Sequence[ast.stmt], lines: Sequence[str]
) -> Iterator[_Change]:
    known, column = {ast.dump(node) for node in old}, old[0].col_offset
    definitions = [node for node in old if isinstance(node, _Definition)] or old
    for node in new:
        if ast.dump(node) in known:
            continue
        same = _counterpart(node, old)
        if isinstance(same, ast.ClassDef) and isinstance(node, ast.ClassDef):
            if _outline(same) != _outline(node):
                raise _Unclear
            yield from _changes(same.body, node.body, lines)
        elif same:
            start, end = _span(same)
            # Decorators are left out as readily as other functions are.
            start = start if getattr(node, "decorator_list", ()) else same.lineno - 1
            yield _Change(start, end, _text(node, lines, same.col_offset))
        elif isinstance(node, _Import) and not column:
            opening = takewhile(lambda n: isinstance(n, _Import) or _is_doc(n, old), old)
            if at := max((_span(n)[1] for n in opening), default=0):
                yield _Change(at, at, _text(node, lines, 0))
            else:
                yield _Change(_span(old[0])[0], _span(old[0])[0], _text(node, lines, 0) + "\n")
        elif isinstance(node, _Definition) and (column or not _is_a_method(node)):
            at = _span(definitions[-1])[1]
            yield _Change(at, at, ("\n" if column else "\n\n") + _text(node, lines, column))
        else:
            raise _Unclear


def _outline(node: ast.ClassDef) -> list[str]:
    return [ast.dump(part) for part in (*node.decorator_list, *node.bases, *node.keywords)]


def _counterpart(node: ast.stmt, old: Sequence[ast.stmt]) -> ast.stmt | None:
    if (name := _name(node)) is None:
        return None
    same = [other for other in old if _name(other) == name]
    if not same and _is_a_method(node):
        classes = (other for other in old if isinstance(other, ast.ClassDef))
        same = [member for other in classes for member in other.body if _name(member) == name]
    neighbours = [other for other in old if other not in same]
    if len(same) > 1 or any(s.lineno == n.lineno for s in same for n in neighbours):
        raise _Unclear
    return same[0] if same else None


def _is_a_method(node: ast.stmt) -> bool:
    return isinstance(node, _Function) and [a.arg for a in node.args.args[:1]] in (
        ["self"],
        ["cls"],
    )


def _is_doc(node: ast.stmt, body: Sequence[ast.stmt]) -> bool:
    return node is body[0] and isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
