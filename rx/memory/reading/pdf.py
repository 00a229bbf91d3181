"""The text of a PDF, by page, under the headings of its bookmarks."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from rx.memory.passages import Section
from rx.memory.reading import Unreadable

_PDFIUM = threading.Lock()  # it is not safe in two threads at once, even on two documents
_LOCKED = (4, 5)  # its error codes for a password, and for a cipher that it doesn't know


def sections_of(data: bytes) -> tuple[list[Section], str]:
    """With a remark on the pages that gave no text, if there are any."""
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            pages = [_text(document, number) for number in range(len(document))]
            bookmarks = list(_bookmarks(document))
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Unreadable("is an encrypted PDF. Save a copy without the password") from error
        raise Unreadable("is a broken PDF") from error
    if not any(pages):
        raise Unreadable("is a PDF with no text, such as a scan. Run OCR on it first")
    lost = [str(number) for number, text in enumerate(pages, 1) if text is None]
    named = ", ".join(lost[:10]) + ", ..." * (len(lost) > 10)
    remark = f"has scanned or broken pages, which are left out: {named}" if lost else ""
    return list(_sections(pages, bookmarks)), remark


def _text(document: Any, number: int) -> str | None:
    """None for a page that is broken, or holds an image and no text."""
    import pypdfium2

    try:
        with closing(document[number]) as page, closing(page.get_textpage()) as words:
            text = words.get_text_range(errors="replace")
            if not text.strip():
                images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
                return "" if next(images, None) is None else None
    except pypdfium2.PdfiumError:
        return None
    # These two stand where a word was broken at the end of a line.
    return re.sub("\r\n?", "\n", re.sub("[\x02\ufffe]", "", text))


def _bookmarks(document: Any) -> Iterator[tuple[int, int, str]]:
    """Each one's page from 0, its depth and its title."""
    for bookmark in document.get_toc():
        place = bookmark.get_dest()
        if place and (page := place.get_index()) is not None:
            with suppress(UnicodeError):
                yield page, bookmark.level, " ".join(bookmark.get_title().split())[:100]


def _sections(pages: list[str | None], bookmarks: list[tuple[int, int, str]]) -> Iterator[Section]:
    """A bookmark starts a section at the line that holds its title, or else at its page's top."""
    by_page: dict[int, list[tuple[int, str | None]]] = {}
    for page, depth, name in bookmarks:
        by_page.setdefault(page, []).append((depth, name))
    trail: list[str] = []
    for page, text in enumerate(pages):
        lines, start = (text or "").split("\n"), 0
        for depth, title in (*by_page.get(page, ()), (0, None)):
            end = len(lines) if title is None else _line_of(title, lines, start)
            if end > start:
                numbers = range(start + 1, end + 1)
                yield Section("\n".join(lines[start:end]), numbers, " > ".join(trail), page + 1)
            start, trail = end, trail if title is None else [*trail[:depth], title]


def _line_of(title: str, lines: list[str], start: int) -> int:
    wanted = title.casefold()
    found = (n for n in range(start, len(lines)) if lines[n].strip().casefold().endswith(wanted))
    return next(found, start)
