"""What the sandbox adds to a call. Run as `python -m tests.sandbox.cost`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from rx.app.toolbox import make_toolbox, protection
from rx.core.events import Json
from rx.core.history import Call
from rx.core.ports import Toolbox
from rx.tools.toolbox import WorkspaceTools

ROUNDS = 500
CALLS = {
    "exec": {"command": "true"},
    "write_file": {"path": "a", "content": "x"},
    "read_file": {"path": "a"},
}


def milliseconds(tools: Toolbox, name: str, args: Json) -> float:
    started = time.perf_counter()
    result = tools.run(Call("c", name, args), lambda text: None, lambda: False)
    assert result.status == "ok", result
    return (time.perf_counter() - started) * 1000


def measure(root: Path) -> None:
    workspace, options = root / "work", {"sandbox": "workspace"}
    (root / "home").mkdir()
    os.environ.update(HOME=str(root / "home"), RX_HOME=str(root / "state"))
    subprocess.run(["git", "init", "-q", workspace], check=True)
    for label in ("with imports", "again"):
        started = time.perf_counter()
        protection(workspace, options)
        print(f"survey, {label}: {(time.perf_counter() - started) * 1000:.1f} ms")
    plain = WorkspaceTools(workspace, root / "state/plain", options)
    confined = make_toolbox(workspace, root / "state/confined", options)
    for name, args in CALLS.items():
        added = [
            -milliseconds(plain, name, args) + milliseconds(confined, name, args)
            for _ in range(ROUNDS)
        ]
        print(f"{name}: the first {added[0]:+.1f} ms, median {median(added):+.2f} ms")
    confined.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))
