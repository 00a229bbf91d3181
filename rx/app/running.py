"""Starts goals, and goes on with them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rx.app import settings as configure
from rx.app.driver import Attendant, Driver
from rx.app.home import Home, new_id
from rx.app.options import Options, check_options, resolve_folder
from rx.app.record import GoalRecord
from rx.app.transports import HERE
from rx.core import events as ev
from rx.core.errors import GoalBusy, StoreError, UsageError


def check_start(wanted_id: str | None, options: Options) -> str:
    """The new goal's ID. Faults show here, before anything is read, asked or downloaded."""
    check_options(options, options.check)
    _existing(resolve_folder(options.workspace), "Create it, or name another with -C.")
    return new_id(wanted_id)


def start_goal(
    home: Home,
    goal: str,
    text: str,
    attachments: Sequence[ev.MessageAdded],
    options: Options,
    attendant: Attendant,
) -> ev.RunStopped:
    workspace = resolve_folder(options.workspace)
    settings = configure.with_options(configure.initial_settings(options), options)
    settings = _with_workspace(settings, workspace)
    folder = home.goal_folder(goal)
    in_use = UsageError(
        f"The ID {goal} is in use. Go on with `rx resume {goal}`, or choose another --id."
    )
    with ExitStack() as stack:
        try:
            stack.enter_context(home.store.lock(goal))
        except GoalBusy as error:
            raise in_use from error
        if home.get(goal):
            raise in_use
        if home.mirror(goal).path.exists():
            raise UsageError(f"{folder} holds a log that the store lacks. Choose another --id.")
        try:
            driver = Driver(home, goal, GoalRecord(), attendant)
            return driver.drive(
                ev.GoalStarted(text, str(workspace)), settings, options, attachments
            )
        except BaseException:
            if not home.mirror(goal).path.exists() and not _is_stored(home, goal):
                shutil.rmtree(folder, ignore_errors=True)
            raise


def resume_goal(
    home: Home,
    goal: str,
    messages: Sequence[ev.MessageAdded],
    options: Options,
    attendant: Attendant,
) -> ev.RunStopped:
    with home.store.lock(goal):
        record = load_goal(home, goal, attendant)
        check_options(options, options.check or record.settings.check)
        waiting = [letter for _, letter in home.store.inbox(goal)]
        said = messages or any(isinstance(letter, ev.MessageAdded) for letter in waiting)
        if record.finished and record.stop and record.state.stopped and not said:
            attendant.observer.show(record.stop)
            return record.state.stopped
        if record.finished and messages and not any(m.source == "user" for m in messages):
            raise UsageError(
                f'Goal {goal} has finished. Say what to do next: rx resume {goal} "..."'
            )
        settings = configure.with_options(record.settings, options)
        workspace = resolve_folder(options.workspace or settings.options["workspace"])
        if (options.worker or settings.options["worker"]) in HERE:
            _existing(workspace, f"If it has moved, name its new place: rx resume {goal} -C DIR")
        settings = _with_workspace(settings, workspace)
        if record.state.stopped and record.state.stopped.verified:
            # They were intact when the check passed, so any change since then is the user's.
            settings.options.pop("protected", None)
        driver = Driver(home, goal, record, attendant)
        return driver.drive(ev.GoalResumed(), settings, options, messages)


def load_goal(home: Home, goal: str, attendant: Attendant) -> GoalRecord:
    """Fold the goal's log and mend its mirror. The caller holds its lock."""
    record, mirror = GoalRecord(), home.mirror(goal)

    def read() -> Iterator[ev.Event]:
        for event in record.absorb(home.store.read(goal)):
            attendant.observer.recall(event)
            yield event

    events = read()
    intact = mirror.matches(events)
    for _ in events:
        pass
    if record.last is None:
        raise UsageError(f"Goal {goal} has just been removed.")
    if not intact:
        try:
            mirror.rebuild(home.store.read(goal), attendant.observer.say)
        except OSError as error:
            attendant.observer.say(f"Could not rebuild {mirror.path}: {error.strerror}.")
    return record


def _existing(workspace: Path, next_step: str) -> Path:
    try:
        if workspace.is_dir():
            return workspace
        fault = "is not a folder" if workspace.exists() else "does not exist"
    except OSError as error:
        fault = f"can't be reached ({error.strerror})"
    raise UsageError(f"The workspace {workspace} {fault}. {next_step}")


def _with_workspace(settings: ev.RunConfigured, workspace: Path) -> ev.RunConfigured:
    return replace(settings, options=settings.options | {"workspace": str(workspace)})


def _is_stored(home: Home, goal: str) -> bool:
    try:
        return home.get(goal) is not None
    except StoreError:
        return True  # it may be, so its spool stays
