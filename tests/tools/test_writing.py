import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.tools.harness import Bench

NOBODY = 65534
AS_ORDINARY_USER = f"""
import difflib
if os.getuid() == 0:
    os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})
"""
# Dies at the given step of the save; a write is cut half way.
CRASH = """
left = %d
def fragile(real):
    def call(*args):
        global left
        left -= 1
        if left < 0:
            if real.__name__ == "write":
                real(args[0], args[1][: len(args[1]) // 2])
            os._exit(9)
        return real(*args)
    return call
for name in ("write", "fsync", "rename", "ftruncate", "unlink"):
    setattr(os, name, fragile(getattr(os, name)))
"""


@pytest.fixture
def ordinary() -> Iterator[Bench]:
    """In a place that an ordinary user can reach, which root's `tmp_path` is not."""
    with tempfile.TemporaryDirectory() as root:
        yield Bench(Path(root))


def hand_over(bench: Bench) -> None:
    if os.getuid() == 0:
        for path in (bench.workspace.parent, *bench.workspace.parent.rglob("*")):
            os.lchown(path, NOBODY, NOBODY)


def write(path: str, content: str = "new\n") -> tuple[str, dict[str, str]]:
    return "write_file", {"path": path, "content": content}


def test_missing_folders_are_created_and_nothing_else(bench: Bench) -> None:
    result = bench.call("write_file", path="a/b/c.txt", content="é\r\nx")
    assert result.output == "Created a/b/c.txt (2 lines)."
    assert result.details["diff"].startswith("@@ -0,0 +1,2 @@\n+é\n+x")
    assert (bench.workspace / "a/b/c.txt").read_bytes() == "é\r\nx".encode()
    assert sorted(path.name for path in bench.workspace.rglob("*")) == ["a", "b", "c.txt"]


@pytest.mark.parametrize("hard_link", [False, True])
@pytest.mark.parametrize("tool", ["write_file", "edit_file"])
def test_everything_but_the_content_survives(bench: Bench, tool: str, hard_link: bool) -> None:
    script = bench.put("script", "old and long\n")
    (bench.workspace / "link").symlink_to("script")
    if hard_link:
        os.link(script, bench.workspace / "twin")
    if os.getuid() == 0:
        os.chown(script, 1234, 4321)
    script.chmod(0o2751)
    try:
        os.setxattr(script, "user.note", b"kept")
        has_attributes = True
    except (AttributeError, OSError):
        has_attributes = False
    before, names = script.stat(), set(os.listdir(bench.workspace))
    args = {"content": "new\n"} if tool == "write_file" else {"old": "old and long", "new": "new"}
    assert bench.call(tool, path="link", **args).status == "ok"
    assert {(bench.workspace / name).read_text() for name in names} == {"new\n"}
    assert set(os.listdir(bench.workspace)) == names
    assert (bench.workspace / "link").is_symlink()
    for field in ("st_mode", "st_uid", "st_gid", "st_nlink"):
        assert getattr(script.stat(), field) == getattr(before, field)
    assert not has_attributes or os.getxattr(script, "user.note") == b"kept"


def test_a_file_that_was_read_keeps_its_format(bench: Bench) -> None:
    path = bench.put("f", b"caf\xe9\r\n")
    bench.call("read_file", path="f")
    assert (
        "Kept its cp1252 encoding, CRLF" in bench.call("write_file", path="f", content="é\n").output
    )
    assert path.read_bytes() == b"\xe9\r\n"
    assert "now UTF-8" in bench.call("write_file", path="f", content="😀\n").output
    assert path.read_bytes() == "😀\r\n".encode()


def test_a_change_by_the_user_is_refused_once_even_in_a_new_process(bench: Bench) -> None:
    path = bench.put("f", "aaa")
    bench.in_other(("read_file", {"path": "./f"}))
    times = path.stat()
    path.write_text("bbb")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    refused = bench.call("write_file", path="f", content="new")
    assert (refused.status, path.read_text()) == ("error", "bbb")
    assert "changed f since you last saw it" in refused.output
    assert bench.call("write_file", path="f", content="new").status == "ok"
    assert path.read_text() == "new"


