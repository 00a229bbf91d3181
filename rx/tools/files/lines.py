"""Reads some lines of a file of any size and encoding, in bounded memory."""

import codecs
from collections.abc import Callable, Iterator
from io import BufferedReader

from rx.host.masking import MaskedStream, Masker
from rx.host.text import decode_8bit, sniff_encoding, unix_newlines
from rx.tools.result import Cancelled

_CHUNK_BYTES = 1 << 18


class LineReader:
    def __init__(self, file: BufferedReader, masker: Masker, cancelled: Callable[[], bool]) -> None:
        self.passed = 0  # lines behind the reader
        self._chunks = filter(None, _masked(_utf8_chunks(file, cancelled), masker))
        self._buffer = b""

    def skip_to(self, line: float) -> None:
        """Stop at the start of that line, or at the end of the file."""
        inside_line = False
        while self.passed < line - 1:
            count = self._buffer.count(b"\n")
            if self.passed + count >= line - 1:
                self._buffer = self._buffer.split(b"\n", int(line) - 1 - self.passed)[-1]
                self.passed = int(line) - 1
                return
            self.passed += count
            if self._buffer:
                inside_line = not self._buffer.endswith(b"\n")
            self._buffer = next(self._chunks, b"")
            if not self._buffer:
                self.passed += inside_line
                return

    def peek(self, characters: int) -> str:
        """That much of what comes next, or less at the end of the file."""
        size = 4 * characters + 4
        while len(self._buffer) < size and (chunk := next(self._chunks, b"")):
            self._buffer += chunk
        return unix_newlines(decode_8bit(self._buffer[:size]))[:characters]


def _masked(chunks: Iterator[bytes], masker: Masker) -> Iterator[bytes]:
    stream = MaskedStream(masker)
    yield from map(stream.feed, chunks)
    yield stream.flush()


def _utf8_chunks(file: BufferedReader, cancelled: Callable[[], bool]) -> Iterator[bytes]:
    """No chunk is empty, and every line in them ends in LF."""
    chunk = file.read(_CHUNK_BYTES)
    mark, encoding = sniff_encoding(chunk)
    decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)("replace")
    chunk = chunk[len(mark) :]
    only_cr = None
    while chunk:
        if cancelled():
            raise Cancelled
        if decoder:
            chunk = decoder.decode(chunk, len(chunk) < _CHUNK_BYTES - len(mark)).encode()
        if only_cr is None:
            only_cr = b"\r" in chunk[:-1] and b"\n" not in chunk
        yield chunk.replace(b"\r", b"\n") if only_cr else chunk
        chunk = file.read(_CHUNK_BYTES)
