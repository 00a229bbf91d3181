"""Confines commands on macOS, with a profile for `sandbox-exec`. Its last matching rule decides."""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from rx.guards.sandbox.guarded import guarded_paths
from rx.guards.sandbox.policy import Policy
from rx.guards.sandbox.protection import SANDBOX_EXEC
from rx.guards.sandbox.repository import find_repository
from rx.host.confinement import Child, Launch

T = TypeVar("T")

_DEVICES = r'(regex #"^/dev/(null|zero|u?random|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$")'
_NAME_LOOK_UP = "/private/var/run/mDNSResponder"
# Each of these has another process, outside the sandbox, act for the command.
_ERRANDS = "(deny appleevent-send lsopen job-creation)"


def profile(policy: Policy, *, files: bool) -> str:
    rules = ["(version 1)", "(allow default)"]
    if policy.no_net:
        rules += "(deny network*)", "(allow network* (local unix-socket) (remote unix-socket))"
        rules.append(f"(deny network-outbound (remote unix-socket {_literal(_NAME_LOOK_UP)}))")
    if files:
        rules += _ERRANDS, *_file_rules(policy), *_socket_rules(policy)
    return "\n".join(rules)


def _file_rules(policy: Policy) -> Iterable[str]:
    yield "(deny file-write*)"
    yield f"(allow file-write* {_DEVICES})"
    for path in sorted({*policy.writable, *policy.hidden, *policy.readable, *policy.own}):
        yield f"({'allow' if policy.may_read(path) else 'deny'} file-read-data {_subpath(path)})"
        yield f"({'allow' if policy.may_write(path) else 'deny'} file-write* {_subpath(path)})"
    repository = find_repository(policy.workspace)
    guarded = guarded_paths(policy.workspace, repository)
    # `git init` writes a config and sample hooks, so only an existing repository's are protected.
    guarded = [p for p in guarded if p.endswith("/rx.toml") or os.path.isdir(os.path.dirname(p))]
    yield from (f"(deny file-write* {_subpath(path)})" for path in guarded)
    # Rules go by name, so renaming a folder would take what it holds out of their reach.
    parents = set()
    for path in (*policy.enclosed(), *guarded):
        while path != "/" and policy.may_write(path := os.path.dirname(path)):
            parents.add(path)
    yield from (f"(deny file-write-unlink {_literal(path)})" for path in sorted(parents))


def _socket_rules(policy: Policy) -> Iterable[str]:
    yield "(deny network-outbound (remote unix-socket))"
    for path in (*policy.sockets, *([] if policy.no_net else [_NAME_LOOK_UP])):
        yield f"(allow network-outbound (remote unix-socket {_subpath(path)}))"
    for path in policy.enclosed():
        yield f"(deny network-outbound (remote unix-socket {_subpath(path)}))"


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _subpath(path: str) -> str:
    return f"(subpath {_quoted(path)})"


def _literal(path: str) -> str:
    return f"(literal {_quoted(path)})"


class SeatbeltJail:
    """With `files` false, only the network is restricted."""

    def __init__(self, policy: Policy, *, files: bool) -> None:
        self.policy, self._files = policy, files
        self._profile = ""
        self._repository = find_repository(policy.workspace)

    def prepare(self) -> None:
        if not os.access(SANDBOX_EXEC, os.X_OK):
            raise OSError(0, f"{SANDBOX_EXEC} is missing")
        self._profile = self._profile or profile(self.policy, files=self._files)

    def start(self, launch: Launch) -> Child:
        return launch._replace(argv=[SANDBOX_EXEC, "-p", self._profile, *launch.argv]).start()

    def with_files(self, work: Callable[[], T]) -> T:
        return work()

    def is_stale(self) -> bool:
        gone = self.policy.temporary and not os.path.isdir(self.policy.temporary)
        return bool(gone) or find_repository(self.policy.workspace) != self._repository

    def close(self) -> None:
        self._profile = ""
