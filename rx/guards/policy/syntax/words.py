"""Reads one shell word: its quotes, escapes, parameters and substitutions."""

import re
from abc import ABC, abstractmethod

from rx.guards.policy import limits
from rx.guards.policy.limits import TooComplex, Unparseable
from rx.guards.policy.syntax.nodes import Array, Node, Parameter, Piece, Substitution, Text, Word

_BARE = re.compile(r"""[^ \t\n;&|()<>\\'"`$]+""")
_QUOTED = re.compile(r"""[^\\"`$}']+""")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")

# Rarely needed, so left for `re` to compile on first use.
_BRACED_HEAD = r"([!#]?(?:\w+|[@*#?$!-]))(\[[@*]\])?(:?[-=?+]|%%?|##?)?"
_ANSI_ESCAPE = r"(?s)\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|c.|.)"
_PARENTHESES = r"""(?s)\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[()]"""
_LETTER_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def decode_escapes(text: str) -> str:
    """As in `$'...'`, where a NUL ends the text."""

    def decode(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            return chr(int(code, 8) & 0xFF)
        if len(code) == 1:
            return _LETTER_ESCAPES.get(code, escape[0])
        number = ord(code[1]) & 0x1F if code[0] == "c" else int(code[1:], 16)
        return chr(number) if number < 0xD800 else "\ufffd"

    return re.sub(_ANSI_ESCAPE, decode, text).partition("\0")[0] if "\\" in text else text


class Budget:
    """Shared by every text that one command leads to."""

    def __init__(self) -> None:
        self._tokens = self._characters = 0

    def spend(self, characters: int = 0) -> None:
        self._tokens += 1
        self._characters += characters
        if self._tokens > limits.TOKENS:
            raise TooComplex(f"has more than {limits.TOKENS:,} words and operators")
        if self._characters > 4 * limits.CHARACTERS:
            raise TooComplex("expands to too much text")


class WordReader(ABC):
    def __init__(self, text: str, budget: Budget, depth: int) -> None:
        limits.check_nesting(depth)
        budget.spend(len(text))
        self.text, self.at, self.budget, self.depth = text, 0, budget, depth

    @abstractmethod
    def commands(self, *, until_parenthesis: bool = False) -> Node: ...

    def inner(self, text: str) -> "WordReader":
        return type(self)(text, self.budget, self.depth + 1)

    def peek(self, length: int = 1) -> str:
        return self.text[self.at : self.at + length]

    def take(self, pattern: re.Pattern[str] | str, expected: str = "") -> re.Match[str]:
        compiled = re.compile(pattern) if isinstance(pattern, str) else pattern
        found = compiled.match(self.text, self.at)
        if not found:
            raise Unparseable(f"{expected} is missing")
        self.at = found.end()
        return found

    def skip_blanks(self) -> None:
        self.take(_BLANKS)

    def word(self) -> Word:
        """Empty at an operator or the end."""
        pieces: list[Piece] = []
        while character := self.peek():
            if character in " \t\n;&|)" or (character in "<>" and self.peek(2)[1:] != "("):
                break
            self.budget.spend()
            if character == "(":
                last = pieces[0] if len(pieces) == 1 else None
                if not (isinstance(last, Text) and last.text.endswith("=")):
                    break
                pieces.append(self._array())
            elif character in "<>":
                pieces.append(self._substitution(quoted=False))
            elif character in "\\'\"`$":
                pieces += self._special(character)
            else:
                run = self.take(_BARE)[0]
                last = pieces[-1] if pieces else None
                if isinstance(last, Text) and not last.quoted:  # split by a line continuation
                    pieces[-1] = Text(last.text + run, False)
                else:
                    pieces.append(Text(run, False))
        return tuple(pieces)

    def _special(self, character: str) -> list[Piece]:
        if character == "\\":
            escaped = self.peek(2)[1:]
            self.at += 1 + len(escaped)
            return [] if escaped == "\n" else [Text(escaped or "\\", True)]
        if character == "'":
            return [Text(self.take(r"'([^']*)'", "a closing '")[1], True)]
        if self.peek(2) == "$'":
            body = self.take(r"(?s)\$'((?:[^'\\]+|\\.)*+)'", "a closing '")[1]
            return [Text(decode_escapes(body), True)]
        if character == '"' or self.peek(2) == '$"':
            self.at += 1 if character == '"' else 2
            return [Text("", True), *self.quoted_text('"')]
        return [self._expansion(quoted=False)]

    def quoted_text(self, closer: str = "") -> Word:
        """Text as between double quotes. With no closer it runs to the end, as a heredoc does."""
        pieces: list[Piece] = []
        while (character := self.peek()) != closer:
            if not character:
                raise Unparseable(f"a closing {closer} is missing")
            if character in "$`":
                self.budget.spend()
                pieces.append(self._expansion(quoted=True, in_quotes=closer == '"'))
            elif closer == "}" and character in "'\"":
                pieces += self._quotes_in_operand(character)
            elif character == "\\":
                escaped = self.peek(2)[1:]
                self.at += 1 + len(escaped)
                if escaped != "\n":
                    kept = "" if escaped and escaped in f"$`\\{closer}" else "\\"
                    pieces.append(Text(kept + escaped, True))
            elif character in "\"}'":
                self.at += 1
                pieces.append(Text(character, True))
            else:
                pieces.append(Text(self.take(_QUOTED)[0], True))
        self.at += len(closer)
        return tuple(pieces)

    def _quotes_in_operand(self, quote: str) -> Word:
        if quote == '"':
            return tuple(self._special(quote))
        # Within double quotes these hide a brace, but what they hold is still expanded.
        return self.inner(self.take(r"'([^']*)'", "a closing '")[1]).quoted_text()

    def _expansion(self, *, quoted: bool, in_quotes: bool = False) -> Piece:
        if self.peek() == "`":
            body = self.take(r"(?s)`((?:[^`\\]+|\\.)*+)`", "a closing `")[1]
            body = re.sub(r'\\([$`\\"])' if in_quotes else r"\\([$`\\])", r"\1", body)
            return Substitution(self.inner(body).commands(), "$(", quoted)
        if self.peek(3) == "$\\\n":
            raise Unparseable("a line ends straight after $")
        if self.peek(3) == "$((" and (sum_ := self.arithmetic(self.at + 1)):
            return sum_
        if self.peek(2) == "$(":
            return self._substitution(quoted=quoted)
        if self.peek(2) == "${":
            return self._braced(quoted)
        self.at += 1
        if _NAME.match(self.text, self.at):
            return Parameter(self.take(_NAME)[0], quoted)
        return Text("$", quoted)

    def _braced(self, quoted: bool) -> Parameter:
        self.at += 2
        name, all_items, operator = self.take(_BRACED_HEAD, "a name after ${").groups()
        self._descend()
        operand = self.quoted_text("}")
        self.depth -= 1
        if all_items and not operator and not operand:
            return Parameter(name, quoted, "[@]")
        return Parameter(name, quoted, operator or ("other" if operand else ""), operand)

    def _substitution(self, *, quoted: bool) -> Substitution:
        opener = self.peek(2)
        self.at += 2
        self._descend()
        body = self.commands(until_parenthesis=True)
        self.depth -= 1
        return Substitution(body, opener, quoted)

    def arithmetic(self, start: int) -> Parameter | None:
        """Reads `((...))` at `start`, unless it is two subshells, one inside the other."""
        opened = 0
        for found in re.compile(_PARENTHESES).finditer(self.text, start + 1):
            self.budget.spend()
            opened += (found[0] == "(") - (found[0] == ")")
            if not opened:
                if not self.text.startswith(")", found.end()):
                    return None
                self.at = found.end() + 1
                inside = self.inner(self.text[start + 2 : found.start()]).quoted_text()
                return Parameter("((", True, "", inside)
        return None

    def _array(self) -> Array:
        self.at += 1
        self._descend()
        items = []
        while self.skip_lines() != ")":
            items.append(self.word())
            if not items[-1]:
                raise Unparseable("an array's closing ) is missing")
        self.at += 1
        self.depth -= 1
        return Array(items)

    def skip_lines(self) -> str:
        """Passes blanks, comments and newlines, and returns the next character."""
        self.skip_blanks()
        while self.peek() == "\n":
            self.at += 1
            self.skip_blanks()
        return self.peek()

    def _descend(self) -> None:
        self.depth += 1
        limits.check_nesting(self.depth)
