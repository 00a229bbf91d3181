"""Runs the user's `notify` command when a goal stops or waits."""

import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress

from rx.host.environment import user_environment
from rx.host.masking import Masker

_TIMEOUT_S = 30
_SUMMARY_CHARACTERS = 4000


def notify(
    command: str, goal: str, reason: str, summary: str, workspace: str, say: Callable[[str], None]
) -> None:
    """The goal's texts go in variables, so that the shell never takes them for code."""
    summary = Masker.for_environment().mask(summary)[:_SUMMARY_CHARACTERS].replace("\0", "")
    facts = {"RX_GOAL": goal, "RX_REASON": reason, "RX_SUMMARY": summary, "RX_WORKSPACE": workspace}
    try:
        # Not in the workspace: it runs unconfined, and must not pick up what the model wrote.
        hook = subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            cwd=home if os.path.isdir(home := os.path.expanduser("~")) else "/",
            env=user_environment() | facts,
            start_new_session=True,
        )
        if code := hook.wait(_TIMEOUT_S):
            say(f"The notify command ended with exit {code}.")
    except subprocess.TimeoutExpired:
        with suppress(OSError):
            os.killpg(hook.pid, signal.SIGKILL)
        hook.wait()
        say(f"The notify command took over {_TIMEOUT_S} s, and was stopped.")
    except OSError as error:
        say(f"The notify command could not be started: {error.strerror}.")
