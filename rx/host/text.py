"""Text as people really save it: any byte order mark, Windows code page or line ending."""

import codecs
import re

SAMPLE_BYTES = 8192

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1a\x1b"))

STRAY = r"[\udc80-\udcff]"
MULTIBYTE = r"[^\0-\x7f\udc80-\udcff]"
STRAY_BYTES = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)
}
"""For each byte that `surrogateescape` set aside, its character in cp1252, else in Latin-1."""


def sniff_encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark, if there is one, and the Unicode encoding of what follows it."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    sample = data[:SAMPLE_BYTES]
    even, odd = sample[::2], sample[1::2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        # Without a mark, UTF-16 shows as plain text with a NUL beside nearly every character.
        if len(odd) > 2 and high.count(0) > 0.8 * len(high):
            plain = bytes(byte for byte, above in zip(low, high, strict=False) if not above)
            if _share_of_controls(plain) < 0.02:
                return b"", encoding
    return b"", "utf-8"


def _share_of_controls(sample: bytes) -> float:
    return 1 - len(sample.translate(None, _CONTROLS)) / len(sample) if sample else 0


def looks_binary(data: bytes) -> bool:
    """Judge by the start of a file; more than `SAMPLE_BYTES` need not be read."""
    mark, encoding = sniff_encoding(data)
    sample = data[len(mark) : SAMPLE_BYTES]
    if encoding != "utf-8":
        sample = sample.decode(encoding, "replace").encode()
    # A log may hold a stray NUL; compressed data has about 9% control bytes.
    most = 0.02 if b"\0" in sample else 0.3
    return sample.startswith(b"%PDF-") or _share_of_controls(sample) > most


def decode_losslessly(data: bytes) -> str:
    """UTF-8, with each byte of legacy text set aside as by `surrogateescape`."""
    text = data.decode("utf-8", "surrogateescape")
    if text.isascii() or not (re.search(STRAY, text) and re.search(MULTIBYTE, text)):
        return text
    return re.sub("[^\r\n]+", _judge_line, text)


def _judge_line(match: re.Match[str]) -> str:
    # Two cp1252 characters can spell a UTF-8 one by chance, as a sharp s before a quote does.
    line = match[0]
    if line.isascii() or len(re.findall(STRAY, line)) < len(re.findall(MULTIBYTE, line)):
        return line
    return line.encode("utf-8", "surrogateescape").decode("ascii", "surrogateescape")


def decode_8bit(data: bytes) -> str:
    """UTF-8, with any byte that is not read as cp1252, so that mixed files come out whole."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return decode_losslessly(data).translate(STRAY_BYTES)


def unix_newlines(text: str) -> str:
    """CRLF becomes LF. So does CR CR LF, which Windows leaves when it converts twice."""
    return re.sub("\r\r?\n", "\n", text) if "\r" in text else text


def decode_text(data: bytes) -> str:
    """Never fails. The text has LF line endings, no byte order mark and no lone surrogate."""
    mark, encoding = sniff_encoding(data)
    body = data[len(mark) :]
    text = decode_8bit(body) if encoding == "utf-8" else body.decode(encoding, "replace")
    return unix_newlines(text) if "\n" in text else text.replace("\r", "\n")
