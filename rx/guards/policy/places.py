"""Where a path lies, and what reading or writing it there amounts to."""

import os
from collections.abc import Sequence
from pathlib import Path

from rx.guards.policy.findings import UNKNOWN, WRITES, Finding, forbidden, risky
from rx.guards.policy.rules import paths as rules
from rx.host.paths import config_file, relative, state_dir, within
from rx.host.reading import CREDENTIALS

# On another machine the real names are unknown, so paths are judged against made-up ones.
_REMOTE_HOME = "/home/user"
_REMOTE_WORKSPACE = "/home/user/workspace"


class Places:
    def __init__(
        self, workspace: Path | None, sandboxed: bool, read_only: bool, allow_write: Sequence[str]
    ) -> None:
        self.local = workspace is not None
        self.sandboxed, self.read_only = sandboxed, read_only
        self.workspace = os.path.realpath(workspace) if workspace else _REMOTE_WORKSPACE
        self.home = os.path.realpath(os.path.expanduser("~")) if workspace else _REMOTE_HOME
        self.granted = [self._named(folder) for folder in allow_write]
        scratch = [*rules.SCRATCH, os.environ.get("TMPDIR") or "/tmp"]
        self._scratch = [self._named(folder) for folder in scratch]
        self._credentials = [f"{self.home}/{name}" for name in CREDENTIALS]
        own = (str(state_dir()), str(config_file())) if workspace else rules.RX_DEFAULT_FILES
        self.rx_files = [self._named(path) for path in own]

    def _named(self, path: str) -> str:
        return self.follow(os.path.join(self.workspace, self.expand_home(path)))

    def expand_home(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            return self.home + path[1:]
        if path.startswith("~") and not self.local:
            return f"/home/{path[1:]}"
        return os.path.expanduser(path) if path.isprintable() else path

    def follow(self, path: str) -> str:
        """An absolute path with its links followed, as far as it is known."""
        if path.startswith(UNKNOWN):
            return path
        if path.startswith("/dev/") and ".." not in path:
            return os.path.normpath(path)  # /dev/stdout would lead to rx's own
        if not self.local:
            return os.path.normpath("/" + path.lstrip("/"))
        if UNKNOWN not in path:
            return os.path.realpath(path)
        known = path[: path.index(UNKNOWN)].rpartition("/")[0]
        return os.path.normpath(os.path.realpath(known or "/").rstrip("/") + path[len(known) :])

    def exists(self, path: str) -> bool:
        return self.local and os.path.lexists(path)

    def in_workspace(self, path: str) -> bool:
        return within(path, self.workspace)

    def relative(self, path: str) -> str:
        return relative(path, self.workspace)

    def is_scratch(self, path: str) -> bool:
        """In a temporary folder or a cache. A home folder that lies in one is neither."""
        return any(
            within(path, folder) and not (within(self.home, folder) and within(path, self.home))
            for folder in self._scratch
        )

    def is_rx_file(self, path: str) -> bool:
        # The workspace of an isolated goal or a fork lies among rx's own files.
        return any(
            within(path, own) and not (within(self.workspace, own) and self.in_workspace(path))
            for own in self.rx_files
        )

    def is_writable(self, path: str) -> bool:
        """Whether the sandbox, where there is one, lets a command write here."""
        granted = any(within(path, folder) for folder in self.granted)
        return granted or self.in_workspace(path) or self.is_scratch(path)

    def reading(self, path: str) -> list[Finding]:
        if not self.sandboxed and any(within(path, secret) for secret in self._credentials):
            return [risky(f"reads credentials ({path}), and no sandbox hides them")]
        return []

    def writing(self, path: str, verb: str = "writes") -> list[Finding]:
        if path.startswith(rules.HARMLESS_DEVICES):
            return []
        if path.startswith(rules.DISKS):
            return [forbidden(f"overwrites the disk {path}")]
        if path.startswith(rules.NETWORK_DEVICES):
            host = path.split("/")[3:4]
            is_here = host in (["127.0.0.1"], ["localhost"], ["::1"])
            return [WRITES if is_here else risky("sends data to another machine")]
        if self.is_rx_file(path):
            return [forbidden("changes rx's own state or config")]
        if self.in_workspace(path):
            return [self._writing_inside(self.relative(path), verb)]
        if self.sandboxed or self.is_writable(path):
            return [WRITES]
        if path.startswith(UNKNOWN):
            return [risky(f"{verb} a path that can't be known, and no sandbox confines it")]
        return [risky(f"{verb} {path}, outside the workspace, and no sandbox stops it")]

    def _writing_inside(self, name: str, verb: str) -> Finding:
        if self.read_only and not self.sandboxed:
            return risky(f"{verb} {name} in a read-only workspace, and no sandbox stops it")
        if name == "rx.toml":
            return risky(f"{verb} rx.toml, which sets what later goals may do")
        if any(piece in f"/{name}/" for piece in rules.RUN_BY_GIT):
            return risky(f"{verb} {name}, which git later runs outside the sandbox")
        return WRITES
