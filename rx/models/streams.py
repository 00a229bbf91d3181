"""Lines and server-sent events out of chunks that may end anywhere."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rx.core.events import Json
from rx.models.failures import Failure, from_error, from_response
from rx.models.values import parse_or_none

MAX_EVENT_BYTES = 32 << 20
_PAGE_BYTES, _TITLE_ENDS = 16 << 10, rb"(?i)</title"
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
        raise from_response(200, {}, _page_up_to_its_title(first, rest))
    return first[:1], itertools.chain([first], rest)


def _page_up_to_its_title(first: bytes, rest: Iterator[bytes]) -> bytes:
    page = first
    with suppress(Failure):
        while len(page) < _PAGE_BYTES and not re.search(_TITLE_ENDS, page):
            if (chunk := next(rest, None)) is None:
                break
            page += chunk
    return re.split(_TITLE_ENDS, page[:_PAGE_BYTES])[0]


def json_events(chunks: Iterable[bytes], *, whole: str) -> Iterator[Json]:
    """A stream's objects, up to an error. A reply that is not streamed has the field `whole`."""
    opening, chunks = peek(chunks)
    is_streamed = opening not in (b"{", b"[")
    for name, data in server_sent_events(chunks) if is_streamed else [(b"", _whole_body(chunks))]:
        if data.strip() == b"[DONE]":
            return
        event = parse_or_none(data)
        if name == b"error":
            raise from_error(event or {"message": data.decode(errors="replace")})
        if not data.strip() or _is_aside(name):
            continue
        if event is None:
            # Skipping it could drop the middle of a call, and leave the rest valid.
            raise Failure("stream", f"an event is not JSON: {data.decode(errors='replace')}")
        if not isinstance(event, dict) or event.get("error"):
            raise from_error(event)
        if "error" in (event.get("object"), event.get("type")):
            raise from_error(event)
        if not is_streamed and whole not in event:
            raise Failure("not_api", f"this is no chat reply: {data.decode(errors='replace')}")
        yield event


def _is_aside(name: bytes) -> bool:
    """An event that belongs to no protocol of rx's, such as a gateway's report of progress."""
    return name != b"" and not name.startswith((b"message", b"content_block", b"response."))


def _whole_body(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        _refuse_past_limit(len(body))
    return bytes(body)
