import random
import re

import pytest

from rx.tools.files.diffing import short_diff
from tests.tools.harness import Bench


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc", "b\n", "x\ny\n", b"a\r\nx\r\ny\r\nc"),
        (b"a\r\nb\r\nc", "\nb", "", b"a\r\nc"),
        (b"a\rb\rc\r", "a\nb", "a\nx\ny", b"a\rx\ry\rc\r"),
        (b"a\nb\r\nc\nd", "a\nb\nc\nd", "a\nb\nc\nx", b"a\nb\r\nc\nx"),
        (b"\xef\xbb\xbfa\n\tb", "a", "é", b"\xef\xbb\xbf\xc3\xa9\n\tb"),
        (b"caf\xe9\nth\xe9", "thé", "crème €", b"caf\xe9\ncr\xe8me \x80"),
        (b"\xe9\n\xc3\xa9\nx", "é\né\nx", "é\né\nü", b"\xe9\n\xc3\xa9\n\xc3\xbc"),
        ("a\r\nb".encode("utf-16"), "b", "😀\n", "a\r\n😀\r\n".encode("utf-16")),
        ("„Fuß“\n".encode("cp1252"), "Fuß“", "Füße“", "„Füße“\n".encode("cp1252")),
        (b"a\x0cb (.*)\n", "(.*)", "\\1", b"a\x0cb \\1\n"),
    ],
)
def test_only_the_edited_bytes_change(
    bench: Bench, before: bytes, old: str, new: str, after: bytes
) -> None:
    path = bench.put("f", before)
    assert bench.call("edit_file", path="f", old=old, new=new).status == "ok"
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("content", "old", "new", "answer"),
    [
        (b"x = 1\ny\nx = 1\n", "x = 1", "z", "2 times in f, at lines 1, 3"),
        (b"aaa", "aa", "b", "2 times in f, at line 1"),
        (b"a\n" * 99, "a", "b", "over 20 times"),
        (
            b"#\ndef total(items):\n",
            "def totals(item):",
            "z",
            "line 2, differs. Copy it exactly:\ndef t",
        ),
        (
            b"if a:\n\tgo()\n",
            "if a:\n    go()",
            "z",
            "or line breaks. Copy it exactly:\nif a:\n\tgo()",
        ),
        (b"abc\n", "nothing alike", "z", "Nothing in it is close"),
        (b"", "\n", "z", "not found"),
        (b"abc", "", "z", "empty"),
        (b"abc", "a", "a", "the same"),
        (b"caf\xe9", "caf", "😀", "has no '😀'"),
        (b"a\0\0\1\2", "a", "b", "binary"),
        ("abc".encode("utf-16") + b"x", "a", "b", "damaged"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_refused_edit_says_why_and_touches_nothing(
    bench: Bench, content: bytes, old: str, new: str, answer: str
) -> None:
    path = bench.put("f", content)
    result = bench.call("edit_file", path="f", old=old, new=new)
    assert result.status == "error"
    assert answer in result.output
    assert path.read_bytes() == content


def test_all_replaces_every_match_and_the_diff_is_capped(bench: Bench) -> None:
    path = bench.put("f", "a = 1\n" * 5000)
    result = bench.call("edit_file", path="f", old="1", new="2", all=True)
    assert result.output == "Edited f in 5000 places, from line 1."
    assert path.read_text() == "a = 2\n" * 5000
    assert result.details["diff"].count("\n") <= 60
    assert result.details["diff"].endswith("(more not shown)")


def test_the_diff_of_one_edit_in_a_large_file(bench: Bench) -> None:
    bench.put("f", "".join(f"line {n}\n" for n in range(1, 200_001)))
    result = bench.call("edit_file", path="f", old="line 70000\n", new="one\ntwo\n")
    assert result.details["diff"] == (
        "@@ -69997,7 +69997,8 @@\n line 69997\n line 69998\n line 69999\n"
        "-line 70000\n+one\n+two\n line 70001\n line 70002\n line 70003"
    )


def test_an_edit_is_a_plain_replacement_in_any_format(bench: Bench) -> None:
    for seed in range(400):
        rng = random.Random(seed)
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
        newline, every = rng.choice(["\n", "\r\n", "\r"]), rng.random() < 0.3
        text = "é first\n" + "".join(rng.choices("ab\t \néÿ.*\\", k=rng.randrange(1, 60)))
        start = rng.randrange(len(text))
        old = text[start : start + rng.randrange(1, 9)]
        new = "".join(rng.choices("abü\n", k=rng.randrange(6)))
        path = bench.put("f", text.replace("\n", newline).encode(encoding))
        result = bench.call("edit_file", path="f", old=old, new=new, all=every)
        accepted = old != new and (every or text.find(old) == text.rfind(old))
        expected = text.replace(old, new) if accepted else text
        assert (result.status == "ok") == accepted, (seed, result.output)
        assert path.read_bytes() == expected.replace("\n", newline).encode(encoding), seed


def test_a_short_diff_applied_gives_the_new_text() -> None:
    for seed in range(500):
        rng = random.Random(seed)
        before = rng.choices("abcdefgh", k=rng.randrange(25))
        after = [rng.choice("xyz") if rng.random() < 0.1 else line for line in before]
        after[rng.randrange(25) : rng.randrange(25)] = rng.choices("ab", k=rng.randrange(3))
        diff = short_diff(*("".join(f"{line}\n" for line in text) for text in (before, after)))
        patched, position = [], 0
        for line in diff.splitlines():
            if header := re.match(r"@@ -(\d+),(\d+)", line):
                first = int(header[1]) - (header[2] != "0")
                patched, position = patched + before[position:first], first
            else:
                patched += line[1:] if line[0] != "-" else ""
                position += line[0] != "+"
        assert patched + before[position:] == after, seed
