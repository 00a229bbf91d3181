"""A body's text, in the charset that its mark, its header or its own start names."""

import codecs
import re
from contextlib import suppress

from rx.host.text import decode_text, sniff_encoding

_DECLARED = (
    rb"""(?i)<(?:meta\b[^>]{0,300}?charset|\?xml\b[^>]{0,100}?encoding)\s*=["'\s]*([\w.:-]+)"""
)
_LOOKED_AT_BYTES = 8192
# Pages that name the first are written in the second, as browsers know.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
# Servers give these by default, whatever the page holds. `decode_text` reads all three.
_WESTERN = ("ascii", "iso8859-1", "cp1252")
_UNKNOWN_TO_PYTHON = {"windows-874": "cp874", "windows-31j": "cp932", "iso-8859-8-i": "iso8859-8"}
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7", "undefined")


def decode_body(body: bytes, content_type: str, *, is_markup: bool) -> str:
    """Never fails. The text has LF line endings."""
    labels = re.findall(r"""(?i)charset\s*=["'\s]*([\w.:-]+)""", content_type)
    if is_markup and (found := re.search(_DECLARED, body[:_LOOKED_AT_BYTES])):
        label = found[1].decode()  # it was readable as ASCII, so it is in no wider encoding
        labels.append("utf-8" if re.match(r"(?i)utf-?(16|32)", label) else label)
    for label in () if sniff_encoding(body)[0] else map(str.lower, labels):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(_UNKNOWN_TO_PYTHON.get(label, label.removeprefix("x-"))).name
            if name == "utf-8":
                break
            if name not in _WESTERN + _NOT_CHARSETS:
                return re.sub("\r\n?", "\n", body.decode(_SUPERSETS.get(name, name), "replace"))
    return decode_text(body).replace("\r", "\n")
