"""Gets a message or an answer to a goal that another process runs, or that nobody does."""

import os
from collections.abc import Callable

from rx.app.answering import deliver
from rx.app.home import Home
from rx.app.launching import LaunchFailed, launch_resume
from rx.app.options import Options
from rx.app.record import GoalRecord
from rx.core.errors import GoalBusy, UsageError
from rx.core.events import ApprovalAnswered, MessageAdded


def post_message(home: Home, goal: str, text: str) -> bool:
    """True if the goal reads it at its next step; else it waits for a resume."""
    home.store.post(goal, MessageAdded(text, "user"))
    now, running = home.get(goal), home.store.writer(goal) is not None
    # A goal stops only with an empty inbox, so one that has not stopped yet will read this.
    return bool(running and now and now.reason is None)


def settle(
    home: Home, goal: str, record: GoalRecord, answer: ApprovalAnswered, say: Callable[[str], None]
) -> bool:
    """True if the goal goes on, as a running or a detached one does; else it needs a resume."""
    if deliver(home, goal, answer):
        return True
    if not record.settings.options["detached"]:
        return False
    try:
        for notice in launch_resume(goal, None, Options()):
            say(notice)
    except LaunchFailed as failure:
        if failure.exit_code != GoalBusy.exit_code:
            raise
    return True


def require_a_person() -> None:
    """The sandbox is what keeps a command out of the store. This holds back an unconfined one."""
    if any(name.startswith("RX_CALL_") for name in os.environ):
        raise UsageError("A goal's own command can't do this. A person has to, from their shell.")
