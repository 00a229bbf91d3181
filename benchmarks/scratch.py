"""A throwaway user: a home, an RX_HOME, a workspace, and an environment that names nothing else."""

import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.support.command import belongs_to
from tests.support.server import MODEL

ROOT = Path(__file__).resolve().parent.parent
# Leaves out keys, proxies and PYTHONDONTWRITEBYTECODE: an installed rx has its bytecode.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH")


_shared: dict[str, str] = {}


def share_cache(folder: str) -> None:
    """Give every later scratch this cache folder, in place of an empty one of its own."""
    _shared["XDG_CACHE_HOME"] = folder


class Scratch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home, self.rx_home, self.workspace = folder / "home", folder / "rx", folder / "work"
        self.output = folder / "output.txt"
        self.at_end = ExitStack()  # removes what a subject must keep outside the folder
        self.home.mkdir(parents=True)
        self.workspace.mkdir()
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            **_shared,
            "HOME": str(self.home),
            "RX_HOME": str(self.rx_home),
            "RX_DISCOVER": "off",
            "RX_MODEL": MODEL,
        }

    def start(
        self, command: Sequence[str], stdin: int = subprocess.DEVNULL
    ) -> subprocess.Popen[bytes]:
        # A file, since a pipe would need a reader that competes with what is being timed.
        with self.output.open("ab") as output:
            return subprocess.Popen(
                command,
                cwd=self.workspace,
                env=self.env,
                stdin=stdin,
                stdout=output,
                stderr=output,
            )

    def last_words(self) -> str:
        return " | ".join(self.output.read_text(errors="replace").splitlines()[-4:])[-600:]

    def owns(self, process: psutil.Process) -> bool:
        """Whether it lives and was started from here. A detached worker has no other mark."""
        try:
            ours = belongs_to(process, self.rx_home)
            return bool(ours and process.status() != psutil.STATUS_ZOMBIE)
        except psutil.Error:
            return False

    def end_leftovers(self, grace_s: float = 0) -> list[str]:
        """Kill whatever outlives the grace, and return its command lines."""
        deadline = time.monotonic() + grace_s
        while (left := list(filter(self.owns, psutil.process_iter()))) and (
            time.monotonic() < deadline
        ):
            time.sleep(0.05)
        ended = []
        for process in left:
            with suppress(psutil.Error):
                ended.append(" ".join(process.cmdline()))
                process.kill()
        return ended