def test_the_model_s_own_changes_and_a_touch_are_no_conflict(bench: Bench) -> None:
    bench.call("write_file", path="f", content="a")
    bench.call("edit_file", path="f", old="a", new="b")
    os.utime(bench.workspace / "f", (1, 1))
    assert bench.call("write_file", path="f", content="c").status == "ok"


def test_an_edit_does_not_hide_the_user_s_change(bench: Bench) -> None:
    bench.call("write_file", path="f", content="a")
    bench.put("f", "a, and the user's line")
    assert bench.call("edit_file", path="f", old="a,", new="b,").status == "ok"
    assert bench.call("write_file", path="f", content="b").status == "error"


@pytest.mark.parametrize(
    ("path", "answer"),
    [("sub", "a folder"), ("new/", "a folder"), ("fifo", "named pipe"), ("sub/f/x", "is a file")],
)
def test_only_regular_files_are_written(bench: Bench, path: str, answer: str) -> None:
    bench.put("sub/f", "")
    os.mkfifo(bench.workspace / "fifo")
    result = bench.call("write_file", path=path, content="x")
    assert result.status == "error"
    assert answer in result.output


@pytest.mark.parametrize("hard_link", [False, True])
def test_a_crash_at_any_step_loses_nothing(bench: Bench, hard_link: bool) -> None:
    old, new = "old\n" * 50, "NEW!\n" * 30
    path = bench.put("f", old)
    if hard_link:
        os.link(path, bench.workspace.parent / "twin")
    outcomes = set()
    for step in range(30):
        path.write_text(old)
        bench.call("read_file", path="f")
        if bench.in_other(write("f", new), setup=CRASH % step):
            break
        bench.tools.salvage("other1")
        outcomes.add(path.read_text())
        assert os.listdir(bench.workspace) == ["f"]
        assert os.listdir(bench.scratch / "saving") == []
    assert outcomes == {old, new}
    assert path.read_text() == new


def test_a_write_that_does_not_fit_changes_nothing(bench: Bench) -> None:
    path = bench.put("f", "old")
    tight = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    results = bench.in_other(write("f", "x" * 5000), write("g", "x" * 5000), setup=tight)
    assert [result.status for result in results] == ["error", "error"]
    assert path.read_text() == "old"
    assert os.listdir(bench.workspace) == ["f"]


def test_permissions_hold_for_an_ordinary_user(ordinary: Bench) -> None:
    read_only, secret = ordinary.put("read-only", "old"), ordinary.put("secret", "old")
    inside = ordinary.put("closed/f", "old")
    hand_over(ordinary)
    read_only.chmod(0o444)
    secret.chmod(0)
    inside.parent.chmod(0o555)
    *refused, written = ordinary.in_other(
        write("read-only"),
        ("edit_file", {"path": "read-only", "old": "old", "new": "new"}),
        ("read_file", {"path": "secret"}),
        write("closed/g"),
        write("closed/f"),
        setup=AS_ORDINARY_USER,
    )
    assert all(r.status == "error" and "Permission denied" in r.output for r in refused)
    assert (written.status, inside.read_text(), read_only.read_text()) == ("ok", "new\n", "old")


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make another user's file")
def test_an_ordinary_user_keeps_another_s_ownership_and_ends_commands(ordinary: Bench) -> None:
    hand_over(ordinary)
    shared = ordinary.put("shared", "old")
    shared.chmod(0o666)
    hang = ("exec", {"command": "sleep 300 & wait", "timeout_s": 0.1})
    results = ordinary.in_other(write("shared"), hang, setup=AS_ORDINARY_USER)
    assert [result.status for result in results] == ["ok", "timeout"]
    assert "left a process" not in results[1].output
    assert (shared.read_text(), shared.stat().st_uid) == ("new\n", 0)
