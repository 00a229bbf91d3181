"""Drives a real toolbox, in this process or in another."""

import itertools
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from rx.core.events import ToolFinished
from rx.core.history import Call
from rx.tools.toolbox import WorkspaceTools

ROOT = Path(__file__).resolve().parents[2]
_numbers = itertools.count(1)

_OTHER_PROCESS = """
import json, os, sys
from pathlib import Path
from rx.core.history import Call
from rx.tools.toolbox import WorkspaceTools
workspace, scratch, setup, calls = json.load(sys.stdin)
exec(setup)
tools = WorkspaceTools(Path(workspace), Path(scratch), {})
for number, (name, args) in enumerate(calls, 1):
    result = tools.run(Call(f"other{number}", name, args), lambda text: None, lambda: False)
    print(json.dumps(vars(result)), flush=True)
"""


class Bench:
    def __init__(self, root: Path) -> None:
        self.workspace, self.scratch = root / "work space", root / "scratch"
        self.workspace.mkdir()
        self.live: list[str] = []
        self.reopen()

    def reopen(self, **options: Any) -> None:
        self.tools = WorkspaceTools(self.workspace, self.scratch, options)

    def call(
        self, name: str, cancelled: Callable[[], bool] = lambda: False, **args: Any
    ) -> ToolFinished:
        result = self.tools.run(Call(f"c{next(_numbers)}", name, args), self.live.append, cancelled)
        result.output.encode()  # a lone surrogate could not be logged
        return result

    def sh(self, command: str, **args: Any) -> ToolFinished:
        return self.call("exec", command=command, **args)

    def put(self, name: str, content: bytes | str) -> Path:
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def pid(self, name: str) -> int:
        path = self.workspace / name
        eventually(lambda: path.exists() and path.read_text().endswith("\n"))
        return int(path.read_text())

    def start_other(self, *calls: tuple[str, Any], setup: str = "") -> "subprocess.Popen[str]":
        """Its calls are `other1`, `other2` and so on. It never closes its toolbox."""
        process = subprocess.Popen(
            [sys.executable, "-c", _OTHER_PROCESS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
        )
        with process.stdin as pipe:
            json.dump([str(self.workspace), str(self.scratch), setup, calls], pipe)
        return process

    def in_other(self, *calls: tuple[str, Any], setup: str = "") -> list[ToolFinished]:
        with self.start_other(*calls, setup=setup) as process:
            return [ToolFinished(**json.loads(line)) for line in process.stdout]


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
