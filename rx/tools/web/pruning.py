"""Any HTML becomes a small tree of its content alone.

markdownify recurses, and its parser closes no <li> or <p> that the page left open, so a plain long
list would overflow the stack. This parser closes them, and bounds the depth, the size and the work.
"""

import re
from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from bs4 import BeautifulSoup


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_INLINE = _names("a b strong i em code kbd samp del s q sup")
_STRUCTURE = _HEADINGS | _names("main p pre blockquote ul ol li dt dd table caption tr td th")
_BLOCKS = _STRUCTURE | _names(
    "div section article header footer aside nav dl figure figcaption details summary address "
    "fieldset center hr"
)
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_UNSEEN = _names("script style template svg canvas iframe select datalist title annotation")
_CHROME = _names("nav button dialog")
_CHROME_OF_THE_PAGE = _names("header footer aside")  # inside the content, they belong to it
_CHROME_ROLES = _names("navigation banner contentinfo search menubar dialog")
_CELLS = _names("td th")
# A start tag, the open elements that it ends, and those beyond which it ends nothing.
_IMPLIED = {
    "li": (_names("li"), _names("ul ol menu")),
    **dict.fromkeys(("dt", "dd"), (_names("dt dd"), _names("dl"))),
    **dict.fromkeys(_CELLS, (_CELLS | {"caption"}, _names("tr table"))),
    "tr": (_CELLS | {"tr", "caption"}, _names("table")),
    "a": (_names("a"), _CELLS),
}
_DEEPEST = 32
_MOST_TAGS = 40_000  # after these, the page goes on as plain text
_MOST_STEPS = 300_000  # tags and runs of text: a few seconds' work
_LONGEST_TAG, _LONGEST_LINK, _ALL_LINKS = 100_000, 2000, 3_000_000
_COUNTS, _COUNT = _names("start colspan"), "[0-9]{1,6}"


class Pruned(NamedTuple):
    title: str
    soup: BeautifulSoup
    is_whole: bool


class _TooIntricate(Exception):
    pass


class _Open(NamedTuple):
    tag: str
    kept_as: str
    is_dropped: bool
    is_content: bool
    language: str


def prune(html: str, url: str, *, keep_chrome: bool = False) -> Pruned:
    pruner = _Pruner(url, keep_chrome)
    html = re.sub("&#[0-9]{20,}", "&#0", html)  # the library hands any number of digits to int()
    # Never closed: that takes quadratic time over unfinished tags, which browsers drop anyway.
    with suppress(_TooIntricate):
        pruner.feed(html + "\n")
    pruner.soup.endData()
    return Pruned(" ".join(pruner.title.split()), pruner.soup, pruner.steps <= _MOST_STEPS)


