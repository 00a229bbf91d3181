import os
import re
import sys

import pytest

from tests.tools.harness import Bench


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_following_the_pages_gives_the_whole_file(
    bench: Bench, encoding: str, newline: str
) -> None:
    text = "".join(f"línea {n} {'x' * (n % 90)}\n" for n in range(8000)) + "last"
    bench.put("a.txt", text.replace("\n", newline).encode(encoding))
    pages, offset = [], 1
    while offset:
        page, _, footer = bench.call("read_file", path="a.txt", offset=offset).output.rpartition(
            "\n"
        )
        assert " of 8001" in footer
        pages.append(page)
        more = re.search(r"offset (\d+)", footer)
        offset = int(more[1]) if more else 0
    assert "\n".join(pages) == text


def test_offset_and_limit(bench: Bench) -> None:
    bench.put("a", "1\n2\n3\n")
    bench.put("empty", "")
    assert bench.call("read_file", path="a", offset=0, limit=3).output == "1\n2\n3\n"
    middle = bench.call("read_file", path="a", offset=2, limit=1)
    assert middle.output == "2\n[Lines 2-2 of 3. Read on with offset 3.]"
    assert "only 3 lines" in bench.call("read_file", path="a", offset=4).output
    assert bench.call("read_file", path="empty").output == "(empty file)"


def test_a_huge_log_is_paged_and_a_far_read_can_be_cancelled(bench: Bench) -> None:
    os.truncate(bench.put("huge.log", "entry\n" * 100_000), 2 * 10**9)
    output = bench.call("read_file", path="huge.log").output
    assert output.endswith("entry\n[Lines 1-2000 of a 2.0 GB file. Read on with offset 2001.]")
    polls = iter([False, False, True])
    far = bench.call("read_file", path="huge.log", offset=10**9, cancelled=lambda: next(polls))
    assert far.status == "cancelled"
    assert "sed" in bench.call("edit_file", path="huge.log", old="a", new="b").output


def test_one_endless_line_is_cut(bench: Bench) -> None:
    bench.put("min.js", "x" * 5_000_000)
    output = bench.call("read_file", path="min.js").output
    assert len(output) < 25_000
    assert "cut -c 24001-" in output


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("image", "binary file (a PNG image, 108 bytes)"),
        ("fifo", "named pipe"),
        ("/dev/zero", "character device"),
        ("Image.py", "Did you mean image?"),
        ("image/x", "A part of the path is a file"),
        ("loop", "circle"),
        ("", "empty"),
        ("a\0", "NUL"),
        ("x" * 5000, "shorter"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_is_not_text_gets_a_short_answer(bench: Bench, path: str, answer: str) -> None:
    bench.put("image", b"\x89PNG\r\n\x1a\n" + bytes(100))
    os.mkfifo(bench.workspace / "fifo")
    os.symlink("loop", bench.workspace / "loop")
    result = bench.call("read_file", path=path)
    assert result.status == "error"
    assert answer in result.output
    assert len(result.output) < 400


def test_a_folder_is_listed_sorted_with_kinds(bench: Bench) -> None:
    assert bench.call("list_dir").output == "(empty folder)"
    bench.put("sub/x", "")
    bench.put("a b", "")
    os.symlink("gone", bench.workspace / "link")
    assert bench.call("list_dir").output == "a b\nlink -> gone\nsub/"
    assert bench.call("read_file", path="sub").output == "sub is a folder. It holds:\nx"
    assert "read_file" in bench.call("list_dir", path="a b").output


def test_a_huge_folder_is_capped(bench: Bench) -> None:
    folder = str(bench.workspace)
    for number in range(50_000):
        if number % 100 == 0:
            source = bench.put(f"{number:05}", "")
        else:
            os.link(source, f"{folder}/{number:05}")
    *names, footer = bench.call("list_dir").output.split("\n")
    assert names == [f"{number:05}" for number in range(500)]
    assert "500 of 50000" in footer


@pytest.mark.parametrize("name", ["two\nlines", "bad\udcff", "it's\t\\", " padded ", "esc\x1b[0m"])
def test_an_odd_name_works_as_listed_in_every_tool(bench: Bench, name: str) -> None:
    if "\udcff" in name and sys.platform == "darwin":
        pytest.skip("APFS refuses names that are not UTF-8")
    path = bench.put(f"sub/{name}", "old")
    [listed] = bench.call("list_dir", path="sub").output.split("\n")
    assert bench.call("read_file", path=f"sub/{listed}").output == "old"
    assert bench.sh(f"cat sub/{listed}").output == "old"
    assert bench.call("edit_file", path=f"sub/{listed}", old="old", new="new").status == "ok"
    assert path.read_text() == "new"
