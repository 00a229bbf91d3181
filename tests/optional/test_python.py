import os
import sys

import pytest

from tests.cli.test_without_a_sandbox import hide_landlock
from tests.support.server import call, calls, done

LOST = "variables and imports of earlier calls were lost"


def python(code, **more):
    return call("python", code=code, **more)


def test_state_outlives_errors_and_misbehaviour(rx, use, workspace):
    (workspace / "json.py").write_text("raise SystemExit")
    expected = [
        ("x = 21\nprint('twice')\nx * 2", "ok", "twice\n42"),
        ("1 / 0", "error", 'Traceback (most recent call last):\n  File "<call 2>", line 1'),
        ("def f(:", "error", "SyntaxError"),
        ("input()", "error", "EOFError"),
        ("exit(3)", "error", "exited with 3"),
        ("import sys; sys.stdout.close(); sys.stderr = None", "ok", "(no output)"),
        ("import os\nif pid := os.fork(): os.waitpid(pid, 0)\nprint('both')", "ok", "both\nboth"),
        ("print('y' * 10**7)", "ok", "MB cut"),
        ("open('../outside', 'w')", "error", "--allow-write"),
        ("open('made', 'w').write('é')", "ok", "1"),
        ("print(x, 'é')", "ok", "21 é"),
    ]
    results = use(*(python(code) for code, _, _ in expected))
    for (code, status, words), result in zip(expected, results, strict=True):
        assert (result[0], words in result[1], len(result[1]) < 25_000) == (status, True, True), (
            code
        )
    assert (workspace / "made").exists()
    rx("undo", expect=0)
    assert os.listdir(workspace) == ["json.py"]


def test_the_model_is_told_once_whenever_state_is_lost(rx, server, use):
    first, hung, after, died, last = use(
        python("x = 1"),
        python("print('begun')\nwhile True: pass", timeout_s=0.5),
        python("x"),
        python("import os; os._exit(4)"),
        python("x = 2"),
    )
    assert (hung[0], hung[1][:5], "are lost" in hung[1]) == ("timeout", "begun", True)
    assert ("exit code 4" in died[1], "are lost" in died[1]) == (True, True)
    assert ("NameError" in after[1], LOST in after[1]) == (True, False)
    assert first == last == ("ok", "(no output)")
    assert rx.processes() == []
    server.script(calls(python("'x' in dir()"), python("3")), done())
    rx("resume", "once more", expect=0)
    resumed, following = (output for _, _, output in rx.results()[-3:-1])
    assert (LOST in resumed, resumed[-5:], following) == (True, "False", "3")
    rx("replay", expect=0)


def test_a_new_attempt_starts_clean(rx, server):
    server.script(python("x = 1"), call("done", summary="No.", success=False))
    server.script(python("'x' in dir()"), done())
    rx("go on", "--tool", "python", "--attempts", 2, expect=0)
    assert rx.results()[2] == ("python", "ok", "False")


def test_it_names_an_edited_module_and_has_nothing_of_rxs_own(rx, use, workspace):
    (workspace / "mine.py").write_text("n = 1\n")
    rx.env = {name: value for name, value in rx.env.items() if sys.prefix not in value}
    _, _, stale, fresh, seen = use(
        python("import importlib, mine, os, sys"),
        call("write_file", path="mine.py", content="n = 2\n"),
        python("import mine; mine.n"),
        python("importlib.reload(mine).n"),
        python("sys.executable, sys.path, dict(os.environ)"),
        env={"PATH": f"{sys.prefix}/bin:{os.defpath}", "MY_TOKEN": "correct-horse-battery"},
    )
    assert (stale[1].startswith("1\n[mine has changed"), fresh[1]) == (True, "2")
    assert (seen[0], sys.prefix in seen[1], "MY_TOKEN" in seen[1]) == ("ok", False, False)


def test_without_python3_it_says_so(use):
    ((status, output),) = use(python("1"), env={"PATH": "/nonexistent"})
    assert (status, "no python3 on the PATH" in output) == ("error", True)


def test_its_contract_names_the_configured_time_limit(rx):
    rx.home.mkdir()
    (rx.home / "config.toml").write_text('[tools.python]\ntimeout = "20m"')
    (contract,) = rx.json("tools", "python")
    assert contract["parameters"]["properties"]["timeout_s"]["description"] == "Default 1200"


@pytest.mark.parametrize(
    ("config", "why"),
    [
        ('deny = ["python*"]', "matches --deny"),
        ('approvals = "deny"\n[tools.python]\ntier = "risky"', "the config makes risky"),
    ],
)
def test_the_user_can_hold_it_back(rx, use, config, why):
    rx.home.mkdir()
    (rx.home / "config.toml").write_text(config)
    ((status, output),) = use(python("1"))
    assert (status, why in output) == ("denied", True)


@pytest.mark.skipif(sys.platform != "linux", reason="hides Landlock with seccomp")
def test_a_question_with_no_sandbox_gets_nothing_that_runs_code(rx, server):
    server.script(done())
    tools = [f"--tool={name}" for name in ("python", "git", "search")]
    rx("ask", "why?", *tools, preexec_fn=hide_landlock, expect=0)
    offered = {tool["function"]["name"] for tool in server.requests[0]["tools"]}
    assert offered & {"exec", "python", "git", "search"} == {"search"}
