"""Arranges scanned tokens into a tree with tree-sitter-bash.

The grammar reads an outline in which `x` stands for each simple command. A tree that leaves any
of them out is refused, so no command goes unjudged.
"""

from functools import cache
from typing import TYPE_CHECKING

from rx.guards.policy.limits import Unparseable, check_nesting
from rx.guards.policy.syntax.nodes import (
    Block,
    Chain,
    Function,
    Node,
    Pipeline,
    Redirect,
    Simple,
    Word,
    bare,
)

if TYPE_CHECKING:
    import tree_sitter

_JOINERS = (";", "&&", "||", "|")
_CLAUSES = ("elif_clause", "else_clause")
_SEQUENCES = (*_CLAUSES, "do_group", "case_item")


class Token:
    def __init__(
        self, mark: str, command: Simple | None = None, words: list[Word] | None = None
    ) -> None:
        self.mark, self.command, self.words = mark, command, words or []
        self.redirects: list[Redirect] = []  # of the compound command that this token closes


def build_tree(tokens: list[Token]) -> Node:
    return _flat_list(tokens) or _Outline(tokens).tree()


def _flat_list(tokens: list[Token]) -> Chain | None:
    """Most commands are a plain list of pipelines, and don't pay for loading the grammar."""
    if any(token.mark not in _JOINERS for token in tokens[1::2]):
        return None
    if tokens and not tokens[-1].command and tokens[-1].mark != ";":
        return None
    items: list[Node | str] = []
    for index, token in enumerate(tokens):
        if not index % 2 and not token.command:
            return None
        items.append(token.command or token.mark)
    return _chain(items)


def _chain(items: list[Node | str]) -> Chain:
    """Binds commands and the operators between them: `|` tightest, and `&` loosest."""
    links: list[tuple[str, Node]] = []
    operator, list_start = ";", 0
    for item in items:
        if item == "&":
            job = Block("subshell", Chain(links[list_start:]), [], [])
            links[list_start:] = [(";", job)]
            operator = ";"
        elif isinstance(item, str):
            operator = item
        elif operator == "|":
            before, last = links[-1]
            stages = last.stages if isinstance(last, Pipeline) else [last]
            links[-1] = (before, Pipeline([*stages, item]))
            operator = ";"
        else:
            list_start = len(links) if operator == ";" else list_start
            links.append((operator, item))
            operator = ";"
    return Chain(links)


@cache
def _parser() -> "tree_sitter.Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


class _Outline:
    def __init__(self, tokens: list[Token]) -> None:
        self._starting: dict[int, Token] = {}
        self._ending: dict[int, Token] = {}
        self._unused = {id(t) for t in tokens if t.command or t.words or t.redirects}
        marks: list[str] = []
        offset = 0
        for token in tokens:
            # bash needs no separator between two closers, as in `fi done`; the grammar does.
            if marks and marks[-1] in ("fi", "done", "esac", "}", ")") and _ends_list(token.mark):
                marks.append(";")
                offset += 2
            if token.mark == ";;" and marks and marks[-1] == ";":
                marks[-1] = " "
            self._starting[offset] = self._ending[offset + len(token.mark)] = token
            marks.append(token.mark)
            offset += len(token.mark) + 1
        self._text = " ".join(marks)

    def tree(self) -> Node:
        root = _parser().parse(self._text.encode()).root_node
        if root.has_error:
            raise Unparseable("its keywords and operators don't fit together")
        tree = self._sequence(root.children, 0)
        if self._unused:
            raise Unparseable("the grammar left a part of it out")
        return tree

    def _use(self, token: Token | None) -> Token:
        if token is None:
            raise Unparseable("the grammar split a word")
        self._unused.discard(id(token))
        return token

    def _sequence(self, nodes: "list[tree_sitter.Node]", depth: int) -> Chain:
        items: list[Node | str] = []
        waiting = nodes[::-1]
        while waiting:  # not recursive: a long list is a deep tree
            node = waiting.pop()
            if node.type in ("list", "pipeline"):
                waiting += node.children[::-1]
            elif node.type in _JOINERS or node.type == "&":
                items.append(node.type)
            elif node.is_named and node.type not in ("word", "variable_name", "extglob_pattern"):
                items.append(self._statement(node, depth))
        return _chain(items)

    def _statement(self, node: "tree_sitter.Node", depth: int) -> Node:
        check_nesting(depth)
        first = self._use(self._starting.get(node.start_byte))
        if node.type == "command" and first.command and node.end_byte == node.start_byte + 1:
            return first.command
        if node.type == "if_statement":
            return self._if(node, depth + 1)
        body = self._sequence(node.children if node.type != "command" else [], depth + 1)
        if node.type in _SEQUENCES:
            return Block("choice", body, [], first.words)
        match node.type:
            case "function_definition" if first.words:
                return Function(bare(first.words[0]), body)
            case "negated_command":
                return Block("negation", body, [], [])
            case "subshell":
                return Block("subshell", body, self._closing(node), [])
            case "compound_statement":
                return Block("group", body, self._closing(node), [])
            case "case_statement":
                return Block("choice", body, self._closing(node), first.words)
            case "for_statement" | "while_statement":
                if first.mark == "while":
                    body.links[-1] = ("&&", body.links[-1][1])
                return Block("loop", body, self._closing(node), first.words)
        raise Unparseable("a command is out of place")

    def _if(self, node: "tree_sitter.Node", depth: int) -> Block:
        """As `condition && { then; }`, followed by the other clauses, each of which may run."""
        children = node.children
        marks = [child.type for child in children]
        then = marks.index("then")
        rest = next(i for i, mark in enumerate(marks) if mark in (*_CLAUSES, "fi"))
        links: list[tuple[str, Node]] = [
            (";", self._sequence(children[:then], depth)),
            ("&&", self._sequence(children[then:rest], depth)),
            (";", self._sequence(children[rest:], depth)),
        ]
        return Block("group", Chain(links), self._closing(node), [])

    def _closing(self, node: "tree_sitter.Node") -> list[Redirect]:
        return self._use(self._ending.get(node.end_byte)).redirects


def _ends_list(mark: str) -> bool:
    return mark in ("then", "elif", "else", "fi", "do", "done", "esac", "}")
