"""The one place where commands are started."""

import os
import shlex
import subprocess
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

from rx.host.confinement import Child, Confinement, Launch
from rx.host.environment import command_environment, provider_keys, user_environment
from rx.host.relaunch import rx_command
from rx.host.secrets import is_secret_variable
from rx.tools.result import ToolError
from rx.tools.shell.logs import RELAYED_BYTES, Logs
from rx.tools.shell.residents import Program, Resident
from rx.tools.shell.roster import Roster

_LONGEST_ARGUMENT = 100_000  # Linux refuses one of 128 KiB
_IGNORING_SIGTERM = 'trap "" TERM; exec "$@"'  # a relay sees its writers out
_REPORT_EXIT = '"$@"; printf "\\n[exit code %s]\\n" "$?"'


class Spawner:
    def __init__(
        self,
        workspace: str,
        hide: Collection[str],
        passed: Collection[str],
        roster: Roster,
        logs: Logs,
    ) -> None:
        self._workspace, self._roster, self._logs = workspace, roster, logs
        self._hide, self._passed = hide, passed

    @cached_property
    def _env(self) -> dict[bytes, bytes]:
        env = command_environment(self._hide, self._passed) | {"PWD": self._workspace}
        return {os.fsencode(name): os.fsencode(value) for name, value in env.items()}

    @cached_property
    def withheld(self) -> list[str]:
        """The user's secret-looking variables that commands don't get, providers' keys aside."""
        kept_back = user_environment().items()
        secret = [name for name, value in kept_back if is_secret_variable(name, value)]
        return sorted(set(secret) - {*self._passed, *self._hide, *provider_keys()})

    @cached_property
    def _shell(self) -> list[str]:
        bash = _find("bash", f"{os.fsdecode(self._env.get(b'PATH', b''))}:{os.defpath}")
        # Without --norc, bash reads ~/.bashrc when it believes that sshd started it.
        return [bash, "--norc"] if bash else ["/bin/sh"]

    def command(
        self, call_id: str, command: str, confinement: Confinement, *, report_exit: bool
    ) -> tuple[Child, int]:
        """Start it with no input and no terminal. Returns the pipe that carries both streams."""
        if "\0" in command:
            raise ToolError("A command cannot hold a NUL character. Use printf '\\0' to make one.")
        script = command.encode("utf-8", "surrogateescape")
        if len(script) > _LONGEST_ARGUMENT:
            script = self._through_file(call_id, script)
        argv: list[str | bytes] = [*self._shell, "-c", script, os.path.basename(self._shell[0])]
        if report_exit:
            argv = ["/bin/sh", "-c", _REPORT_EXIT, "sh", *argv]
        return self._start(call_id, argv, self._env, confinement)

    def resident(self, program: Program, confinement: Confinement) -> Resident:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        theirs = their_requests, their_replies
        env = self._env | {os.fsencode(k): os.fsencode(v) for k, v in program.env.items()}
        argv = [*program.argv, *map(str, theirs)]
        try:
            child, output = self._start(program.mark, argv, env, confinement, theirs)
        except BaseException:
            os.close(requests)
            os.close(replies)
            raise
        finally:
            os.close(their_requests)
            os.close(their_replies)
        return Resident(program, child, output, requests, replies)

    def _start(
        self,
        call_id: str,
        argv: Sequence[str | bytes],
        env: dict[bytes, bytes],
        confinement: Confinement,
        keep_open: Sequence[int] = (),
    ) -> tuple[Child, int]:
        env = env | {self._roster.variable.encode(): call_id.encode()}
        reader, writer = os.pipe()
        try:
            child = confinement.start(Launch(argv, env, self._workspace, writer, keep_open))
        except BaseException:
            os.close(reader)
            raise
        finally:
            os.close(writer)
        self._roster.add_leader(call_id, child.pid)
        return child, reader

    def relay(self, call_id: str, reader: int) -> str:
        """Have the rest of a pipe copied to a bounded log, whose path is returned."""
        log, end_mark = self._logs.relayed(call_id), self._logs.end_mark(call_id)
        with suppress(OSError):
            os.close(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
            os.unlink(end_mark)
        os.set_blocking(reader, True)
        relay = rx_command("_relay", log, end_mark, *self._hide)
        child = subprocess.Popen(
            ["/bin/sh", "-c", _IGNORING_SIGTERM, "sh", *relay],
            stdin=reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            # With every secret, or it could not mask them.
            env=user_environment() | {self._roster.variable: call_id},
            start_new_session=True,
        )
        reap_later(child)
        self._logs.account(RELAYED_BYTES)
        return log

    def _through_file(self, call_id: str, script: bytes) -> bytes:
        path = self._logs.script(call_id)
        with open(path, "wb") as file:
            file.write(script)
        self._logs.account(len(script))
        return os.fsencode(f". {shlex.quote(path)}")


def reap_later(child: Child) -> None:
    """A zombie would still answer `kill -0`, and a script that waits that way would hang."""
    threading.Thread(target=child.wait, name="rx-reaper", daemon=True).start()


def _find(program: str, path: str) -> str | None:
    # A relative entry would let the workspace supply the shell.
    candidates = (os.path.join(folder, program) for folder in path.split(":") if folder[:1] == "/")
    return next((c for c in candidates if os.access(c, os.X_OK) and os.path.isfile(c)), None)
