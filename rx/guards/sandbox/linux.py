"""Confines commands on Linux, by starting them from a thread that has confined itself.

Landlock, seccomp and capabilities belong to a thread and pass to its children, so a call costs no
more than a hand-over. All calls share one Landlock domain, and can inspect each other's processes.
They could inspect that thread too, and through it this process's memory, were that not forbidden.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from rx.guards.sandbox import kernel, landlock, seccomp
from rx.guards.sandbox.policy import Policy
from rx.guards.sandbox.protection import blocks_unix_sockets
from rx.guards.sandbox.thread import RestrictedThread
from rx.host.confinement import Child, Launch

if TYPE_CHECKING:
    from rx.guards.sandbox.namespace import Entrance

T = TypeVar("T")


class LinuxJail:
    """With `files` false, only the network is restricted."""

    def __init__(self, policy: Policy, scratch: str, *, files: bool) -> None:
        self.policy = policy
        self._scratch, self._files = scratch, files and landlock.abi() > 0
        self._rules: list[landlock.Rules] = []
        self._spawner: RestrictedThread | None = None
        self._filer: RestrictedThread | None = None
        self._entrance: Entrance | None = None

    def prepare(self) -> None:
        if self.policy.no_net and not seccomp.available():
            raise OSError(0, "--no-net needs seccomp")
        self._spawner = self._spawner or RestrictedThread(self._restrict_commands)

    def start(self, launch: Launch) -> Child:
        assert self._spawner, "prepare comes first"
        return self._spawner.run(
            (self._entrance.leading_to(launch) if self._entrance else launch).start
        )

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

    def _restrict_commands(self) -> None:
        if self._files and self.policy.enclosed():
            from rx.guards.sandbox import namespace

            # First, since a confined thread may not mount. With an obstacle, the user was warned.
            if not (self._entrance or namespace.obstacle()):
                self._entrance = namespace.cover(namespace.plan(self.policy))
        kernel.give_up_privileges()
        if self._files:
            kernel.forbid_inspection()
            kernel.drop_capabilities()
            self._enforce(self.policy)
        if seccomp.available():
            seccomp.enforce(self._forbidden())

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
            unix_sockets=self._files and blocks_unix_sockets(self.policy),
            truncation=self._files and landlock.abi() < landlock.ABI_TRUNCATE,
            side_doors=self._files,
        )
