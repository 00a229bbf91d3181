"""The text of an HTML file. Each line keeps its number in the source, which a tree would lose."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from rx.memory.passages import Section
from rx.memory.reading import Unreadable
from rx.memory.reading.outline import Mark, part

_UNSEEN = ("script", "style", "template", "svg", "noscript")
_HEADINGS = {"title": 0, "h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_BLOCKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "pre", "table", "caption", "blockquote"),
    *("section", "article", "main", "header", "footer", "nav", "aside", "figcaption", "summary"),
    *("body", "ul", "ol", "option", *_HEADINGS),
}


def sections_of(html: str) -> Iterator[Section]:
    page = _Page()
    try:
        page.feed(f"{html}<br>")  # it would try each tag that never ends anew, to the last byte
        page.close()
    except AssertionError as error:  # the parser's way to refuse a declaration
        raise Unreadable(f"is broken HTML, at line {page.getpos()[0]}") from error
    page.end_line()
    return part(page.lines, page.numbers, page.marks)


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.numbers: list[int] = []
        self.marks: list[Mark] = []
        self._pieces: list[str] = []
        self._number = 0  # of the first text among the pieces
        self._unseen: list[str] = []  # the outermost, as often as it is open
        self._depth: int | None = None  # inside a heading
        self._is_verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            self._unseen += [tag] * (tag == self._unseen[0])
        elif tag in _UNSEEN:
            self._unseen.append(tag)
        elif tag in ("td", "th") and self._number:
            self._pieces.append(" | ")
        elif tag == "img":
            self.handle_data(f" {' '.join((dict(attrs).get('alt') or '').split())} ")
        elif tag in _BLOCKS:
            self.end_line()
            self._depth = _HEADINGS.get(tag)
            self._is_verbatim |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if self._unseen[:1] == [tag]:
            self._unseen.pop()
        elif tag in _BLOCKS and not self._unseen:
            self.end_line()
            self._depth = None
            self._is_verbatim &= tag != "pre"

    def handle_data(self, data: str) -> None:
        for offset, piece in enumerate(() if self._unseen else data.split("\n")):
            if offset and self._depth is None:
                self.end_line()
            if not self._number and piece.strip():
                self._number = self.getpos()[0] + offset
            self._pieces.append(f" {piece}" if offset and self._depth is not None else piece)

    def end_line(self) -> None:
        line = "".join(self._pieces).rstrip()
        line = line if self._is_verbatim else re.sub(r"\s+", " ", line).lstrip()
        if line:
            if self._depth is not None:
                self.marks.append(Mark(len(self.lines), self._depth, line.rstrip("¶# ")))
            self.lines.append(line)
            self.numbers.append(self._number or self.getpos()[0])
        self._pieces, self._number = [], 0
