"""What a command can learn from, and do to, rx and its own earlier jobs."""

import errno
import os

from tests.sandbox.machine import SECRET, as_one_user
from tests.support.command import is_alive, until


@as_one_user
def test_secret_variables_need_pass_env_in_every_mode(machine):
    values = {
        "DEPLOY_TOKEN": "made-up-1",
        "DB_PASSWORD": "made-up-2",
        "OPENAI_API_KEY": "made-up-3",
    }
    machine.env |= values | {"COLOUR": "red"}
    show = "echo ${DEPLOY_TOKEN+token} ${DB_PASSWORD+password} ${OPENAI_API_KEY+key} $COLOUR"
    for mode in ("workspace", "off"):
        machine.configure(sandbox=mode)
        assert machine.ok(show).splitlines()[0] == "red"
        machine.configure(sandbox=mode, pass_env=["DEPLOY_TOKEN"])
        shown, note = machine.ok(show).splitlines()
        assert (shown, note.endswith(": --pass-env DB_PASSWORD]")) == ("token red", True)


def test_no_thread_of_the_worker_gives_away_its_environment_or_memory(machine):
    machine.env["OPENAI_API_KEY"] = "made-up-key"
    pid = machine.ok("echo $PPID")
    assert machine.call("list_dir").status == "ok"
    threads = machine.ok(f"ls /proc/{pid}/task").split()
    assert len(threads) >= 3
    for thread in threads:
        for name in ("environ", "mem", "fd/0"):
            said = machine.fails(f": < /proc/{thread}/{name}")
            # A call's own thread may have ended since the listing.
            assert "Permission denied" in said or not os.path.exists(f"/proc/{thread}")
    for path in ("/proc/self/environ", "/proc/thread-self/environ", f"/proc/{pid}/environ"):
        assert machine.call("read_file", path=path).status == "denied"


def test_the_relay_of_a_background_job_keeps_its_environment_too(machine):
    machine.env["OPENAI_API_KEY"] = "made-up-key"
    machine.sh("sleep 60", background=True)
    children = f"$(cat /proc/{machine.worker_pid}/task/*/children)"
    found = machine.ok(f"for p in {children}; do grep -c OPENAI /proc/$p/environ; done; true")
    assert "Permission denied" in found
    assert "1" not in found.split("\n")


def test_later_calls_can_inspect_and_signal_earlier_jobs(machine):
    first, second = (machine.sh("sleep 60", background=True).details["pid"] for _ in range(2))
    machine.configure(unconfined_call="another")
    assert machine.ok(f"readlink /proc/{first}/cwd") == str(machine.workspace)
    machine.ok(f"kill -TERM -{first}")
    machine.stop(crash=True)
    machine.ok(f"kill -TERM -{second}")
    until(lambda: not is_alive(first) and not is_alive(second))


def test_an_approval_lifts_the_sandbox_for_one_call(machine):
    machine.put(machine.home / ".ssh/key")
    agent = machine.put(machine.outside / "agent", "")
    machine.env |= {"SSH_AUTH_SOCK": str(agent), "OPENAI_API_KEY": "made-up-key"}
    machine.configure(unconfined_call="approved")
    command = "echo $SSH_AUTH_SOCK ${OPENAI_API_KEY+key}; cat ~/.ssh/key && touch ../outside/x"
    assert str(agent) not in machine.fails(command)
    lifted = machine.call("exec", "approved", command=command)
    assert (lifted.status, lifted.output) == ("ok", f"{agent}\n{SECRET}")
    machine.fails(command)


def test_side_doors_are_shut(machine):
    io_uring_setup, open_tree = 425, 428
    for number in (io_uring_setup, open_tree):
        call = f"import ctypes as c; c.CDLL(None, use_errno=True).syscall({number}, 0, 0, 0)"
        assert machine.ok(machine.python(f"{call}; print(c.get_errno())")) == str(errno.ENOSYS)
    typing = "import fcntl, os, termios; fcntl.ioctl(os.openpty()[1], termios.TIOCSTI, b'x')"
    assert "Operation not permitted" in machine.fails(machine.python(typing))


def test_commands_hold_no_capability_that_outranks_the_sandbox(machine):
    status = dict(line.split(":") for line in machine.ok("cat /proc/self/status").splitlines())
    read_search, modules, raw_io, ptrace, admin, devices, perfmon = 2, 16, 17, 19, 21, 27, 38
    for capability in (read_search, modules, raw_io, ptrace, admin, devices, perfmon):
        assert not int(status["CapPrm"], 16) >> capability & 1
    assert status["NoNewPrivs"].strip() == "1"
