"""Lays a goal's files out, and runs a suite's own commands on them in the sandbox."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rx.app.toolbox import make_toolbox
from rx.bench.suite import BUILT_IN, Goal, Suite
from rx.core.errors import StoreError, UsageError
from rx.core.events import Json, ToolFinished
from rx.core.history import Call
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.state import CHECK
from rx.guards.sandbox.protection import offer
from rx.guards.sandbox.repository import find_repository
from rx.host.paths import make_private_dir, remove_tree, state_dir


def confinement(suite: Suite, *, no_net: bool | None = None) -> Json:
    """The sandbox's options, for a goal and for its hidden test alike."""
    name, can_cut_network, lack = offer()
    if name is None:
        raise UsageError(
            f"There is no sandbox here ({lack}), so a model could read the hidden tests and "
            "change your files. Run the benchmark on a machine that has one."
        )
    files = [*suite.hidden, BUILT_IN.resolve()]
    # `git show` would print a suite that is committed.
    repositories = filter(None, (find_repository(str(file.parent)) for file in files))
    hidden = sorted({*map(str, files), *(repository.common for repository in repositories)})
    no_net = can_cut_network if no_net is None else no_net
    return {"sandbox": "workspace", "no_net": no_net, "hide_paths": hidden}


def lay_out(goal: Goal, workspace: Path) -> None:
    try:
        make_private_dir(workspace)
        for name, content in goal.files.items():
            path = workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
            path.chmod(0o755 if content.startswith("#!") else 0o644)
    except OSError as error:
        raise StoreError(f"Could not write {error.filename}: {error.strerror}.") from error


class Examiner:
    def __init__(self, sandbox: Json, interrupt: Interrupt) -> None:
        self._sandbox, self._interrupt = sandbox, interrupt

    def test(self, goal: Goal, workspace: Path) -> ToolFinished:
        """On a copy, so that the goal's files stay as the model left them."""
        with _scratch_workspace() as copy:
            # What can't be copied is missing for the test, which then judges that.
            with suppress(OSError):
                shutil.copytree(workspace, copy, symlinks=True, ignore=_not_work)
            return self._run(goal, goal.test, copy)

    def faults(self, goal: Goal) -> Iterator[str]:
        """Why the goal would not measure what it should."""
        with _scratch_workspace() as workspace:
            lay_out(goal, workspace)
            if self.test(goal, workspace).status == "ok":
                yield "The hidden test passes before any work is done."
            if goal.solution is None:
                yield "There is no `solution`, so nothing shows that the test can pass."
                return
            if (solving := self._run(goal, goal.solution, workspace)).status != "ok":
                yield f"The solution fails: {solving.output}"
                return
            if (tested := self.test(goal, workspace)).status != "ok":
                yield f"The hidden test fails on the solution: {tested.output}"
            if goal.check and (checked := self._run(goal, goal.check, workspace)).status != "ok":
                yield f"The check fails on the solution: {checked.output}"

    def _run(self, goal: Goal, command: str, workspace: Path) -> ToolFinished:
        options = self._sandbox | {"check_timeout_s": goal.timeout_s, "output_limit": 2000}
        tools = make_toolbox(workspace, workspace.with_name("scratch"), options)
        try:
            call = Call(os.urandom(4).hex(), CHECK, {"command": command})
            result = tools.run(call, lambda text: None, lambda: bool(self._interrupt.stop))
        finally:
            tools.close()
        if self._interrupt.stop:
            raise Interrupted(self._interrupt.stop)
        return result


@contextmanager
def _scratch_workspace() -> Iterator[Path]:
    """Among rx's own files, where no goal that runs meanwhile can look."""
    folder = Path(tempfile.mkdtemp(dir=make_private_dir(state_dir() / "bench"))).resolve()
    try:
        yield folder / "work"
    finally:
        remove_tree(folder)


def _not_work(folder: str, names: list[str]) -> list[str]:
    """Bytecode can be older than its source, and reading a pipe would never end."""
    kinds = stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK
    return [
        name
        for name in names
        if name == "__pycache__" or stat.S_IFMT(Path(folder, name).lstat().st_mode) not in kinds
    ]
