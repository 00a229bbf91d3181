"""What a goal may touch, as resolved paths. Every mechanism, and the file tools, follow this.

Everything can be read and nothing written, except as listed. Of two paths that hold a file, the
deeper one decides.
"""

import json
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from rx.core.events import Json
from rx.guards.sandbox.places import Places
from rx.guards.sandbox.repository import find_repository
from rx.host.paths import PRIVATE_COPY, within

SHARED_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


class Policy(NamedTuple):
    workspace: str
    writable: tuple[str, ...]
    hidden: tuple[str, ...]  # can be neither read nor written
    readable: tuple[str, ...]  # although hidden
    own: tuple[str, ...]  # rx's files, which no flag makes writable
    sockets: tuple[str, ...]  # where a command may connect to one that it did not create
    names_a_socket: bool
    temporary: str | None
    no_net: bool
    withheld: tuple[str, ...] = ()  # hidden from this goal alone, such as a benchmark's suite

    def may_read(self, path: str) -> bool:
        return _depth(path, (*self.readable, *self.writable)) >= _depth(path, self.hidden)

    def may_write(self, path: str) -> bool:
        depth = _depth(path, self.writable)
        return depth >= _depth(path, self.hidden) and depth > _depth(path, self.own)

    def is_own(self, path: str) -> bool:
        return _depth(path, self.own) >= max(0, _depth(path, (self.workspace,)))

    def enclosed(self) -> list[str]:
        """Protected paths inside writable ones, which Landlock alone cannot protect."""
        return sorted(
            path
            for path in {*self.hidden, *self.own}
            if _depth(path, self.writable) >= 0
            and not self.may_write(path)
            and (path in self.own or os.path.exists(path))
        )


def _depth(path: str, folders: Iterable[str]) -> int:
    return max((len(folder) for folder in folders if within(path, folder)), default=-1)


def mode_of(options: Json) -> str:
    return str(options.get("sandbox") or "workspace")


def draw_up(workspace: str, scratch: str | None, options: Json) -> Policy:
    """With no scratch folder, only look. With one, also create the folders that commands need."""
    places = Places()
    given = {
        flag: [_absolute(path, workspace) for path in options.get(flag) or ()]
        for flag in ("allow_write", "allow_read")
    }
    resolved = _pinned(scratch, [workspace, *given["allow_write"], *given["allow_read"]], places)
    workspace = resolved[workspace]
    private = [*places.private_to_rx(), *([scratch] if scratch else [])]
    own = _outermost([*private, *places.run_by_rx()])
    withheld = tuple(options.get("hide_paths") or ())  # resolved by whoever started the goal
    hidden = tuple(dict.fromkeys([*_outermost(private), *places.credentials(), *withheld]))

    chosen = [resolved[path] for path in given["allow_write"]]
    chosen = [p for p in chosen if within(p, workspace) or _depth(p, own) < 0]
    agent = os.environ.get("SSH_AUTH_SOCK", "")
    lends_agent = agent[:1] == "/" and "SSH_AUTH_SOCK" in (options.get("pass_env") or ())
    names_a_socket = lends_agent or any(map(_is_socket, chosen))
    readable = [workspace, *(resolved[path] for path in given["allow_read"])]
    temporary = None
    if scratch:
        from rx.guards.sandbox.temporary import make_temporary_folder

        for path in chosen:
            if not _is_socket(path):
                _make_folder(path)
        temporary = make_temporary_folder(scratch, workspace)
        chosen.append(temporary)
        readable += f"{scratch}/logs", f"{scratch}/saving"

    repository = find_repository(workspace)
    top = os.path.dirname(repository.entry) if repository else ""
    if _depth(top, private) >= 0 and os.path.basename(os.path.dirname(top)) == PRIVATE_COPY:
        readable.append(top)  # the rest of a private copy, around a workspace that is a part of it
    protected = [*hidden, *own]
    if mode_of(options) == "read-only":
        protected.append(workspace)
    else:
        chosen.append(workspace)
        if repository and not within(repository.common, workspace):
            chosen.append(repository.common)
    # A folder that has become a link since it was first resolved grants nothing.
    chosen, readable = ([p for p in paths if places.real(p) == p] for paths in (chosen, readable))
    shared = [p for p in _shared_temporary(places) if not _overlaps(p, protected)]
    # No cache holds anything protected, so a mere look can spare itself the search.
    caches = _caches(places, [*chosen, *shared], protected) if scratch else []
    return Policy(
        workspace,
        writable=tuple(dict.fromkeys([*chosen, *shared, *caches])),
        hidden=hidden,
        readable=tuple(readable),
        own=own,
        # Not the shared temporary folders: SSH agents, tmux and X11 listen there.
        sockets=(*chosen, *([places.real(agent)] if lends_agent else [])),
        names_a_socket=names_a_socket,
        temporary=temporary,
        no_net=bool(options.get("no_net")),
        withheld=withheld,
    )


def _absolute(path: str, workspace: str) -> str:
    return os.path.join(workspace, os.path.expanduser(path))


def _pinned(scratch: str | None, paths: list[str], places: Places) -> dict[str, str]:
    """Each path as the goal first resolved it, or a command could redirect it with a link."""
    now = {path: places.real(path) for path in paths}
    if scratch is None:
        return now
    record = os.path.join(scratch, "granted.json")
    first: dict[str, str] = {}
    with suppress(OSError, ValueError), open(record, "rb") as file:
        first = json.load(file)
    if now.keys() - first.keys():
        # A full disk must not stop the command, which may be the one that frees it.
        with suppress(OSError):
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
            with open(os.open(f"{record}.new", flags, 0o600), "w") as fresh:
                json.dump(now | first, fresh)
            os.replace(f"{record}.new", record)
    return now | first


def _outermost(paths: list[str]) -> tuple[str, ...]:
    unique = dict.fromkeys(paths)
    return tuple(p for p in unique if not any(p != q and within(p, q) for q in unique))


def _overlaps(path: str, others: Iterable[str]) -> bool:
    return any(within(other, path) or within(path, other) for other in others)


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except OSError:
        return path.endswith(".sock")


def _make_folder(path: str) -> None:
    # Only what exists can be granted, and a command could not create it in a read-only parent.
    if not os.path.lexists(path):
        with suppress(OSError):
            os.makedirs(path)


def _shared_temporary(places: Places) -> list[str]:
    folders = list(SHARED_TEMPORARY)
    users = os.environ.get("TMPDIR", "")
    if sys.platform == "darwin" and users.startswith("/var/folders/"):
        # Apple's tools ask the system for this folder and its sibling, whatever TMPDIR says.
        folders.append(os.path.dirname(users.rstrip("/")))
    return [places.real(folder) for folder in folders if os.path.isdir(folder)]


def _caches(places: Places, granted: list[str], protected: list[str]) -> list[str]:
    found = []
    for named, program in places.caches():
        # Inside a writable folder it needs no grant, and may be a command's link.
        if _depth(named, granted) >= 0:
            continue
        if os.path.exists(named) or (program and places.has_program(program)):
            path = places.real(named)
            if not _overlaps(path, protected) and not any(within(p, path) for p in places.programs):
                _make_folder(path)
                found.append(path)
    return found
