"""Runs the user's `notify` command when a goal stops or waits."""

from collections.abc import Callable

from rx.app.hooks import run_hook
from rx.host.masking import Masker

_TIMEOUT_S = 30
_SUMMARY_CHARACTERS = 4000


def notify(
    command: str, goal: str, reason: str, summary: str, workspace: str, say: Callable[[str], None]
) -> None:
    summary = Masker.for_environment().mask(summary)[:_SUMMARY_CHARACTERS].replace("\0", "")
    facts = {"RX_GOAL": goal, "RX_REASON": reason, "RX_SUMMARY": summary, "RX_WORKSPACE": workspace}
    _, output, fault = run_hook(command, facts, b"", _TIMEOUT_S)
    if fault:
        say(f"The notify command {fault}. {output}".strip())
