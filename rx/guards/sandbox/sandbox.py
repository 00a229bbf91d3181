"""One goal's sandbox, with whatever mechanism this machine has."""

import os
import sys
from collections.abc import Callable
from typing import TypeVar

from rx.core.events import Json
from rx.guards.sandbox.guarded import Watch
from rx.guards.sandbox.jail import Jail
from rx.guards.sandbox.policy import Policy, draw_up, mode_of
from rx.guards.sandbox.protection import blocks_unix_sockets, offer
from rx.guards.sandbox.temporary import remove_temporary_folder
from rx.host.confinement import Child, Confinement, ConfinementFailed, Launch, Unconfined

T = TypeVar("T")

_AGENTS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS")

# By scratch folder. A new toolbox with the same policy goes on in the same jail, so that its
# commands can still inspect earlier ones' processes and reach their sockets.
_jails: dict[str, tuple[bool, Jail]] = {}


def _new_jail(policy: Policy, scratch: str, *, files: bool) -> Jail:
    if sys.platform == "linux":
        from rx.guards.sandbox.linux import LinuxJail

        return LinuxJail(policy, scratch, files=files)
    from rx.guards.sandbox.seatbelt import SeatbeltJail

    return SeatbeltJail(policy, files=files)


def _release(scratch: str) -> None:
    if kept := _jails.pop(scratch, None):
        kept[1].close()


class Sandbox:
    """Does nothing until the first call. `scratch` is resolved, and the workspace absolute."""

    def __init__(self, workspace: str, scratch: str, options: Json) -> None:
        self._workspace, self._scratch, self._options = workspace, scratch, options
        self._files = mode_of(options) != "off"
        self._no_net = bool(options.get("no_net"))
        passed = options.get("pass_env") or ()
        self._withheld = [os.fsencode(name) for name in _AGENTS if name not in passed]
        self._jail: Jail | None = None
        self._watch: Watch | None = None

    def confinement(self, call_id: str) -> Confinement:
        lifted = call_id == self._options.get("unconfined_call")
        return self if (self._files or self._no_net) and not lifted else Unconfined()

    def watching(self, work: Callable[[], T]) -> tuple[T, list[str]]:
        self._watch = self._watch or Watch(os.path.realpath(self._workspace))
        return work(), self._watch.changes()

    def close(self) -> None:
        _release(self._scratch)
        remove_temporary_folder(self._scratch)

    def start(self, launch: Launch) -> Child:
        try:
            jail = self._current_jail()
            enforced = self._no_net or offer().name is not None
            if enforced:
                jail.prepare()
        except OSError as error:
            raise _failure(error) from error
        if self._files:
            env = launch.env | {b"TMPDIR": os.fsencode(jail.policy.temporary or "/tmp")}
            for name in self._withheld:
                env.pop(name, None)
            launch = launch._replace(env=env)
        return jail.start(launch) if enforced else launch.start()

    def refusal(self, path: str, *, write: bool) -> str | None:
        from rx.guards.sandbox.advice import refusal

        if not self._files:
            return None
        return refusal((self._jail or self._current_jail()).policy, path, write=write)

    def with_files(self, work: Callable[[], T]) -> T:
        if not self._files:
            return work()
        try:
            jail = self._current_jail()
            jail.with_files(lambda: None)  # so that its failure is not taken for the tool's
        except OSError as error:
            raise _failure(error) from error
        return jail.with_files(work)

    def explain(self, output: str) -> str | None:
        from rx.guards.sandbox import advice

        if self._no_net and (text := advice.about_network(output)):
            return text
        if not (self._jail and self._files and offer().name):
            return None
        if blocks_unix_sockets(self._jail.policy) and (text := advice.about_unix_sockets(output)):
            return text
        return advice.about_files(self._jail.policy, output)

    def _current_jail(self) -> Jail:
        files, kept = _jails.get(self._scratch, (None, None))
        fresh = kept is not None and not kept.is_stale()
        if not (kept and fresh and kept is self._jail):
            policy = draw_up(self._workspace, self._scratch, self._options)
            if not (kept and fresh and (files, kept.policy) == (self._files, policy)):
                _release(self._scratch)
                kept = _new_jail(policy, self._scratch, files=self._files)
                _jails[self._scratch] = self._files, kept
        self._jail = kept
        return kept


def _failure(error: OSError) -> ConfinementFailed:
    return ConfinementFailed(
        f"Not run: the sandbox could not be set up ({error.strerror or error}). "
        "The user can go on without it with --sandbox off, dropping --no-net too."
    )
