"""A policy as Landlock rules. These only allow, so hiding a path means allowing its siblings."""

import os
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from rx.guards.sandbox import kernel
from rx.guards.sandbox.policy import SHARED_TEMPORARY, Policy

# The first ABI that controls each of these.
ABI_RENAME, ABI_TRUNCATE, ABI_ABSTRACT_SOCKETS, ABI_SOCKETS = 2, 3, 6, 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = _SCOPE_ABSTRACT_SOCKETS = 1
_WRITE_FILE, _READ_FILE = 1 << 1, 1 << 2
_MAKE_DEVICES = 1 << 6 | 1 << 11
_REMOVE_AND_MAKE = sum(1 << bit for bit in (4, 5, 7, 8, 9, 10, 12))
_REFER, _TRUNCATE, _RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 16
_OF_FILES = _READ_FILE | _WRITE_FILE | _TRUNCATE | _RESOLVE_UNIX
_WRITE = _READ_FILE | _WRITE_FILE | _TRUNCATE | _REMOVE_AND_MAKE | _REFER
_O_PATH = getattr(os, "O_PATH", 0)

# The rest of /dev stays closed: a disk holds every hidden file.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")
_ACCELERATORS = ("nvidia", "dri", "kfd", "dxg", "accel")
# Name look-up, logging and databases: what the network would reach anyway.
_SERVICES = (
    *("/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes"),
    *("/run/systemd/journal", "/run/postgresql", "/run/mysqld", "/run/redis"),
)
_BUSY_FOLDER_PATIENCE_S = 5


@cache
def abi() -> int:
    """0 where the kernel lacks Landlock, has it turned off, or a container forbids it."""
    try:
        return kernel.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


class Rules:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._made_at = time.monotonic()
        self._listed: dict[str, int | None] = {}
        self._granted = {path: _identity(path) for path in policy.writable}
        self._closed = {*policy.hidden, "/dev"}
        self._above: dict[str, set[str]] = {}
        for path in self._closed:
            while path != "/":
                folder = path.rpartition("/")[0] or "/"
                self._above.setdefault(folder, set()).add(path)
                path = folder

    def enforce(self) -> None:
        """On the calling thread, and on whatever it starts. Listing folders is not restricted."""
        version = abi()
        handled = _WRITE | _MAKE_DEVICES | _RESOLVE_UNIX
        firsts = {_REFER: ABI_RENAME, _TRUNCATE: ABI_TRUNCATE, _RESOLVE_UNIX: ABI_SOCKETS}
        handled &= ~sum(right for right, first in firsts.items() if version < first)
        scopes = _SCOPE_ABSTRACT_SOCKETS if version >= ABI_ABSTRACT_SOCKETS else 0
        attributes = struct.pack("3Q", handled, 0, scopes)
        ruleset = kernel.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
        try:
            for path, rights in self._grants():
                _allow(ruleset, path, rights & handled)
            kernel.call("syscall", _RESTRICT_SELF, ruleset, 0)
        finally:
            os.close(ruleset)

    def are_stale(self) -> bool:
        """Rules hold for files, not names: a replaced folder or a new sibling has none."""
        if any(_identity(path) != then for path, then in self._granted.items()):
            return True
        patient = time.monotonic() - self._made_at < _BUSY_FOLDER_PATIENCE_S
        return any(
            _changed_at(folder) != then
            for folder, then in self._listed.items()
            if not (patient and folder in SHARED_TEMPORARY)
        )

    def _grants(self) -> Iterator[tuple[str, int]]:
        policy = self._policy
        yield from ((path, _READ_FILE) for path in self._all_but_hidden("/"))
        for path in policy.readable:
            tops = self._around_hidden(path) if path in self._above else [path]
            yield from ((top, _READ_FILE) for top in tops)
        yield from ((path, _WRITE) for path in policy.writable)
        yield from ((path, _RESOLVE_UNIX) for path in policy.sockets)
        if not policy.no_net:
            yield from ((path, _RESOLVE_UNIX) for path in _SERVICES)
        for name in os.listdir("/dev"):
            if name in _DEVICES or name.startswith(_ACCELERATORS):
                yield f"/dev/{name}", _READ_FILE | _WRITE_FILE | _TRUNCATE

    def _all_but_hidden(self, folder: str) -> Iterator[str]:
        if folder not in self._closed and folder not in self._policy.writable:
            yield from self._around_hidden(folder)

    def _around_hidden(self, folder: str) -> Iterator[str]:
        if folder in self._listed or (changed_at := _changed_at(folder)) is None:
            return
        self._listed[folder] = changed_at
        special = self._above[folder]
        with suppress(OSError), os.scandir(folder) as entries:
            yield from (entry.path for entry in entries if entry.path not in special)
        for path in special:
            yield from self._all_but_hidden(path)


def _identity(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _changed_at(folder: str) -> int | None:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return None


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, _O_PATH | os.O_NOFOLLOW)
    except OSError:
        return  # what cannot be opened stays forbidden
    try:
        mode = os.fstat(target).st_mode
        rights &= ~0 if stat.S_ISDIR(mode) else _OF_FILES
        if rights and not stat.S_ISLNK(mode):
            with suppress(OSError):  # as for a namespace's file, to which no rule can be tied
                rule = struct.pack("=Qi", rights, target)
                kernel.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    finally:
        os.close(target)
