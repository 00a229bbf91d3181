"""Chooses a file's reader, and gives its passages: masked, and in one normal form."""

import re
import unicodedata
from collections.abc import Iterable

from rx.host.charsets import decode_body
from rx.host.masking import Masker
from rx.host.text import SAMPLE_BYTES, decode_text, looks_binary
from rx.memory.passages import Passage, Section
from rx.memory.reading import Unreadable
from rx.memory.reading.cutting import cut
from rx.memory.reading.secrets import masked
from rx.memory.settings import Settings

RULES = 1  # raise it when files would be cut differently, and they are all read again
BINARY = "is binary"
_MOST_TEXT_MB, _MOST_PDF_MB = 32, 256
_OFFICE = ("doc", "docx", "odt", "rtf", "ppt", "pptx", "xls", "xlsx", "ods", "epub", "pages")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}m")  # in a saved log, it would cling to the next word
# An embedded image or the like, which nobody searches for.
_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}={0,2}")


def suffix_of(path: str) -> str:
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem else ""


def load(path: str, size: int) -> bytes:
    suffix = suffix_of(path)
    if suffix in _OFFICE:
        raise Unreadable(f"is a .{suffix} file, which rx can't read. Export it as PDF or text")
    with open(path, "rb") as file:
        start = file.read(SAMPLE_BYTES)
        is_pdf = _is_pdf(start, suffix)
        if not is_pdf and looks_binary(start):
            raise Unreadable(BINARY)
        if size > (most := _MOST_PDF_MB if is_pdf else _MOST_TEXT_MB) * 2**20:
            raise Unreadable(f"is over {most} MB. Split it")
        return start + file.read()


def _is_pdf(data: bytes, suffix: str) -> bool:
    return suffix == "pdf" or data.startswith(b"%PDF-")


class Cutter:
    def __init__(self, settings: Settings, masker: Masker) -> None:
        self._size, self._overlap = settings.chunk_size, settings.chunk_overlap
        self._masker = masker
        self.recipe = f"{RULES}/{self._size}/{self._overlap}"

    def file(self, data: bytes, suffix: str) -> tuple[list[Passage], str]:
        """With a remark on what was left out, if anything was."""
        if _is_pdf(data, suffix):
            from rx.memory.reading import pdf

            pages, remark = pdf.sections_of(data)
            return self._passages(pages), remark
        if suffix in ("html", "htm", "xhtml"):
            from rx.memory.reading import html

            return self._passages(html.sections_of(decode_body(data, "", is_markup=True))), ""
        from rx.memory.reading import outline  # a search would wait for its patterns

        return self._passages(outline.sections_of(decode_text(data), suffix)), ""

    def text(self, text: str, heading: str = "") -> list[Passage]:
        return self._passages([Section(text, range(1, text.count("\n") + 2), heading)])

    def _passages(self, sections: Iterable[Section]) -> list[Passage]:
        clean = (
            section._replace(text=self.clean(section.text), heading=self.clean(section.heading))
            for section in sections
        )
        return [passage for section in clean for passage in cut(section, self._size, self._overlap)]

    def clean(self, text: str) -> str:
        text = normalised(_COLOUR.sub("", text))
        return _ENCODED.sub("...", masked(text, self._masker))


def normalised(text: str) -> str:
    """Fit for SQLite and for a tokenizer, neither of which takes a lone surrogate or a NUL."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return text.replace("\0", " ")
