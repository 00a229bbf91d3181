"""Fits a Python block that holds only a part of a file into that file.

A small model gives only the function that it has changed, however plainly it was asked for all.
"""

import ast
import textwrap
import warnings
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Import = ast.Import | ast.ImportFrom
_Body = Sequence[ast.stmt]


class _Unclear(Exception):
    """The block could mean more than one change."""


class _Change(NamedTuple):
    start: int  # the file's lines, counted from 0
    end: int
    lines: list[str]


def spliced(file: str, block: str, unwanted: Collection[str]) -> str | None:
    """None if the block is a whole file, or has no one place. What is `unwanted` is not kept."""
    try:
        is_indented = block[:1] in (" ", "\t")
        block = textwrap.dedent(block) if is_indented else block
        old, new = _parse(file), _parse(block)
        if not (old and new and _is_partial(old, new)):
            return None
        if is_indented and any(map(_has_long_string, new)):
            raise _Unclear
        lines = file.split("\n")
        splice = _Splice(lines, block.split("\n"))
        changes = [*splice.changes(old, new), *splice.removals(old, new, unwanted)]
        # From the end, so that each change finds its lines where they were.
        for start, end, replacement in sorted(changes, key=lambda change: change[:2])[::-1]:
            lines[start:end] = replacement
        _parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError, _Unclear):
        return None
    return "\n".join(lines)


def _parse(code: str) -> _Body:
    if "\r" in code:  # Python would count other lines than this module does
        raise _Unclear
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code).body


def _is_partial(old: _Body, new: _Body) -> bool:
    if _left_out(old, new):
        return True
    # Bare definitions say nothing about a file's imports, constants and main code.
    has_code = any(not isinstance(node, _Definition | _Import) for node in new)
    kinds = {isinstance(node, _Import) for node in new if not isinstance(node, _Definition)}
    others = (node for node in old if not isinstance(node, _Definition))
    return not has_code and any(isinstance(node, _Import) not in kinds for node in others)


def _left_out(old: _Body, new: _Body) -> list[_Definition]:
    """The functions, classes and methods that only the file has."""
    given = {node.name: node for node in new if isinstance(node, _Definition)}
    found: list[_Definition] = []
    for node in old:
        if isinstance(node, _Definition) and node.name not in given:
            found.append(node)
        elif isinstance(node, ast.ClassDef):
            found += _left_out(node.body, given[node.name].body)
    return found


class _Splice(NamedTuple):
    file: Sequence[str]
    block: Sequence[str]

    def changes(self, old: _Body, new: _Body) -> Iterator[_Change]:
        known, column = {ast.dump(node) for node in old}, old[0].col_offset
        for at, node in enumerate(new):
            if not isinstance(node, _Definition) and ast.dump(node) in known:
                continue
            same = _counterpart(node, old)
            if isinstance(same, ast.ClassDef) and isinstance(node, ast.ClassDef):
                if _outline(same) != _outline(node):
                    raise _Unclear
                yield from self.changes(same.body, node.body)
            elif same:
                start, end = _span(same)
                # Decorators are left out as readily as other functions are.
                start = start if getattr(node, "decorator_list", ()) else same.lineno - 1
                yield _Change(start, end, self._lines(node, same.col_offset))
            elif isinstance(node, _Import) and not column:
                yield self._import(node, old)
            elif isinstance(node, _Definition) and (column or not _is_a_method(node)):
                yield self._addition(node, old, new[at + 1 :])
            else:
                raise _Unclear

    def removals(self, old: _Body, new: _Body, unwanted: Collection[str]) -> Iterator[_Change]:
        if any(map(_is_a_method, new)):
            return
        for node in _left_out(old, new):
            if node.name in unwanted:
                start, end = _span(node)
                blank = takewhile(lambda line: not line.strip(), self.file[:start][::-1])
                yield _Change(start - len(list(blank)), end, [])

    def _import(self, node: ast.stmt, old: _Body) -> _Change:
        opening = takewhile(lambda other: isinstance(other, _Import) or _is_doc(other), old)
        if at := max((_span(other)[1] for other in opening), default=0):
            return _Change(at, at, self._lines(node, 0))
        return _Change(_span(old[0])[0], _span(old[0])[0], [*self._lines(node, 0), ""])

    def _addition(self, node: ast.stmt, old: _Body, following: _Body) -> _Change:
        column = old[0].col_offset
        lines, gap = self._lines(node, column), [""] * (1 if column else 2)
        # What follows it in the block may need it at once, as a decorator or a base class.
        names = {_name(other) for other in following} - {None}
        if users := [other for other in old if _name(other) in names]:
            return _Change(_span(users[0])[0], _span(users[0])[0], [*lines, *gap])
        end = _span(([other for other in old if isinstance(other, _Definition)] or old)[-1])[1]
        return _Change(end, end, [*gap, *lines])

    def _lines(self, node: ast.stmt, column: int) -> list[str]:
        text = "\n".join(self.block[slice(*_span(node))])
        if column == node.col_offset:
            return text.split("\n")
        if _has_long_string(node):
            raise _Unclear
        return textwrap.indent(textwrap.dedent(text), " " * column).split("\n")


def _name(node: ast.stmt) -> str | None:
    match node:
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return name
    return node.name if isinstance(node, _Definition) else None


def _span(node: ast.stmt) -> tuple[int, int]:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
    return first - 1, node.end_lineno or node.lineno


def _outline(node: ast.ClassDef) -> list[str]:
    return [ast.dump(part) for part in (*node.decorator_list, *node.bases, *node.keywords)]


def _counterpart(node: ast.stmt, old: _Body) -> ast.stmt | None:
    if (name := _name(node)) is None:
        return None
    same = [other for other in old if _name(other) == name]
    if not same and _is_a_method(node):
        classes = (other for other in old if isinstance(other, ast.ClassDef))
        same = [member for other in classes for member in other.body if _name(member) == name]
    neighbours = [other for other in old if other not in same]
    if len(same) > 1 or any(one.lineno == other.lineno for one in same for other in neighbours):
        raise _Unclear
    return same[0] if same else None


def _is_a_method(node: ast.stmt) -> bool:
    first = [arg.arg for arg in node.args.args[:1]] if isinstance(node, _Function) else []
    return first in (["self"], ["cls"])


def _is_doc(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _has_long_string(node: ast.AST) -> bool:
    """One that spans lines, and so would change with its indentation."""
    if isinstance(node, ast.Constant | ast.JoinedStr):
        return node.end_lineno != node.lineno
    return not _is_doc(node) and any(map(_has_long_string, ast.iter_child_nodes(node)))