class _Pruner(HTMLParser):
    def __init__(self, url: str, keep_chrome: bool) -> None:
        super().__init__()
        self.title, self.steps = "", 0
        self.soup = BeautifulSoup("", "html.parser")
        self.soup.handle_starttag("div", None, None, {})  # only inside a block is space trimmed
        self._is_at_gap = True
        self._base, self._keep_chrome = url, keep_chrome
        self._stack = [_Open("", "", False, False, "")]
        self._open: Counter[str] = Counter()
        self._depth = self._tags = self._linked = 0

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """The library's raises on most of what follows `<![`."""
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1

    def parse_starttag(self, i: int) -> int:
        """The library's takes a gigabyte for a tag with a million attributes."""
        end = self.parse_marked_section(i)
        return super().parse_starttag(i) if 0 < end < i + _LONGEST_TAG else end

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._spend(1 + len(attrs) // 4)
        values = {name: value or "" for name, value in attrs}
        self._end_implied(tag)
        parent = self._stack[-1]
        is_dropped = parent.is_dropped or tag in _UNSEEN or self._is_chrome(tag, values)
        named = re.search(
            r"\b(?:lang|language|highlight-source)-([\w+#]{1,20})", values.get("class", "")
        )
        language = named[1] if named else parent.language
        name = "main" if values.get("role") == "main" else tag
        if tag == "base":
            self._base = self._absolute(values.get("href", "")) or self._base
        elif tag == "code" and named and parent.kept_as == "pre" and self.soup.currentTag:
            self.soup.currentTag["lang"] = language
        kept_as = "" if is_dropped else self._start(name, values, language)
        if tag not in _VOID:
            is_content = parent.is_content or name in ("main", "article", "section")
            self._stack.append(_Open(tag, kept_as, is_dropped, is_content, language))
            self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._spend(1)
        if self._open[tag] and tag not in ("body", "html"):
            while self._pop() != tag:
                pass

    def handle_data(self, data: str) -> None:
        if self._stack[-1].tag == "title" and not (self._open["svg"] or self.title):
            self.title = data
        elif not self._stack[-1].is_dropped:
            text = data if self._open["pre"] else re.sub(r"\s+", " ", data)
            self._spend(text.count("\n") * self._depth // 10)  # each level may indent each line
            self._write(text)
        self._spend(1)

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _MOST_STEPS:
            raise _TooIntricate

    def _write(self, text: str) -> None:
        if self._is_at_gap and text == " " and not self._open["pre"]:
            return
        self.soup.handle_data(text)
        self._is_at_gap = text.endswith("\n")

    def _add(self, tag: str, attributes: dict[str, str]) -> None:
        self.soup.handle_starttag(tag, None, None, attributes)
        self._tags += 1

    def _is_chrome(self, tag: str, values: dict[str, str]) -> bool:
        if self._keep_chrome or tag in ("html", "body"):
            return False
        if tag == "button" and self._stack[-1].tag in _HEADINGS:  # a folded section's title
            return False
        return (
            tag in _CHROME
            or (tag in _CHROME_OF_THE_PAGE and not self._stack[-1].is_content)
            or values.get("role") in _CHROME_ROLES
            or values.get("hidden", "until-found") != "until-found"
            or values.get("aria-hidden") == "true"
            or "display:none" in values.get("style", "").replace(" ", "")
            or "headerlink" in values.get("class", "")
        )

    def _end_implied(self, tag: str) -> None:
        if tag in _BLOCKS and self._stack[-1].tag == "p":
            self._pop()
        ended, limits = _IMPLIED.get(tag, (frozenset(), frozenset()))
        count = 0
        if any(self._open[name] for name in ended):
            for number, element in enumerate(reversed(self._stack[-_DEEPEST:]), 1):
                if element.tag in limits:
                    break
                count = number if element.tag in ended else count
        for _ in range(count):
            self._pop()

    def _start(self, tag: str, values: dict[str, str], language: str) -> str:
        """Writes what stands for a start tag, and gives the name to close it by, if any."""
        is_plain = self._open["pre"] or self._tags >= _MOST_TAGS
        if tag == "img" and (alt := values.get("alt", "").strip()):
            self.handle_data(f"[image: {alt}]")
        elif tag == "br" and is_plain:
            self._write("\n")
        elif tag == "br":
            self._add(tag, {})
            self.soup.handle_endtag(tag)
        elif is_plain or self._depth >= _DEEPEST or not (tag in _STRUCTURE or tag in _INLINE):
            self._separate(tag)
        elif tag != "a" or (link := self._link(values.get("href", ""))):
            kept = {k: v for k, v in values.items() if k in _COUNTS and re.fullmatch(_COUNT, v)}
            kept |= {"href": link} if tag == "a" else {"lang": language} if tag == "pre" else {}
            self._add(tag, kept)
            self._depth += 1
            return tag
        return ""

    def _pop(self) -> str:
        element = self._stack.pop()
        self._open[element.tag] -= 1
        if element.kept_as:
            self.soup.handle_endtag(element.kept_as)
            self._depth -= 1
        elif not element.is_dropped:
            self._separate(element.tag)
        return element.tag

    def _separate(self, tag: str) -> None:
        if tag not in _BLOCKS or self._is_at_gap:
            return
        if self._open["pre"] or self._tags >= _MOST_TAGS:
            self._write(" " if tag in _CELLS else "\n")
        else:
            self._add("div", {})
            self.soup.handle_endtag("div")
            self._is_at_gap = True

    def _link(self, href: str) -> str:
        if href.strip()[:1] in ("", "#") or self._linked > _ALL_LINKS:
            return ""
        link = self._absolute(href)
        self._linked += len(link)
        return link

    def _absolute(self, href: str) -> str:
        with suppress(ValueError):
            link = urljoin(self._base, href.strip())
            if len(link) <= _LONGEST_LINK and urlsplit(link).scheme in ("http", "https", "mailto"):
                return re.sub(r"[\s<>]", lambda found: quote(found[0]), link)
        return ""
