import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rx.core.history import Call
from rx.tools.shell import process_table
from rx.tools.shell.logs import RELAYED_BYTES
from rx.tools.shell.roster import Roster
from tests.tools.harness import Bench, alive, eventually

STUBBORN = """
trap '' TERM
sh -c 'sh -c "echo \\$\\$ >grandchild; exec sleep 300" & echo $$ >child; wait' &
until [ -s grandchild ] && [ -s child ]; do sleep 0.01; done
echo so far; echo $$ >shell; wait
"""
DAEMON = (
    "import os, time; os.setsid(); open('daemon', 'w').write(f'{os.getpid()}\\n'); time.sleep(300)"
)
SETSID = f"{shlex.quote(sys.executable)} -c {shlex.quote(DAEMON)}"
AFTER_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(params=["proc", "ps"])
def any_table(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    if not (process_table.HAS_PROC if request.param == "proc" else shutil.which("ps")):
        pytest.skip(f"this machine has no {request.param}")
    monkeypatch.setattr(process_table, "HAS_PROC", request.param == "proc")


def test_a_time_out_ends_a_stubborn_family(bench: Bench) -> None:
    result = bench.sh(STUBBORN, timeout_s=1)
    assert result.status == "timeout"
    assert result.output.startswith("so far\n[Timed out after 1 s")
    assert not any(alive(bench.pid(name)) for name in ("shell", "child", "grandchild"))


@pytest.mark.usefixtures("any_table")
def test_cancelling_ends_the_call_and_no_other(bench: Bench) -> None:
    other = bench.sh("sleep 300", background=True).details["pid"]
    result = bench.sh(STUBBORN, cancelled=lambda: "so far" in "".join(bench.live))
    assert result.status == "cancelled"
    assert not any(alive(bench.pid(name)) for name in ("child", "grandchild"))
    assert alive(other)


def test_a_cancelled_command_may_clean_up(bench: Bench) -> None:
    command = "trap 'echo cleaned; exit' TERM; echo ready; while :; do sleep 0.05; done"
    assert "cleaned" in bench.sh(command, cancelled=lambda: bool(bench.live)).output


def test_a_call_cancelled_beforehand_never_starts(bench: Bench) -> None:
    assert bench.sh("touch ran", cancelled=lambda: True).status == "cancelled"
    assert not list(bench.workspace.iterdir())


@pytest.mark.usefixtures("any_table")
def test_what_a_command_leaves_runs_until_close(bench: Bench) -> None:
    assert bench.sh("sleep 300 & echo $! >plain").status == "ok"
    bench.sh("env -i sleep 300 >/dev/null 2>&1 & echo $! >unmarked")
    bench.sh(f"{SETSID} >/dev/null 2>&1 & until [ -s daemon ]; do sleep 0.01; done")
    pids = [bench.pid(name) for name in ("plain", "unmarked", "daemon")]
    assert all(map(alive, pids))
    bench.reopen()
    bench.tools.close()
    assert not any(map(alive, pids))


def test_close_leaves_another_goal_alone(bench: Bench, tmp_path: Path) -> None:
    pid = bench.sh("sleep 300", background=True).details["pid"]
    (tmp_path / "second").mkdir()
    Bench(tmp_path / "second").tools.close()
    assert alive(pid)


def test_a_server_can_write_on_after_rx_has_gone(bench: Bench) -> None:
    server = f"({AFTER_GO}; yes | head -c 30000000 && touch wrote; sleep 300) & echo $! >server"
    [result] = bench.in_other(("exec", {"command": server}))
    log = Path(re.search(r"goes to (.*)\]", result.output)[1])
    bench.put("go", "")
    eventually((bench.workspace / "wrote").exists)
    eventually(lambda: b"was dropped ...]" in log.read_bytes())
    assert alive(bench.pid("server"))
    assert log.stat().st_size <= 2 * RELAYED_BYTES
    bench.tools.close()
    assert not alive(bench.pid("server"))


def test_a_background_command_can_be_read_awaited_and_stopped(bench: Bench) -> None:
    started = bench.sh(f"echo early; {AFTER_GO}; echo late; exit 5", background=True)
    eventually(lambda: bench.call("read_file", path=started.details["log"]).output == "early\n")
    bench.put("go", "")
    wait = re.search("its end, exec: (.*)", started.output)[1]
    assert bench.sh(wait, timeout_s=30).output == "early\nlate\n\n[exit code 5]\n"

    started = bench.sh("echo $$ >job; sleep 300", background=True)
    job = bench.pid("job")
    stop, wait = (re.search(f"{s}, exec: (.*)", started.output)[1] for s in ("stop it", "its end"))
    assert bench.sh(f"{stop}; {wait}", timeout_s=30).status == "ok"
    eventually(lambda: not alive(job))


def test_salvage_after_a_kill_ends_the_command_and_has_its_output(bench: Bench) -> None:
    log = bench.scratch / "logs/other1.log"
    with bench.start_other(("exec", {"command": STUBBORN})) as process:
        pids = [bench.pid(name) for name in ("shell", "child", "grandchild")]
        eventually(lambda: log.exists() and log.read_bytes())
        process.kill()
    assert all(map(alive, pids))
    assert bench.tools.salvage("other1") == "so far\n"
    assert not any(map(alive, pids))
    assert bench.tools.salvage("never/started") == ""


def test_a_call_that_is_abandoned_runs_on_until_salvaged(bench: Bench) -> None:
    def abandon() -> bool:
        if bench.live:
            raise KeyboardInterrupt
        return False

    command = f"echo before; {AFTER_GO}; echo after; echo $$ >shell; sleep 300"
    with pytest.raises(KeyboardInterrupt):
        bench.tools.run(Call("left", "exec", {"command": command}), bench.live.append, abandon)
    bench.put("go", "")
    shell = bench.pid("shell")
    assert bench.tools.salvage("left").startswith("before\nafter\n")
    assert not alive(shell)


@pytest.mark.usefixtures("any_table")
def test_a_reused_process_id_is_never_signalled(bench: Bench) -> None:
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as stranger:
        started = process_table.start_time(stranger.pid)
        (bench.scratch / "processes").write_text(
            f"c1 {process_table.numbering()} {stranger.pid} {started - 100}\n"
            f"c1 an-earlier-boot {stranger.pid} {started}\ntorn en"
        )
        bench.tools.salvage("c1")
        bench.tools.close()
        survived = stranger.poll() is None
        stranger.kill()
    assert survived


def test_a_daemon_that_ran_a_job_for_the_goal_is_left_alone(bench: Bench) -> None:
    job = f"{Roster(str(bench.scratch)).variable}=c1 sh -c 'echo $$ >job; exec sleep 300'"
    argv = ["sh", "-c", f"{job}; exec sleep 300"]
    with subprocess.Popen(argv, cwd=bench.workspace, start_new_session=True) as daemon:
        pid = bench.pid("job")
        bench.tools.close()
        survived, job_ended = daemon.poll() is None, not alive(pid)
        os.killpg(daemon.pid, 9)
    assert survived
    assert job_ended
