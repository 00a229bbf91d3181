"""Lines and server-sent events out of chunks that may end anywhere."""

import itertools
from collections.abc import Iterable, Iterator

from rx.models.failures import Failure, from_response

MAX_EVENT_BYTES = 32 << 20
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def _refuse_past_limit(size: int) -> None:
    if size > MAX_EVENT_BYTES:
        raise Failure("too_large", f"one event of the stream passed {MAX_EVENT_BYTES >> 20} MiB")


def lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Lines end at LF, CRLF or CR, and at nothing else. The last one may lack its ending."""
    partial = bytearray()
    after_cr = False
    for chunk in filter(None, chunks):
        fresh = chunk.removeprefix(b"\n") if after_cr else chunk
        after_cr = chunk.endswith(b"\r")
        for piece in fresh.splitlines(keepends=True):
            partial += piece
            _refuse_past_limit(len(partial))
            if piece.endswith((b"\n", b"\r")):
                yield bytes(partial).rstrip(b"\r\n")
                partial.clear()
    if partial:
        yield bytes(partial)


def server_sent_events(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each event's name and data."""
    name, size = b"", 0
    data: list[bytes] = []
    for line in lines(chunks):
        field, _, value = line.removeprefix(_BYTE_ORDER_MARK).partition(b":")
        if not line:
            if data:
                yield name, b"\n".join(data)
            name, data, size = b"", [], 0
        elif field == b"event":
            name = value.strip()
        elif field in (b"data", b"error"):  # older llama-servers send an error as its own field
            name = b"error" if field == b"error" else name
            data.append(value.removeprefix(b" "))
            _refuse_past_limit(size := size + len(line))
    if data:
        yield name, b"\n".join(data)


def peek(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """A body's first byte that is not blank, and the body from there. Refuses a web page."""
    rest = iter(chunks)
    first = next(filter(None, (chunk.lstrip() for chunk in rest)), b"")
    if first.startswith(b"<"):
        raise from_response(200, {}, first)
    return first[:1], itertools.chain([first], rest)


def whole_body(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        _refuse_past_limit(len(body))
    return bytes(body)
