import os
from functools import partial

from tests.support.server import call

search = partial(call, "search")


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_it_finds_text_and_names_and_honours_ignore_files(use, workspace, git):
    make(workspace, {".gitignore": "build\n*.log\n", "src/.rxignore": "made.py\n"})
    ignored = ("build/out", "a.log", "src/made.py", "node_modules/m.js", ".git/needle")
    make(workspace, dict.fromkeys([*ignored, "kept.log", ".hidden"], "needle\n"))
    make(workspace, {"src/a.py": "one\nneedle\nthree\nfour\nfive\nNeedle(x)\n"})
    git("add", "-f", "kept.log")
    expected = [
        (search(pattern="needle"), ".hidden:1:needle\nkept.log:1:needle\nsrc/a.py:2:needle"),
        (search(pattern="needle", path="build"), "build/out:1:needle"),
        (search(pattern="needle(", literal=True, ignore_case=True), "src/a.py:6:Needle(x)"),
        (search(pattern="^[[:upper:]]"), "src/a.py:6:Needle(x)"),
        (
            search(pattern="one|Needle", glob="*.{py,c}", context=1),
            "src/a.py:1:one\nsrc/a.py-2-needle\n--\nsrc/a.py-5-five\nsrc/a.py:6:Needle(x)",
        ),
        (search(glob="*.py"), "src/a.py"),
        (search(glob="src/*.py", path="src"), "src/a.py"),
        (search(glob="!*.py", path="src"), "src/.rxignore"),
    ]
    *results, nothing = use(*(asked for asked, _ in expected), search(pattern=r"a\|b"))
    assert results == [("ok", output) for _, output in expected]
    assert nothing[1].startswith(r"No match in 5 text files. For either of two, write |, not \|.")


def test_odd_files_are_read_as_text_or_passed_over(use, workspace):
    encodings = ("latin-1", "utf-16", "utf-16-be", "utf-8-sig")
    make(workspace, {name: "un café noir\r\n".encode(name) for name in encodings})
    make(workspace, {"binary": "\0\1\2café" * 100, "long": f"{'x ' * 10**6}café{' y' * 10**6}"})
    make(workspace, {"two\nlines": "café", "vast": "café\n" * 10_000})
    os.truncate(workspace / "vast", 10**9)
    os.mkfifo(workspace / "pipe")
    (workspace / "loop").symlink_to(".")
    whole, every, binary, pipe = use(
        search(pattern="^un café noir$"),
        search(pattern="café", glob="!utf*"),
        search(pattern="café", path="binary"),
        search(pattern="café", path="pipe"),
        flags=["--no-snapshots"],
    )
    assert whole[1].splitlines()[:-1] == [f"{name}:1:un café noir" for name in encodings]
    _, long, odd_name, note = every[1].splitlines()
    assert (len(long) < 400, "x café y" in long) == (True, True)
    assert odd_name == r"$'two\nlines':1:café"
    assert note.endswith("so not searched (grep can): vast]")
    assert "binary" in binary[1]
    assert (pipe[0], "named pipe" in pipe[1]) == ("error", True)


def test_a_bad_or_endless_pattern_and_too_many_results(use, workspace):
    make(workspace, {"a" * 200: "a" * 60 + "!", "b": "aa\n"})
    make(workspace, {f"many/{number:04}": "hay\n" for number in range(2100)})
    slow, glob, broken, lines, names, last = use(
        search(pattern="^(a+)+$"),
        search(glob="*a" * 12 + "b", path="a" * 200),
        search(pattern="("),
        search(pattern="hay"),
        search(path="many"),
        search(pattern="hay", glob="2099"),
        flags=["--no-snapshots"],
    )
    assert slow[1].startswith("b:1:aa\n[`pattern` is too slow")
    assert (glob[0], "Use fewer *" in glob[1]) == ("error", True)
    assert (broken[0], "set `literal`" in broken[1]) == ("error", True)
    assert "many/0199:1:hay\n[The first 200 matching lines; there are more." in lines[1]
    assert "many/0499\n[The first 500 files; there are more." in names[1]
    assert last == ("ok", "many/2099:1:hay")


def test_it_stops_at_its_time_limit(rx, use, workspace):
    make(rx.home, {"config.toml": '[tools.search]\ntimeout = "0.2s"'})
    make(workspace, {"a": "a" * 60 + "!"})
    ((status, output),) = use(search(pattern="^(a+)+$"))
    assert (status, "took too long" in output) == ("timeout", True)


def test_it_shows_nothing_that_read_file_may_not(use, workspace, tmp_path):
    secret = "correct-horse-battery-staple"
    make(workspace, {"keys/a.pem": "needle", "notes": f"needle {secret}"})
    make(tmp_path / "user", {".ssh/id": "needle", "open": "needle"})
    (workspace / "link").symlink_to("keys/a.pem")
    here, probe, names, linked, home, hidden = use(
        search(pattern="needle"),
        search(pattern="correct-horse"),
        search(glob="*.pem"),
        search(pattern="needle", path="link"),
        search(pattern="needle", path="~"),
        search(pattern="needle", path="~/.ssh"),
        flags=["--deny", "read_file:*.pem"],
        env={"MY_TOKEN": secret},
    )
    left_out = "[Left out: 1 path that you may not read.]"
    assert here[1] == f"notes:1:needle [secret:MY_TOKEN]\n{left_out}"
    assert (probe[1][:8], names[1][:12]) == ("No match", "No file fits")
    assert home[1] == f"{tmp_path}/user/open:1:needle\n{left_out}"
    assert (linked[0], hidden[0], "--allow-read" in hidden[1]) == ("denied", "denied", True)


def test_credentials_are_left_out_with_the_sandbox_off(use, tmp_path):
    make(tmp_path / "user", {".ssh/id": "needle"})
    home, named = use(
        search(pattern="needle", path="~"),
        search(pattern="needle", path="~/.ssh"),
        flags=["--sandbox", "off", "--approvals", "deny"],
    )
    assert (home[1][:8], named[0]) == ("No match", "denied")
