"""Expands words as bash would, into each list of arguments that they may become."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import product
from math import prod
from typing import TypeVar

from rx.guards.policy import limits
from rx.guards.policy.findings import UNKNOWN, Argv
from rx.guards.policy.limits import TooComplex
from rx.guards.policy.places import Places
from rx.guards.policy.scope import INHERITED, ITEM_SEPARATOR, Scope, unknown_from
from rx.guards.policy.syntax.nodes import Array, Parameter, Piece, Substitution, Text, Word

T = TypeVar("T")

PARENT_PROCESS = UNKNOWN + "\4"
SUBSTITUTED_FILE = "/dev/fd/63\5"  # followed by what a reader of `<(...)` would find in it
_SPLIT = "\6"  # where a word falls apart into arguments
_SOME_NUMBER = "1" + UNKNOWN
# Real text must not pass for one of the separators, nor quoted braces for those that expand.
_NO_SEPARATORS = str.maketrans(_SPLIT + ITEM_SEPARATOR, "\ufffd\ufffd")
_HIDE_BRACES = str.maketrans("{,}", "\ufdd0\ufdd1\ufdd2")
_SHOW_BRACES = str.maketrans("\ufdd0\ufdd1\ufdd2", "{,}")
_GIVEN = {"IFS": " ", "SHELL": "/bin/sh", "BASH": "/bin/bash", "0": "bash", "TMPDIR": "/tmp"}
_GIVEN |= {"PPID": PARENT_PROCESS} | dict.fromkeys(("$", "!", "?", "#", "RANDOM"), _SOME_NUMBER)


class Expander:
    def __init__(self, scope: Scope, places: Places, run: Callable[[Substitution], str]) -> None:
        self._scope, self._places, self._run = scope, places, run

    def arguments(self, words: list[Word]) -> list[Argv]:
        choices = [self._choices(word) for word in words]
        return [
            tuple(field for fields in combination for field in fields)
            for combination in _combinations(choices, lambda each: (_blur(map("".join, each)),))
        ]

    def value(self, word: Word) -> list[str]:
        """Unsplit, as in an assignment."""
        return self._texts(word, split=False)

    def _choices(self, word: Word) -> list[Argv]:
        first = word[0]
        if len(word) == 1 and isinstance(first, Text) and _is_plain(first.text):
            return [(first.text,)]
        kept = any(isinstance(p, Text) and p.quoted for p in word) and not _is_list(word)
        braces = any(map(_opens_braces, word))
        choices: list[Argv] = []
        for text in self._texts(word, split=True, braces=braces):
            fields = [field for field in text.split(_SPLIT) if field] or ([""] if kept else [])
            if braces:
                expanded = (each for field in fields for each in _expand_braces(field, 0))
                fields = [each.translate(_SHOW_BRACES) for each in expanded]
            if _starts_with_tilde(word) or _opens_braces(first):
                fields = [self._home(field) for field in fields]
            choices.append(tuple(fields))
        return choices

    def _texts(self, word: Word, *, split: bool, braces: bool = False) -> list[str]:
        choices = [self._piece(piece, split) for piece in word]
        for index, piece in enumerate(word if braces else ()):
            if not isinstance(piece, Text) or piece.quoted:
                choices[index] = [text.translate(_HIDE_BRACES) for text in choices[index]]
        texts = ["".join(each) for each in _combinations(choices, _blur)]
        if sum(map(len, texts)) > 2 * limits.CHARACTERS:
            raise TooComplex("expands to too much text")
        return [self._home(t) for t in texts] if not split and _starts_with_tilde(word) else texts

    def _home(self, text: str) -> str:
        head, slash, rest = text.partition("/")
        if not head.startswith("~") or UNKNOWN in head:
            return text
        if head in ("~+", "~-"):
            values = self._lookup("PWD" if head == "~+" else "OLDPWD")
            return (values[0] if len(values) == 1 else UNKNOWN) + slash + rest
        return self._places.expand_home(head) + slash + rest

    def _piece(self, piece: Piece, split: bool) -> list[str]:
        if isinstance(piece, Text):
            return [piece.text.translate(_NO_SEPARATORS)]
        if isinstance(piece, Array):
            return [ITEM_SEPARATOR.join(items) for items in self.arguments(piece.items)]
        if isinstance(piece, Substitution):
            output = self._run(piece).rstrip("\n").translate(_NO_SEPARATORS)
            if piece.opener != "$(":
                return [SUBSTITUTED_FILE + output]
            values = [output]
        else:
            values = self._parameter(piece)
        if not split:
            return [value.replace(ITEM_SEPARATOR, " ") for value in values]
        if piece.quoted:
            between = " " if isinstance(piece, Parameter) and piece.name == "*" else _SPLIT
            return [value.replace(ITEM_SEPARATOR, between) for value in values]
        blanks = "".join(self._scope.variables.get("IFS", ())).replace(UNKNOWN, "")
        table = dict.fromkeys(map(ord, f" \t\n{ITEM_SEPARATOR}{blanks}"), _SPLIT)
        return [value.translate(table) for value in values]

    def _parameter(self, parameter: Parameter) -> list[str]:
        name, _, operator, operand = parameter
        operands = self.value(operand)
        if name == "((" or (name.startswith("#") and name != "#"):
            return [_SOME_NUMBER]
        values = self._lookup(name)
        if operator != "[@]" and name not in "@*":
            values = [value.partition(ITEM_SEPARATOR)[0] for value in values]
        if operator in (":-", "-", ":=", "="):
            unset = self._places.local and name not in os.environ
            held = [value for value in values if value and not (unset and value == INHERITED)]
            certain = held == values and not any(UNKNOWN in value for value in values)
            values = (
                held
                if certain
                else [*held, *operands, *([""] * ("" in values and ":" not in operator))]
            )
        elif operator in (":+", "+"):
            values = ["", *operands]
        elif operator in ("%", "%%") and operands == ["/"]:
            values = [value.removesuffix("/") for value in values]
        elif operator not in ("", "[@]", ":?", "?"):
            values = [unknown_from(*values, *operands)]
        return list(dict.fromkeys(value.replace(INHERITED, UNKNOWN) for value in values))

    def _lookup(self, name: str) -> list[str]:
        variables = self._scope.variables
        if name.isdigit() and name != "0":
            index = int(name[:6]) - 1
            lists = [items.split(ITEM_SEPARATOR) for items in sorted(variables["@"])]
            return [
                items[index] if index < len(items) else UNKNOWN if UNKNOWN in items else ""
                for items in lists
            ]
        given = {"PWD": sorted(self._scope.folders), "HOME": [self._places.home]}.get(name)
        if name == "RX_HOME":
            given = self._places.rx_files[:1]
        given = given or [_GIVEN.get(name, INHERITED)]
        values = sorted(variables.get("@" if name == "*" else name, [INHERITED]))
        return [each for value in values for each in (given if value == INHERITED else [value])]


def _blur(texts: Iterable[str]) -> str:
    return unknown_from(*texts)


def _combinations(choices: list[list[T]], blur: Callable[[list[T]], T]) -> Iterable[tuple[T, ...]]:
    while prod(map(len, choices)) > limits.ALTERNATIVES:
        widest = max(choices, key=len)
        choices = [[blur(each)] if each is widest else each for each in choices]
    return product(*choices)


def _is_plain(text: str) -> bool:
    return "{" not in text and "~" not in text and text.isprintable()


def _is_list(word: Word) -> bool:
    return any(isinstance(p, Parameter) and (p.name == "@" or p.operator == "[@]") for p in word)


def _starts_with_tilde(word: Word) -> bool:
    first = word[0] if word else None
    return isinstance(first, Text) and not first.quoted and first.text.startswith("~")


def _opens_braces(piece: Piece) -> bool:
    return isinstance(piece, Text) and not piece.quoted and "{" in piece.text


def _expand_braces(text: str, depth: int) -> list[str]:
    found = re.search(r"\{([^{},]*+,[^{}]*+)\}|\{(-?\w+)\.\.(-?\w+)(?:\.\.\d+)?\}", text)
    if not found:
        return [text]
    limits.check_nesting(depth)
    # A range is stood for by its ends.
    choices = found[1].split(",") if found[1] else [found[2], found[3]]
    results: list[str] = []
    for choice in choices:
        results += _expand_braces(text[: found.start()] + choice + text[found.end() :], depth + 1)
        if len(results) > limits.BRACE_WORDS:
            raise TooComplex(f"expands braces to more than {limits.BRACE_WORDS:,} words")
    return results
