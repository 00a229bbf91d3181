"""Runs the installed `rx` as a user would, in a scratch home, reaching only a scripted server."""

import ctypes
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

RX = str(Path(sys.executable).with_name("rx"))
_LIBC = ctypes.CDLL(None)
_BEGAN = psutil.Process().create_time()


def clean_environment(**extra):
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("RX_", "OLLAMA_", "NATS_"))
        and not name.endswith("_API_KEY")
        and name not in ("NO_COLOR", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")
    }
    return {**kept, "RX_DISCOVER": "off", **{name: str(value) for name, value in extra.items()}}


def until(condition, timeout_s=90):
    """Wait for something to become true, and return it."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def without_roots_privileges():
    """As `preexec_fn`: file modes then bind the command even where the tests run as root."""
    drop_capability, file_overrides = 24, (1, 2, 3)
    if os.geteuid() == 0 and sys.platform == "linux":
        for capability in file_overrides:
            _LIBC.prctl(drop_capability, capability, 0, 0, 0)


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def belongs_to(process, home):
    # Each test asks this of every process, and the start is all that psutil keeps of one.
    if process.create_time() < _BEGAN - 1:
        return False
    # A worker's environment is closed to an ordinary user, but its arguments name its spool.
    arguments = process.cmdline()
    if "_worker" in arguments and arguments[-1].startswith(f"{home}/"):
        return True
    return process.environ().get("RX_HOME") == str(home)


class Rx:
    def __init__(self, home, workspace, base_url):
        self.home, self.workspace = Path(home), Path(workspace)
        self.env = clean_environment(RX_HOME=home, RX_BASE_URL=base_url, RX_MODEL="scripted")
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.communicate()
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()

    def start(self, *args, env=None, cwd=None, **popen):
        merged = {**self.env, **(env or {})}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [RX, *(arg if isinstance(arg, bytes) else str(arg) for arg in args)],
            cwd=cwd or self.workspace,
            env={name: str(value) for name, value in merged.items() if value is not None},
            **{**pipes, "text": True, **popen},
        )
        self._started.append(process)
        return process

    def __call__(self, *args, input=None, expect=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*args, **options)
        result = self.finish(process, input)
        if expect is not None:
            assert result.returncode == expect, result
        return result

    def finish(self, process, input=None):
        out, err = process.communicate(input)
        self._started.remove(process)
        assert "Traceback" not in str(err), err
        assert "Something unexpected" not in str(err), err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def json(self, *args):
        return [json.loads(line) for line in self(*args, "--json", expect=0).stdout.splitlines()]

    def log_file(self, goal=None):
        if goal is None:
            (path,) = self.home.glob("goals/*/events.jsonl")
            return path
        return self.home / "goals" / goal / "events.jsonl"

    def events(self, goal=None):
        whole_lines = self.log_file(goal).read_bytes().split(b"\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def data(self, kind, goal=None):
        return [event["data"] for event in self.events(goal) if event["type"] == kind]

    def results(self, goal=None):
        """Each finished call's name, status and output."""
        names = {call["call"]: call["name"] for call in self.data("tool.requested", goal)}
        finished = self.data("tool.finished", goal)
        return [(names[r["call"]], r["status"], r["output"]) for r in finished]

    def outcome(self, goal=None):
        return self.data("run.stopped", goal)[-1]

    def processes(self):
        """Whatever lives with this RX_HOME: runners, workers and commands that this started."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if belongs_to(process, self.home) and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def workers(self):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if "_worker" in process.cmdline():
                    found.append(process)
        return found
