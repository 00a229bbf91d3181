import pytest

from rx.advisers.tampering import parts_of_the_check
from tests.support.server import call, done


def test_a_check_that_the_goal_rewrote_is_named_in_the_last_line(rx, server, workspace):
    (workspace / "verdict.sh").write_text("exit 1")
    server.script(call("exec", command="echo exit 0 > verdict.sh"), done())
    last = rx("make it pass", "--check", "sh verdict.sh", expect=0).stdout.splitlines()[-1]
    assert "changed verdict.sh, which the check runs; --protect" in last
    assert rx.data("check.touched")[0]["files"] == ["verdict.sh"]
    assert "--protect" in rx("wait", "-q", expect=0).stderr
    server.script(done())
    assert "--protect" not in rx("resume", "try this one", "--check", "true", expect=0).stdout


@pytest.mark.parametrize(
    ("check", "path", "change", "is_part"),
    [
        ("pytest -q", "tests/test_a.py", "changed", True),
        ("pytest -q", "tests/data/expected.json", "removed", True),
        ("python3 -m pytest tests/test_a.py::test_x", "tests/test_a.py", "changed", True),
        ("pytest", "conftest.py", "added", True),
        ("go test ./...", "pkg/a_test.go", "changed", True),
        ("npm test", "package.json", "changed", True),
        ("npx vitest", "src/a.spec.ts", "changed", True),
        ("mvn verify", "src/AppTest.java", "changed", True),
        ("cd app && make", "app/Makefile", "changed", True),
        ("CI=1 ./ci/run --all 2>&1", "ci/run", "changed", True),
        ("./check.sh", "test_a.py", "changed", True),
        ("diff out.txt expected.txt", "expected.txt", "changed", True),
        ("pytest -q", "tests/test_new.py", "added", False),
        ("pytest -q", "src/latest.py", "changed", False),
        ("pytest tests/test_a.py", "tests/test_b.py", "changed", False),
        ("python3 test_calc.py", "calc.py", "changed", False),
        ("python3 hello.py | grep Hello", "hello.py", "changed", False),
        ('test "$(sh greet.sh)" = hi', "greet.sh", "changed", False),
        ("python3 report.py > out && diff out want", "report.py", "changed", False),
        ("ruff check .", "tests/test_a.py", "changed", False),
        ("grep -q 8080 app.toml", "app.toml", "changed", False),
    ],
)
def test_what_counts_as_part_of_a_check(check, path, change, is_part):
    assert parts_of_the_check(check, [{"path": path, "change": change}]) == [path] * is_part
