import os

import pytest

from rx.tools import exec as exec_tool
from tests.tools.harness import Bench

FILES = ["tests/a.py", "tests/deep/b.txt", "src/c.py", "uv.lock", "src/d.lock", "app/[id].ts"]
NOISE = ["tests/__pycache__/a.pyc", "node_modules/x/e.lock", "env/pyvenv.cfg", "env/tests/f.lock"]


def protect(bench: Bench, *globs: str) -> None:
    bench.reopen(protect=list(globs), protected=bench.tools.fingerprint(globs))


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        *((g, FILES[:2]) for g in ("tests/**", "tests", "tests/", "./tests", "tests/*", "/tests")),
        ("*.lock", FILES[3:5]),
        ("./*.lock", ["uv.lock"]),
        ("**/*.py", ["tests/a.py", "src/c.py"]),
        ("tests/**/*.py", ["tests/a.py"]),
        ("deep", ["tests/deep/b.txt"]),
        ("src/*.{py,lock}", ["src/c.py", "src/d.lock"]),
        ("src/[!d].p?", ["src/c.py"]),
        ("app/[id].ts", ["app/[id].ts"]),
        ("WORKSPACE/src/c.py", ["src/c.py"]),
        ("node_modules/**", ["node_modules/x/e.lock"]),
        ("[", []),
    ],
)
def test_globs_match_what_a_user_means(bench: Bench, glob: str, expected: list[str]) -> None:
    for name in FILES + NOISE:
        bench.put(name, name)
    glob = glob.replace("WORKSPACE", str(bench.workspace))
    assert sorted(bench.tools.fingerprint([glob])) == sorted(expected)


def test_changed_removed_and_added_files_fail_the_check_until_put_back(bench: Bench) -> None:
    bench.put("tests/a", "a")
    removed = bench.put("tests/b\n", "b")
    os.mkfifo(bench.workspace / "tests/fifo")
    protect(bench, "tests")
    bench.put("tests/a", "x")
    removed.unlink()
    added = bench.put("tests/c", "c")
    result = bench.call("check", command="touch ran")
    assert result.status == "error"
    assert "removed: $'tests/b\\n'\n  changed: tests/a\n  added: tests/c" in result.output
    assert not (bench.workspace / "ran").exists()
    bench.put("tests/a", "a")
    removed.write_text("b")
    added.unlink()
    assert bench.call("check", command="true").status == "ok"


def test_what_the_check_creates_is_never_held_against_it(bench: Bench) -> None:
    bench.put("tests/a", "a")
    baseline = bench.tools.fingerprint(["tests/**"])
    command = "cd tests; mkdir -p __pycache__ .pytest_cache; echo $$ | tee report __pycache__/a"
    for _ in range(2):
        bench.reopen(protect=["tests/**"], protected=baseline)
        assert bench.call("check", command=command).status == "ok"


def test_a_check_that_changes_a_protected_file_does_not_pass(bench: Bench) -> None:
    bench.put("uv.lock", "a")
    protect(bench, "*.lock")
    result = bench.call("check", command="echo b >uv.lock; echo passed")
    assert result.status == "error"
    assert result.output.startswith("passed\n")
    assert "changed: uv.lock" in result.output


def test_the_check_times_out_only_when_asked(bench: Bench, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(exec_tool, "DEFAULT_TIMEOUT_S", 0.01)
    assert bench.sh("sleep 300").status == "timeout"
    assert bench.call("check", command="sleep 0.1; exit 2").details == {"exit_code": 2}
    bench.reopen(check_timeout_s=0.05)
    assert bench.call("check", command="sleep 300").status == "timeout"
