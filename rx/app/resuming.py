"""Goes on with a goal, from its log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rx.app.answering import post_answer
from rx.app.attendant import Attendant
from rx.app.config.layers import AUTO, for_resume, load_config
from rx.app.driver import Driver
from rx.app.home import Home
from rx.app.leftovers import end_leftovers
from rx.app.neighbours import warn_of_neighbours
from rx.app.options import HERE, Options, refuse_for_a_question, require_check, resolve_folder
from rx.app.readying import NO_CHOICE, NO_STAGES, check_patterns, require_folder, settings_for
from rx.app.record import GoalRecord
from rx.app.snapshotting import undo_notice
from rx.core import events as ev
from rx.core.errors import UsageError

_NOT_SETTINGS: dict[str, Any] = dict.fromkeys(("workspace", "detach", "json", "quiet"))
_JOBS_ENDED = ev.MessageAdded(
    "The goal was stopped for a while, which ended its background commands.", "resume"
)


def resume_goal(
    home: Home,
    goal: str,
    messages: Sequence[ev.MessageAdded],
    options: Options,
    attendant: Attendant,
) -> ev.RunStopped:
    with home.store.lock(goal):
        record = load_goal(home, goal, attendant)
        stopped, recorded = record.state.stopped, record.settings
        require_check(options, options.check or recorded.check)
        was_auto = recorded.options.get("routing", {}).get("by", "order") != "order"
        if options.router and not (options.model == AUTO if options.model else was_auto):
            raise UsageError(NO_CHOICE)
        if recorded.options.get("kind", "goal") != "goal":
            refuse_for_a_question(options)
        if record.flow and options.stage_model:
            from rx.app.staging.reading import logged_flow
            from rx.app.staging.vetting import require_stages

            require_stages(logged_flow(record.flow.started), options)
        elif options.stage_model:
            raise UsageError(NO_STAGES)
        heard = [*messages, *(letter for _, letter in home.store.inbox(goal))]
        user_spoke = any(isinstance(m, ev.MessageAdded) and m.source == "user" for m in heard)
        if record.finished and record.stop and stopped and not user_spoke:
            if messages:
                raise UsageError(f'Goal {goal} has finished. Add a message: rx resume {goal} "..."')
            if recorded.options["worker"] in HERE:  # rx may have been killed just after the stop
                end_leftovers(home, goal, recorded.options, record.place, attendant.observer.say)
            attendant.observer.show(record.stop)
            if record.timeline.untold:
                attendant.observer.say(f"Its changes were undone since. See `rx diff {goal}`.")
            if any(options._replace(**_NOT_SETTINGS)):
                attendant.observer.say(
                    "The goal has finished, so options count only with a message."
                )
            return stopped
        workspace = resolve_folder(options.workspace or recorded.options["workspace"])
        worker = options.worker or recorded.options["worker"]
        if worker in HERE:
            recorded = _moved(recorded, workspace)
            folder = Path(recorded.options.get("copy") or workspace)
            require_folder(folder, f"If it has moved, name its new place: rx resume {goal} -C DIR")
        config = load_config(workspace, attendant.observer.say, warns=False)
        options = for_resume(options, recorded, config)
        check_patterns(recorded, options, config, attendant)
        messages = post_answer(home, goal, record, messages)
        settings = settings_for(recorded, options, workspace)
        if stopped and stopped.verified:
            # They were intact when the check passed, so any change since then is the user's.
            settings.options.update(protected={}, fingerprinted=[])
        if record.jobs_were_ended:
            messages = [_JOBS_ENDED, *messages]
        messages = [*undo_notice(record.timeline), *messages]
        warn_of_neighbours(
            home, goal, settings.options | {"worker": worker}, attendant.observer.say
        )
        driver = Driver(home, goal, record, config, attendant)
        outcome = driver.drive(ev.GoalResumed(), settings, options, messages)
    driver.notify(outcome.reason, outcome.summary, settings)
    return outcome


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


def _moved(recorded: ev.RunConfigured, workspace: Path) -> ev.RunConfigured:
    """An isolated goal's workspace is the folder that its copy came from."""
    if not (recorded.options.get("isolate") and recorded.options.get("origin")):
        return recorded
    return replace(recorded, options=recorded.options | {"origin": str(workspace)})
