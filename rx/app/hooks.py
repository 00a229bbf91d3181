"""Runs a command from the config: a hook, or `notify`."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from rx.host.environment import user_environment

_MOST_OUTPUT_BYTES = 4000


class Ran(NamedTuple):
    code: int | None  # None if it never ended by itself
    output: str  # the end of both streams
    fault: str  # words that follow its name; empty after exit 0


def run_hook(command: str, facts: Mapping[str, str], given: bytes, timeout_s: float) -> Ran:
    """The goal's texts go in variables and on standard input, so no shell takes them for code."""
    try:
        # Files, not pipes: it need not read its input, and may leave a job that holds its output.
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as output:
            stdin.write(given)
            stdin.seek(0)
            # Not in the workspace: it runs unconfined, and must not pick up what the model wrote.
            hook = subprocess.Popen(
                command,
                shell=True,
                stdin=stdin,
                stdout=output,
                stderr=output,
                cwd=home if os.path.isdir(home := os.path.expanduser("~")) else "/",
                env=user_environment() | dict(facts),
                start_new_session=True,
            )
            code = _wait(hook, timeout_s)
            output.seek(max(0, os.fstat(output.fileno()).st_size - _MOST_OUTPUT_BYTES))
            text = output.read(_MOST_OUTPUT_BYTES).decode(errors="replace").strip()
    except OSError as error:
        return Ran(None, "", f"could not be started: {error.strerror}")
    if code is None:
        return Ran(None, text, f"took over {timeout_s:g} s, and was stopped")
    return Ran(code, text, f"ended with exit {code}" if code else "")


def _wait(hook: subprocess.Popen[bytes], timeout_s: float) -> int | None:
    try:
        return hook.wait(timeout_s)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if hook.returncode is None:
            with suppress(OSError):
                os.killpg(hook.pid, signal.SIGKILL)
            hook.wait()
