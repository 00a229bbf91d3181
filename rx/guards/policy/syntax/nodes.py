"""The pieces of a parsed command."""

from typing import Literal, NamedTuple


class Text(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${name<operator><operand>}`. Arithmetic is one with the name `((`."""

    name: str
    quoted: bool
    operator: str = ""
    operand: "Word" = ()


class Substitution(NamedTuple):
    body: "Node"
    opener: str  # "$(", "<(" or ">("
    quoted: bool


class Array(NamedTuple):
    items: "list[Word]"


Piece = Text | Parameter | Substitution | Array
Word = tuple[Piece, ...]


class Redirect:
    """Mutable, because a heredoc's body becomes its target only when the line has ended."""

    def __init__(self, operator: str, descriptor: str, target: Word) -> None:
        self.operator, self.descriptor, self.target = operator, descriptor, target


class Simple(NamedTuple):
    words: list[Word]
    redirects: list[Redirect]
    source: str


class Chain(NamedTuple):
    """Commands, each with the operator before it: `;`, `&&` or `||`."""

    links: "list[tuple[str, Node]]"


class Pipeline(NamedTuple):
    stages: "list[Node]"


class Block(NamedTuple):
    """A compound command. The body of a `choice` or a `loop` may be skipped."""

    kind: Literal["group", "subshell", "negation", "choice", "loop"]
    body: "Node"
    redirects: list[Redirect]
    words: list[Word]  # a `for` loop's variable and values, or the words of a `case`


class Function(NamedTuple):
    name: str
    body: "Node"


Node = Simple | Chain | Pipeline | Block | Function


def bare(word: Word) -> str:
    """The word's text if nothing in it is quoted or expanded, as a reserved word must be."""
    only = word[0] if len(word) == 1 else None
    return only.text if isinstance(only, Text) and not only.quoted else ""
