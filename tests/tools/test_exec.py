import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rx.core.history import Call
from rx.tools.shell import logs, spawning
from tests.tools.harness import ROOT, Bench, eventually


def disk_used(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_exit_code_and_both_streams_in_order(bench: Bench) -> None:
    result = bench.sh("echo one; echo two >&2; echo three; exit 3")
    assert (result.status, result.details) == ("error", {"exit_code": 3})
    assert result.output == "one\ntwo\nthree\n[exit code 3]"
    assert "".join(bench.live) == "one\ntwo\nthree\n"


def test_death_by_signal_is_named(bench: Bench) -> None:
    result = bench.sh("kill -KILL $$")
    assert result.output == "(no output)\n[killed by signal SIGKILL]"
    assert (result.status, result.details) == ("error", {"signal": "SIGKILL"})
    assert "SIGTERM" in bench.sh("sh -c 'kill $$'; exit $?").output


def test_each_call_starts_in_the_workspace(bench: Bench) -> None:
    assert bench.sh("mkdir sub && cd sub && export KEPT=1").output == "(no output)"
    assert bench.sh("pwd; echo ${KEPT:-unset}").output == f"{bench.workspace}\nunset\n"


@pytest.mark.parametrize(
    ("command", "status"), [("cat", "ok"), ("read x", "error"), ("read x </dev/tty", "error")]
)
def test_nothing_waits_for_input(bench: Bench, command: str, status: str) -> None:
    assert bench.sh(command, timeout_s=20).status == status


def test_git_opens_no_pager_or_editor(bench: Bench, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("PAGER", "GIT_PAGER", "EDITOR", "GIT_EDITOR"):
        monkeypatch.setenv(name, "sleep 100 #")
    bench.reopen()
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty"
    result = bench.sh(f"git init -q; {commit} -m first; {commit}; git -p log", timeout_s=20)
    assert result.status == "ok"
    assert "first" in result.output


def test_unreadable_output_becomes_text(bench: Bench) -> None:
    result = bench.sh(r"printf 'a\377b\0c\n\033[31mred\033[0m\r\n 1%%\r50%%\r100%%\n'")
    assert result.output == "a\ufffdb\\x00c\nred\n100%\n"


def test_live_output_joins_a_split_character(bench: Bench) -> None:
    bench.sh(r"printf '\303'; sleep 0.1; printf '\251'")
    assert "".join(bench.live) == "é"


def test_a_failing_watcher_does_not_cost_the_result(bench: Bench) -> None:
    def gone(text: str) -> None:
        raise BrokenPipeError

    assert bench.tools.run(Call("c", "exec", {"command": "echo a"}), gone, bool).output == "a\n"


def test_long_output_is_cut_and_the_rest_can_be_read(bench: Bench) -> None:
    output = bench.sh("seq 200000").output
    assert output.startswith("1\n2\n")
    assert output.endswith("\n200000\n")
    assert len(output) < 25_000
    cut = re.search(r"(\d+)\n\[\.\.\. 1.3 MB of 1.3 MB cut. All is in (\S+) .*offset (\d+)", output)
    rest = bench.call("read_file", path=cut[2], offset=int(cut[3]), limit=1)
    assert rest.output.startswith(f"{int(cut[1]) + 1}\n")


@pytest.mark.parametrize(
    "flood", ["yes | head -c 400000000", "head -c 50000000 /dev/zero | tr '\\0' x"]
)
def test_a_flood_fits_in_bounded_memory_and_disk(bench: Bench, flood: str) -> None:
    capped = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (48 << 20, 48 << 20))"
    command = {"command": f"echo start; {flood}; echo end"}
    [result] = bench.in_other(("exec", command), setup=capped if sys.platform == "linux" else "")
    assert result.status == "ok"
    assert re.fullmatch(r"start\n.*\[\.\.\. [\d.]+ MB of .*end\n", result.output, re.DOTALL)
    assert len(result.output) < 25_000
    assert disk_used(bench.scratch) < 8_000_000
    assert bench.tools.salvage("other1").endswith("end\n")


def test_an_endless_flood_times_out_and_is_thinned_for_the_screen(bench: Bench) -> None:
    result = bench.sh("yes", timeout_s=0.4)
    assert result.status == "timeout"
    assert disk_used(bench.scratch) < 8_000_000
    assert len(bench.live) <= 2 + result.duration_ms / 30
    assert max(map(len, bench.live)) < 17_000


def test_the_oldest_logs_make_room(bench: Bench, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(logs, "TOTAL_BYTES", 1_000_000)
    calls = [bench.sh("yes | head -c 300000").call for _ in range(10)]
    assert disk_used(bench.scratch) <= 1_000_000
    assert bench.tools.salvage(calls[0]) == ""
    assert bench.tools.salvage(calls[-1]).startswith("y\n")


def test_a_command_runs_when_its_log_cannot_be_written(bench: Bench) -> None:
    shutil.rmtree(bench.scratch)
    result = bench.sh("seq 100000")
    assert result.status == "ok"
    assert "No log was kept" in result.output


def test_a_command_longer_than_an_argument_may_be(bench: Bench) -> None:
    assert bench.sh(f"wc -c <<'END'\n{'x' * 299_999}\nEND").output.strip() == "300000"


@pytest.mark.parametrize(("command", "cause"), [(" ", "empty"), ("echo \0", "NUL")])
def test_an_impossible_command_is_an_error(bench: Bench, command: str, cause: str) -> None:
    result = bench.sh(command)
    assert result.status == "error"
    assert cause in result.output


def test_a_lost_workspace_is_not_made_again(bench: Bench) -> None:
    bench.workspace.rmdir()
    assert "-C" in bench.sh("true").output
    assert "-C" in bench.call("write_file", path="a", content="").output
    assert not bench.workspace.exists()


def test_without_bash_or_pidfd(bench: Bench, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(spawning, "_find", lambda program, path: None)
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    bench.reopen()
    assert bench.sh("echo $0; exit 4").output == "sh\n[exit code 4]"
    assert bench.sh("sleep 300 &").status == "ok"
    assert bench.sh("sleep 300", timeout_s=0.05).status == "timeout"


def test_calls_on_several_threads_keep_apart_and_leak_no_descriptor(bench: Bench) -> None:
    before = len(os.listdir("/dev/fd"))
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda n: bench.sh(f"echo {n}").output, range(40)))
    assert outputs == [f"{n}\n" for n in range(40)]
    eventually(lambda: len(os.listdir("/dev/fd")) <= before)


def test_the_toolbox_and_exact_calls_import_no_library() -> None:
    script = """
import sys, rx.tools.toolbox
from rx.tools.registry import default_specs, validate
validate({"name": "exec", "args": {"command": "true", "timeout_s": 5}}, default_specs())
print(sorted({"pydantic", "click", "httpx"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT) == b"[]\n"


def test_only_output_that_was_cut_keeps_its_log(bench: Bench) -> None:
    results = [bench.sh(command) for command in ("echo short", "seq 100000", "echo short")]
    bench.tools.close()
    assert [log.stem for log in bench.scratch.glob("logs/*")] == [results[1].call]
