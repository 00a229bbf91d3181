"""`rx.run`, `rx.ask` and `rx.resume`."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

from rx.api.guest import Guest, OnEvent
from rx.api.keywords import AskOptions, ResumeOptions, RunOptions, Tools, read_keywords
from rx.app.attendant import Attendant
from rx.app.home import Home
from rx.app.inputs import STDIN, read_messages
from rx.app.options import Kind, Options, resolve_folder
from rx.app.resuming import resume_goal
from rx.app.starting import prepare_goal, start_goal
from rx.core.errors import UsageError
from rx.core.events import Event, Reason, RunStopped
from rx.core.interrupt import Interrupted
from rx.plugins.kinds import Tool


@dataclass(frozen=True)
class Result:
    """How a goal stopped. `verified` says whether a check passed.

    `summary` is the answer, or why it stopped. `events` is its whole log, and `notices` are the
    warnings that the command would have printed.
    """

    id: str
    reason: Reason
    summary: str
    verified: bool
    events: Sequence[Event] = field(repr=False)
    notices: Sequence[str] = ()


def run(
    goal: str,
    *,
    id: str | None = None,
    tools: Tools = (),
    on_event: OnEvent | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Work on a goal until it stops, as `rx run` does, with its options as keywords.

    `tools` adds functions and the names of registered tools. `on_event` gets each event once it is
    stored, in this thread. Setting `stop` stops the goal so that it can be resumed.

    A goal that fails or meets a limit is a result. Whatever keeps it from running is an `RxError`.
    """
    flags, functions = read_keywords("run", options, RunOptions.__annotations__, tools)
    return _start(goal, id, flags, functions, "goal", Guest(on_event, stop))


def ask(
    question: str,
    *,
    id: str | None = None,
    tools: Tools = (),
    no_tools: bool = False,
    on_event: OnEvent | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[AskOptions],
) -> Result:
    """Answer a question without changing the workspace, as `rx ask` does. See `summary`."""
    flags, functions = read_keywords("ask", options, AskOptions.__annotations__, tools)
    if no_tools and functions:
        raise UsageError("no_tools= leaves no room for tools=. Choose one.")
    kind: Kind = "bare question" if no_tools else "question"
    return _start(question, id, flags, functions, kind, Guest(on_event, stop))


def resume(
    id: str,
    message: str | None = None,
    *,
    tools: Tools = (),
    on_event: OnEvent | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[ResumeOptions],
) -> Result:
    """Go on with a goal, as `rx resume` does. Its functions have to be given again."""
    flags, functions = read_keywords("resume", options, ResumeOptions.__annotations__, tools)
    guest = Guest(on_event, stop)
    _require_text({"id": id} | ({} if message is None else {"message": message}))

    def go_on() -> Result:
        messages = read_messages(message, flags.attach)
        with Home() as home:
            goal = home.find(id, lambda: resolve_folder(flags.workspace)).id
            try:
                outcome = resume_goal(home, goal, messages, flags, _attendant(guest, functions))
            except Interrupted as early:
                outcome = RunStopped(early.stop.reason, early.stop.summary)
            return _result(home, goal, outcome, guest)

    return guest.carry_out(go_on)


def _start(
    text: str,
    wanted_id: str | None,
    flags: Options,
    functions: Sequence[Tool[..., Any]],
    kind: Kind,
    guest: Guest,
) -> Result:
    _require_text({"goal" if kind == "goal" else "question": text})

    def begin() -> Result:
        new = prepare_goal(text, wanted_id, flags, kind, guest.say)
        new = new._replace(options=new.options._replace(detach=None))  # whatever the config says
        with Home() as home:
            try:
                outcome = start_goal(home, new, _attendant(guest, functions))
            except Interrupted as early:
                outcome = RunStopped(early.stop.reason, early.stop.summary)
            return _result(home, new.id, outcome, guest)

    return guest.carry_out(begin)


def _require_text(arguments: Mapping[str, object]) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise TypeError(f"The {name} must be a str, not {type(value).__name__}.")
        if value == STDIN:
            raise UsageError(f"Only the command reads `-`. Pass the {name} itself.")


def _attendant(guest: Guest, functions: Sequence[Tool[..., Any]]) -> Attendant:
    return Attendant(guest, guest.interrupt, functions=functions)


def _result(home: Home, goal: str, outcome: RunStopped, guest: Guest) -> Result:
    events, notices = tuple(home.store.read(goal)), tuple(guest.notices)
    return Result(goal, outcome.reason, outcome.summary, outcome.verified, events, notices)
