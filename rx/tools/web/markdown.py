"""An HTML page as compact Markdown."""

import re
from textwrap import indent

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from rx.tools.web.pruning import prune

_WIDEST_CELL = 20
_KEPT_BLANK = "\0"  # stands on the blank lines of code, while all others are merged


def to_markdown(html: str, url: str) -> str:
    title, soup, is_whole = prune(html, url)
    # A page may be all chrome by its tags, as when it never closes its <nav>.
    if not (text := _convert(soup)) and is_whole:
        title, soup, is_whole = prune(html, url, keep_chrome=True)
        text = _convert(soup)
    if not is_whole:
        text = f"{text}\n\n(The rest is left out: the page has too many elements.)".lstrip()
    if not title or text.partition("\n")[0].lstrip("# ") == title:
        return text
    return f"Title: {title}\n\n{text}".rstrip()


def _convert(soup: BeautifulSoup) -> str:
    _undo_layout_tables(soup)
    for numbered in soup.find_all("ol"):
        items = numbered.find_all("li", recursive=False)
        for number, item in enumerate(items, int(str(numbered.get("start", "1")))):
            item["value"] = str(number)
    converter = _Converter(heading_style=ATX, escape_asterisks=False, escape_underscores=False)
    text = converter.convert_soup(_content(soup)).strip()
    return re.sub(r"\n[ \n]*\n", "\n\n", text).replace(_KEPT_BLANK, "")


def _content(soup: BeautifulSoup) -> Tag:
    """The page's <main>, unless most of the text lies elsewhere."""
    mains = soup.find_all("main", limit=2)
    if len(mains) == 1 and 4 * len(mains[0].get_text()) > len(soup.get_text()):
        return mains[0]
    return soup


def _undo_layout_tables(soup: BeautifulSoup) -> None:
    """A cell becomes one line, which would ruin the code or the whole page that it holds."""
    for table in soup.find_all("table"):
        parts = [
            part
            for part in table.find_all(("tr", "td", "th"))
            if part.find_parent("table") is table
        ]
        if table.find(("table", "pre", "h1", "h2")):
            for part in (table, *parts):
                part.name = "section"
        elif first := next((part for part in parts if part.name == "tr"), None):
            first["data-head"] = ""


def _width(cell: Tag) -> int:
    return max(1, min(_WIDEST_CELL, int(str(cell.get("colspan", "1")))))


class _Converter(MarkdownConverter):
    """The library's lists and rows take quadratic time, and it escapes no pipe and no fence."""

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_inline" in parent_tags:
            return f" {text.strip()}"
        return f"\n\n{text.strip()}\n\n" if text.strip() else "\n\n"

    convert_main = convert_div

    def convert_br(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return " " if "_inline" in parent_tags else "\n"

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if text.startswith("[") or not text.strip() else f"^{text}"

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        label, link = " ".join(text.split()), el["href"]
        if not label or "_noformat" in parent_tags:
            return text
        if heading := re.match(r"#+ ", label):  # a card: a link around a title and its text
            return f"\n\n{heading[0]}[{label[heading.end() :]}]({link})\n\n"
        markup = f"<{link}>" if label == link else f"[{label}]({link})"
        return " " * text[0].isspace() + markup + " " * text[-1].isspace()

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        bullet = f"{el['value']}. " if el.has_attr("value") else "- "
        return f"{bullet}{indent(text.strip(), ' ' * len(bullet)).lstrip()}\n" * bool(text.strip())

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
        code = re.sub(r"(?m)^ *$", _KEPT_BLANK, text.lstrip("\n").rstrip())
        return f"\n\n{fence}{el['lang']}\n{code}\n{fence}\n\n" if text.strip() else ""

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return " " + " ".join(text.split()).replace("|", r"\|") + " |" * _width(el)

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if not el.has_attr("data-head"):
            return f"|{text}\n"
        return f"|{text}\n|{' --- |' * sum(map(_width, el.find_all(('td', 'th'))))}\n"
