"""A response's body, within a size and a time. httpx would inflate any chunk whole."""

import time
import zlib
from collections.abc import Iterable, Iterator

from rx.tools.result import ToolError, size_text

MOST_BYTES = 5_000_000
ENCODINGS = "gzip, deflate"
_PIECE_BYTES = 1 << 16


class Cut(Exception):
    """The body ends early. The message completes "The download was cut: ..."."""


def read_body(chunks: Iterable[bytes], encoding: str, deadline: float) -> tuple[bytes, str]:
    """What came, and why that is not all, if it isn't."""
    pieces = _bounded(chunks, deadline)
    names = [name for name in encoding.lower().replace(",", " ").split() if name != "identity"]
    if len(names) > 2:
        raise ToolError("The answer is compressed over and over. Try another source.")
    if unknown := {"br", "zstd", "compress"}.intersection(names):
        raise ToolError(
            f"The server compressed its answer with {min(unknown)}, which rx can't read."
        )
    # Any other word is a server's slip, such as a charset, and browsers pass over it.
    for name in names:
        if name in ("gzip", "x-gzip", "deflate"):
            pieces = _bounded(_inflated(pieces), deadline)
    body = bytearray()
    try:
        for piece in pieces:
            body += piece
    except Cut as cut:
        return bytes(body), str(cut)
    return bytes(body), ""


def _bounded(pieces: Iterable[bytes], deadline: float) -> Iterator[bytes]:
    room = MOST_BYTES
    for piece in pieces:
        yield piece[:room]
        if (room := room - len(piece)) < 0:
            raise Cut(f"it is longer than {size_text(MOST_BYTES)}")
        if time.monotonic() > deadline:
            raise Cut("the server was too slow")


def _inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    inflater, data = None, b""
    for piece in pieces:
        data += piece
        while len(data) > (inflater is None):
            inflater = inflater or zlib.decompressobj(_window(data))
            try:
                yield inflater.decompress(data, _PIECE_BYTES)
            except zlib.error:
                raise Cut("its compression is damaged") from None
            data = inflater.unconsumed_tail
            if inflater.eof:
                data = inflater.unused_data.lstrip(b"\0\r\n")
                inflater = None
    if inflater:
        yield inflater.flush()
        if not inflater.eof:
            raise Cut("its compressed data ends early")


def _window(start: bytes) -> int:
    """Servers say `deflate` both for zlib's format and for the bare stream."""
    has_header = start[:2] == b"\x1f\x8b" or (
        start[0] & 15 == 8 and int.from_bytes(start[:2]) % 31 == 0
    )
    return zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS
