"""Confines commands on Linux, by starting them from a thread that has confined itself.

Landlock, seccomp and capabilities belong to a thread and pass to its children, so a call costs no
more than a hand-over. All calls share one Landlock domain, and can inspect each other's processes.
They could inspect that thread too, and through it this process's memory, were that not forbidden.
"""

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from rx.guards.sandbox import kernel, landlock, seccomp
from rx.guards.sandbox.mechanism import Offer, enclosed_warning
from rx.guards.sandbox.policy import Policy
from rx.guards.sandbox.thread import RestrictedThread
from rx.host.confinement import Child, Launch

if TYPE_CHECKING:
    from rx.guards.sandbox.namespace import Entrance

T = TypeVar("T")


def offer() -> Offer:
    version, filters = landlock.abi(), seccomp.available()
    name = f"landlock {version}{'+seccomp' * filters}" if version else None
    lack = "Landlock needs Linux 5.13 with `landlock` in its lsm= list; a container must allow it"
    return Offer(name, no_net=filters, lack=lack)


def gaps(policy: Policy) -> list[str]:
    version, found = landlock.abi(), []
    if version < landlock.ABI_SOCKETS and not blocks_unix_sockets(policy):
        found.append(
            "Commands can reach every Unix socket of yours (Docker, the SSH agent, rx's worker), "
            "and leave the sandbox that way. Linux 7.1 or newer can tell sockets apart."
        )
    if version < landlock.ABI_TRUNCATE and not seccomp.available():
        found.append("Commands can empty files outside the workspace. Use Linux 6.2 or newer.")
    if version < landlock.ABI_RENAME:
        found.append(
            "This kernel's sandbox refuses to rename a file into another folder, which some "
            "builds do. Use Linux 5.19 or newer, or --sandbox off."
        )
    if (enclosed := policy.enclosed()) and (why := _why_no_covers()):
        found.append(enclosed_warning(enclosed, why))
    return found


def blocks_unix_sockets(policy: Policy) -> bool:
    """An older Landlock cannot tell one from another, and some of them run commands on request."""
    old = 0 < landlock.abi() < landlock.ABI_SOCKETS
    return old and seccomp.available() and not policy.names_a_socket


@cache
def _why_no_covers() -> str | None:
    from rx.guards.sandbox import namespace

    try:
        if namespace.may_mount():
            RestrictedThread(lambda: namespace.cover_for_this_thread([])).end()
        else:
            namespace.build_entrance([]).close()
    except OSError as error:
        return error.strerror or "no mount namespace"
    return None


class LinuxJail:
    """With `files` false, only the network is restricted."""

    def __init__(self, policy: Policy, scratch: str, *, files: bool) -> None:
        self.policy = policy
        self._scratch, self._files = scratch, files and landlock.abi() > 0
        self._rules: list[landlock.Rules] = []
        self._spawner: RestrictedThread | None = None
        self._filer: RestrictedThread | None = None
        self._entrance: Entrance | None = None
        self.blocks_unix_sockets = self._files and blocks_unix_sockets(policy)

    def start(self, launch: Launch) -> Child:
        assert self._spawner, "prepare comes first"
        return self._spawner.run(
            (self._entrance.leading_to(launch) if self._entrance else launch).start
        )

    def prepare(self) -> None:
        if self._spawner:
            return
        steps = []
        if self._files and self.policy.enclosed() and not _why_no_covers():
            from rx.guards.sandbox import namespace

            steps = namespace.plan(self.policy)
            if not namespace.may_mount():
                self._entrance, steps = self._entrance or namespace.build_entrance(steps), []

        def restrict() -> None:
            if steps:
                namespace.cover_for_this_thread(steps)
            kernel.give_up_privileges()
            if self._files:
                kernel.forbid_inspection()
                kernel.drop_capabilities()
                self._enforce(self.policy)
            if self.policy.no_net or seccomp.available():
                seccomp.enforce(self._forbidden())

        if self.policy.no_net and not seccomp.available():
            raise OSError(0, "--no-net needs seccomp")
        self._spawner = RestrictedThread(restrict)

    def with_files(self, work: Callable[[], T]) -> T:
        if not self._files:
            return work()
        self._filer = self._filer or RestrictedThread(self._restrict_file_tools)
        return self._filer.run(work)

    def is_stale(self) -> bool:
        gone = self.policy.temporary and not os.path.isdir(self.policy.temporary)
        return bool(gone) or any(rules.are_stale() for rules in self._rules)

    def close(self) -> None:
        for thread in filter(None, (self._spawner, self._filer)):
            thread.end()
        if self._entrance:
            self._entrance.close()
        self._spawner = self._filer = self._entrance = None

    def _restrict_file_tools(self) -> None:
        kernel.give_up_privileges()
        self._enforce(self.policy._replace(writable=(*self.policy.writable, self._scratch)))

    def _enforce(self, policy: Policy) -> None:
        rules = landlock.Rules(policy)
        rules.enforce()
        self._rules.append(rules)

    def _forbidden(self) -> seccomp.Filter:
        return seccomp.Filter(
            network=self.policy.no_net,
            unix_sockets=self.blocks_unix_sockets,
            truncation=self._files and landlock.abi() < landlock.ABI_TRUNCATE,
            side_doors=self._files,
        )
