import random
import unicodedata

import pytest

from rx.host.text import decode_text, looks_binary
from rx.tools.shell.capture import Capture
from rx.tools.shell.cleaning import clean

TEXT = "café “quoted” costs 5 €\n\tand a second, longer line\n"
PIECES = [b"a", b"bc ", b"\n", b"\r", b"\r\n", b"\b", b"\0", b"\t", b"\x1b", b"\x1b[", b"1;3m"]
PIECES += [b"\x1b]0;", b"\a", b"\xff", b"\xc2\x9b", b"\xed\xa0\x80", "é😀".encode(), b"\xf0\x9f"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_decodes_however_it_was_saved(encoding: str, newline: str) -> None:
    data = TEXT.replace("\n", newline).encode(encoding)
    assert not looks_binary(data)
    assert decode_text(data) == TEXT


def test_a_stray_byte_does_not_spoil_utf8() -> None:
    assert decode_text("é😀".encode() + b"\x81\n\xe9") == "é😀\x81\né"


def test_a_stray_nul_does_not_make_a_log_binary() -> None:
    assert not looks_binary(b"a line of a log\n" * 9 + b"\0")


@pytest.mark.parametrize(
    "data", [bytes(100), b"\x89PNG\r\n\x1a\n\0\0\0\r", b"\1\0\2\0\3\0\4\0", b"%PDF-1.7\n"]
)
def test_binary_is_recognised(data: bytes) -> None:
    assert looks_binary(data)


def test_any_bytes_clean_to_stable_printable_text() -> None:
    for seed in range(2000):
        rng = random.Random(seed)
        data = b"".join(rng.choices(PIECES, k=rng.randrange(30)))
        text = clean(data)
        assert {c for c in text if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}, seed
        assert text.count("\n") == data.count(b"\n"), seed
        assert clean(text.encode()) == text, seed
        decode_text(data).encode()


def test_an_excerpt_holds_both_ends_however_the_output_arrives() -> None:
    for seed in range(40):
        rng = random.Random(seed)
        unit = "".join(rng.choices("ab é😀\n", k=97))
        text = unit * rng.choice([1, 9, 50, 4000, 8000])
        data, capture, position = text.encode(), Capture("log"), 0
        while position < len(data):
            size = rng.randrange(1, 70_000)
            capture.remember(data[position : position + size])
            position += size
        excerpt = capture.excerpt(1000)
        assert excerpt == text if len(text) <= 1000 else len(excerpt) < 1200, seed
        assert (excerpt[:100], excerpt[-100:]) == (text[:100], text[-100:]), seed
