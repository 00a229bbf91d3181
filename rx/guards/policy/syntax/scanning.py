"""Splits shell text into simple commands, operators and reserved words.

tree-sitter-bash misreads some text without reporting an error: it joins lines after a long
pipeline, splits words at a line continuation, and misses substitutions in heredocs and in
`${...}`. So words and heredocs are read here, and the grammar sees only what stands between them.
"""

import re

from rx.guards.policy.limits import Unparseable
from rx.guards.policy.syntax.grammar import Token, build_tree
from rx.guards.policy.syntax.nodes import Node, Redirect, Simple, Text, Word, bare
from rx.guards.policy.syntax.words import Budget, WordReader

_REDIRECT = re.compile(r"(\d*|\{\w+\})(<<<|<<-?|<>|[<>]&|>>|>\||[<>](?!\())|&>>?")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;&|()]")
_OPENERS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{"})
_CLOSERS = frozenset({"fi", "done", "esac", "}", ")"})
_CASE_BREAKS = (";;", ";&", ";;&")
_NO_SEPARATOR_AFTER = _OPENERS | {
    ";",
    "&",
    "&&",
    "||",
    "|",
    "(",
    ";;",
    "!",
    "x()",
    "case x in",
    "x)",
}


def parse(text: str, budget: Budget, depth: int = 0) -> Node:
    return _Scanner(text, budget, depth).commands()


class _Scanner(WordReader):
    def __init__(self, text: str, budget: Budget, depth: int) -> None:
        super().__init__(text, budget, depth)
        self._heredocs: list[Redirect] = []

    def commands(self, *, until_parenthesis: bool = False) -> Node:
        outer_heredocs, self._heredocs = self._heredocs, []
        tokens: list[Token] = []
        opened = 0
        while True:
            self.skip_blanks()
            self.budget.spend()
            character = self.peek()
            if not character or (character == ")" and not opened):
                break
            if character == "\n":
                self._newline()
                if tokens and tokens[-1].mark not in _NO_SEPARATOR_AFTER:
                    tokens.append(Token(";"))
            elif tokens and tokens[-1].mark in ("case x in", ";;"):
                tokens.append(self._case_pattern())
            elif tokens and tokens[-1].mark in _CLOSERS and _REDIRECT.match(self.text, self.at):
                tokens[-1].redirects.append(self._redirect())
            elif character in ";&|()" and self.peek(2) != "&>":
                tokens.append(self._operator())
                opened += (tokens[-1].mark == "(") - (tokens[-1].mark == ")")
            else:
                tokens += self._command()
        if until_parenthesis != bool(character):
            raise Unparseable("its parentheses don't match")
        if until_parenthesis and self._heredocs:
            raise Unparseable("a heredoc has no body")
        self._read_heredocs()
        self.at += 1
        self._heredocs = outer_heredocs
        return build_tree(tokens)

    def _operator(self) -> Token:
        start = self.at
        if self.peek(2) == "((" and (sum_ := self.arithmetic(start)):
            words: list[Word] = [(Text("((", True),), (sum_,)]
            return Token("x", Simple(words, [], self.text[start : self.at]))
        mark = self.take(_OPERATOR)[0]
        return Token(";;" if mark in _CASE_BREAKS else "|" if mark == "|&" else mark)

    def _command(self) -> list[Token]:
        start = self.at
        words: list[Word] = []
        redirects: list[Redirect] = []
        end = start
        while True:
            self.skip_blanks()
            if _REDIRECT.match(self.text, self.at):
                redirects.append(self._redirect())
            elif word := self.word():
                if not words and not redirects and (read := self._reserved(bare(word))) is not None:
                    return read
                words.append(word)
                if len(words) == 1 and bare(word) == "[[" and not redirects:
                    words += self._test_words()
            else:
                break
            end = self.at
        if len(words) == 1 and not redirects and self.peek() == "(":
            self.take(r"\([ \t]*\)", "a function's ()")
            return [Token("x()", words=words)]
        if end == start and self.at == start:
            raise Unparseable(f"{self.peek()} is out of place")
        return [Token("x", Simple(words, redirects, self.text[start:end]))]

    def _reserved(self, name: str) -> list[Token] | None:
        if name in _OPENERS or name in _CLOSERS or name == "!":
            return [Token(name)]
        if name == "coproc":
            return []
        if name == "time":
            self.take(r"(?:[ \t]+-[p-](?![^ \t\n]))*")
            self.skip_blanks()
            return None if self.peek() == "-" else []  # with options it is the program
        if name == "function":
            function = self._required_word()
            self.take(r"(?:[ \t]*\([ \t]*\))?")
            return [Token("x()", words=[function])]
        if name == "case":
            subject = self._required_word()
            self.take(r"\s+in(?=\s)", "`in`")
            return [Token("case x in", words=[subject])]
        return self._for_head() if name in ("for", "select") else None

    def _for_head(self) -> list[Token]:
        self.skip_blanks()
        words: list[Word]
        if self.peek(2) == "((" and (sum_ := self.arithmetic(self.at)):
            counter = re.search(
                r"\w+", "".join(p.text for p in sum_.operand if isinstance(p, Text))
            )
            words = [(Text(counter[0] if counter else "_", False),), (sum_,)]
        else:
            words = [self._required_word()]
            if self.take(r"(?:\s+in(?![^\s;]))?")[0]:
                self.skip_blanks()
                while word := self.word():
                    words.append(word)
                    self.skip_blanks()
            else:
                words.append(self.inner('"$@"').word())
        self.take(r"[ \t]*;?")
        return [Token("for x in x", words=words), Token(";")]

    def _case_pattern(self) -> Token:
        self.take(r"\(?")
        words = [self._required_word()]
        if bare(words[0]) == "esac":
            return Token("esac")
        while self.take(r"[ \t]*([|)])", "a pattern's )")[1] == "|":
            words.append(self._required_word())
        return Token("x)", words=words)

    def _test_words(self) -> list[Word]:
        """Between `[[` and `]]`, operators compare and start nothing."""
        words: list[Word] = []
        while self.skip_lines():
            word = self.word()
            if bare(word) == "]]":
                return words
            if word:
                words.append(word)
            else:
                self.take(r"[&|()<>]", "]]")
        raise Unparseable("]] is missing")

    def _required_word(self) -> Word:
        self.skip_blanks()
        if word := self.word():
            return word
        raise Unparseable("a word is missing")

    def _redirect(self) -> Redirect:
        found = self.take(_REDIRECT)
        redirect = Redirect(found[2] or found[0], found[1] or "", self._required_word())
        if redirect.operator in ("<<", "<<-"):
            self._heredocs.append(redirect)
        return redirect

    def _newline(self) -> None:
        self.at += 1
        self._read_heredocs()

    def _read_heredocs(self) -> None:
        for redirect in self._heredocs:
            texts = [piece for piece in redirect.target if isinstance(piece, Text)]
            if len(texts) < len(redirect.target):
                raise Unparseable("a heredoc's delimiter holds an expansion")
            literal = any(piece.quoted for piece in texts)
            delimiter = "".join(piece.text for piece in texts)
            body = self._heredoc_body(delimiter, literal, redirect.operator == "<<-")
            redirect.target = (Text(body, True),) if literal else self.inner(body).quoted_text()
        self._heredocs = []

    def _heredoc_body(self, delimiter: str, literal: bool, strip_tabs: bool) -> str:
        lines = []
        line_pattern = re.compile(r"([^\n]*)\n?" if literal else r"(?s)((?:[^\n\\]+|\\.?)*+)\n?")
        while self.at < len(self.text):
            line = self.take(line_pattern)[1].replace("\\\n", "")
            line = line.lstrip("\t") if strip_tabs else line
            if line == delimiter:
                break
            # Inside `$(...)`, some versions of bash end the heredoc here and run what follows.
            if self.depth and line.startswith(delimiter) and ")" in line:
                raise Unparseable("a heredoc's delimiter is not alone on its line")
            lines.append(line + "\n")
        return "".join(lines)
