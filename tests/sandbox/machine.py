"""A made-up home, workspace and RX_HOME side by side under /tmp, and a toolbox that runs there."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from rx.core.events import ToolFinished

NOBODY = 65534
SECRET = "made-up credential"
USERS = ["root", "ordinary"] if os.geteuid() == 0 else ["ordinary"]

# For a test in which it makes no difference who runs rx.
as_one_user = pytest.mark.parametrize("machine", USERS[-1:], indirect=True)


class User(NamedTuple):
    id: int
    python: str
    code: Path  # holds the package `rx` and the driver


def kernel_like(abi: int) -> str:
    """Set-up code that has rx use no more of Landlock than an older kernel has."""
    return f"from rx.guards.sandbox import landlock; landlock.abi = lambda: {abi}"


class Machine:
    def __init__(self, user: User) -> None:
        self.user = user
        self.root = Path(tempfile.mkdtemp(prefix="sandbox-", dir="/tmp")).resolve()
        self._own(self.root)
        self.home, self.outside = self.folder("home"), self.folder("outside")
        self.workspace, self.rx_home = self.folder("work space"), self.root / "state"
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{os.path.dirname(user.python)}:{os.defpath}",
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{who}_NAME": "A" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "a@example.invalid" for who in ("AUTHOR", "COMMITTER")},
        }
        self.setup = ""
        self._driver: subprocess.Popen[str] | None = None
        self._numbers = itertools.count(1)

    def folder(self, name: str | Path) -> Path:
        path = self.root / name
        if not path.exists():
            self.folder(path.parent)
            path.mkdir()
            self._own(path)
        return path

    def put(self, path: Path, text: str = SECRET) -> Path:
        self.folder(path.parent)
        path.write_text(text)
        self._own(path)
        return path

    def _own(self, path: Path) -> None:
        if self.user.id != os.geteuid():
            os.chown(path, self.user.id, self.user.id)

    def _as_user(self) -> dict[str, Any]:
        other = {"user": self.user.id, "group": self.user.id, "extra_groups": []}
        return other if self.user.id != os.geteuid() else {}

    def prepare(self, command: str, folder: Path | None = None) -> str:
        """Run a command as the user would, outside the sandbox."""
        return subprocess.check_output(
            ["bash", "-ec", command],
            cwd=folder or self.workspace,
            env=self.env,
            text=True,
            **self._as_user(),
        )

    @property
    def scratch(self) -> Path:
        return self.rx_home / "goals/mine/spool/tools"

    @property
    def worker_pid(self) -> int:
        assert self._driver
        return self._driver.pid

    def configure(self, **options: Any) -> None:
        if self._driver is None:
            code, python = self.user.code, self.user.python
            self._driver = subprocess.Popen(
                [python, "-S", str(code / "driver.py"), str(self.scratch), self.setup],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd="/",
                env=self.env | {"RX_HOME": str(self.rx_home), "PYTHONPATH": str(code)},
                **self._as_user(),
            )
        self._ask("configure", str(self.workspace), {"sandbox": "workspace"} | options)

    def _ask(self, *request: Any) -> Any:
        if self._driver is None:
            self.configure()
        print(json.dumps(request), file=self._driver.stdin, flush=True)
        return json.loads(self._driver.stdout.readline())

    def protection(self) -> dict[str, Any]:
        return self._ask("protection")

    def call(self, name: str, call_id: str | None = None, **args: Any) -> ToolFinished:
        args = {k: str(v) if isinstance(v, Path) else v for k, v in args.items()}
        return ToolFinished(**self._ask("run", call_id or f"c{next(self._numbers)}", name, args))

    def sh(self, command: str, **args: Any) -> ToolFinished:
        return self.call("exec", command=command, **args)

    def ok(self, command: str) -> str:
        result = self.sh(command)
        assert result.status == "ok", result.output
        return result.output.strip()

    def fails(self, command: str) -> str:
        result = self.sh(command)
        assert result.status == "error", result.output
        assert SECRET not in result.output
        return result.output

    def python(self, code: str) -> str:
        """The command that runs it."""
        return shlex.join([self.user.python, "-S", "-c", code])

    def stop(self, *, crash: bool = False) -> None:
        if self._driver:
            if crash:
                self._driver.kill()
            self._driver.communicate()
            self._driver = None

    def remove(self) -> None:
        self.stop()
        shutil.rmtree(self.root)
