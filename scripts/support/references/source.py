"""Signatures as they are written, since each Python prints a live one in its own way."""

import ast
import inspect
import textwrap
from typing import Any, Literal, get_args, get_origin


def definition(thing: Any) -> Any:
    tree = ast.parse(textwrap.dedent(inspect.getsource(thing)))
    return _Constants(vars(inspect.getmodule(thing))).visit(tree.body[0])


class _Constants(ast.NodeTransformer):
    """Puts a constant's value in place of its name, which is not public."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._names.get(node.id)
        return ast.Constant(value) if node.id.isupper() and type(value) in (str, float) else node


def declared_fields(kind: type) -> list[ast.AnnAssign]:
    fields = (node for node in definition(kind).body if isinstance(node, ast.AnnAssign))
    return [field for field in fields if ast.unparse(field.annotation) != "ClassVar"]


def annotations(kind: type) -> dict[str, str]:
    """With each alias for a choice of texts spelt out."""
    return {
        ast.unparse(field.target): _spelt_out(ast.unparse(field.annotation), kind)
        for field in declared_fields(kind)
    }


def _spelt_out(annotation: str, owner: type) -> str:
    alias = vars(inspect.getmodule(owner)).get(annotation)
    if get_origin(alias) is Literal:
        return f"Literal{list(get_args(alias))}"
    return annotation
