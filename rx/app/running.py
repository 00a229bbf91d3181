"""Starts goals, and goes on with them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rx.app import settings as configure
from rx.app.answering import post_answer
from rx.app.attendant import Attendant
from rx.app.config.layers import AUTO, Config, for_resume, load_config, with_config, with_profile
from rx.app.driver import Driver
from rx.app.home import Home, new_id
from rx.app.inputs import read_inputs
from rx.app.neighbours import warn_of_neighbours
from rx.app.options import (
    HERE,
    Kind,
    Options,
    for_a_question,
    refuse_for_a_question,
    require_check,
    resolve_folder,
)
from rx.app.record import GoalRecord
from rx.app.snapshotting import undo_notice
from rx.core import events as ev
from rx.core.errors import GoalBusy, StoreError, UsageError
from rx.host.masking import Masker
from rx.host.paths import remove_tree

if TYPE_CHECKING:
    from rx.flows.graph import Flow

_NO_FLOW = "none"  # takes back the flow of a config or a profile
_NO_STAGES = "--stage-model is for a goal that has a --flow. Use -m for any other."
_NO_CHOICE = "--router is for -m auto, which chooses among the config's `models`. Add -m auto."
_NOT_SETTINGS: dict[str, Any] = dict.fromkeys(("workspace", "detach", "json", "quiet"))
_JOBS_ENDED = ev.MessageAdded(
    "The goal was stopped for a while, which ended its background commands.", "resume"
)


class NewGoal(NamedTuple):
    id: str
    text: str
    attachments: Sequence[ev.MessageAdded]
    options: Options
    config: Config
    kind: Kind
    flow: "Flow | None"


def prepare_goal(
    words: str, wanted_id: str | None, flags: Options, kind: Kind, say: Callable[[str], None]
) -> NewGoal:
    """Faults in the options show here, before anything is read, asked or downloaded."""
    workspace = resolve_folder(flags.workspace)
    config = with_profile(load_config(workspace, say), flags.profile)
    options = with_config(flags, config)
    options = options if kind == "goal" else for_a_question(options)
    if kind == "bare question":
        if flags.tool:
            raise UsageError("--no-tools leaves no room for --tool. Choose one.")
        options = options._replace(tool=())
    require_check(options, options.check)
    if flags.router and options.model != AUTO:
        raise UsageError(_NO_CHOICE)
    _existing(workspace, "Create it, or name another with -C.")
    flow = chosen_flow(options, flags, config)
    goal = new_id(wanted_id)
    text, attachments = read_inputs(words, options.attach)
    return NewGoal(goal, text or "", attachments, options, config, kind, flow)


def chosen_flow(options: Options, flags: Options, config: Config) -> "Flow | None":
    if options.flow and options.flow != _NO_FLOW:
        from rx.app.staging.catalogue import find_flow
        from rx.app.staging.vetting import require_stages

        require_stages(flow := find_flow(options.flow, config), flags)
        return flow
    if flags.stage_model:
        raise UsageError(_NO_STAGES)
    return None


def start_goal(home: Home, new: NewGoal, attendant: Attendant) -> ev.RunStopped:
    goal, text, attachments, options, config, kind, flow = new
    workspace, settings = (
        resolve_folder(options.workspace),
        configure.initial_settings(options, kind),
    )
    if config.profile:
        settings = configure.with_profile(settings, config.profile, Masker.for_environment())
    _check_patterns(settings, options, config, attendant)
    settings = _settings(settings, options, workspace)
    with ExitStack() as stack:
        claim_id(stack, home, goal)
        chosen = settings.options | {"worker": options.worker or "local"}
        warn_of_neighbours(home, goal, chosen, attendant.observer.say)
        driver = Driver(home, goal, GoalRecord(), config, attendant, flow)
        try:
            started = ev.GoalStarted(text, str(workspace))
            outcome = driver.drive(started, settings, options, attachments)
        except BaseException:
            if not home.mirror(goal).path.exists() and not _is_stored(home, goal):
                with suppress(OSError):
                    remove_tree(home.goal_folder(goal))
            raise
    # With the lock released, so that the hook can answer or resume the goal.
    driver.notify(outcome.reason, outcome.summary, settings)
    return outcome


def claim_id(stack: ExitStack, home: Home, goal: str) -> None:
    in_use = UsageError(
        f"The ID {goal} is in use. Go on with `rx resume {goal}`, or choose another --id."
    )
    try:
        stack.enter_context(home.store.lock(goal))
    except GoalBusy as error:
        raise in_use from error
    if home.get(goal):
        raise in_use
    if home.mirror(goal).path.exists():
        folder = home.goal_folder(goal)
        raise UsageError(f"{folder} holds a log that the store lacks. Choose another --id.")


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
            raise UsageError(_NO_CHOICE)
        if recorded.options.get("kind", "goal") != "goal":
            refuse_for_a_question(options)
        if record.flow and options.stage_model:
            from rx.app.staging.reading import logged_flow
            from rx.app.staging.vetting import require_stages

            require_stages(logged_flow(record.flow.started), options)
        elif options.stage_model:
            raise UsageError(_NO_STAGES)
        heard = [*messages, *(letter for _, letter in home.store.inbox(goal))]
        user_spoke = any(isinstance(m, ev.MessageAdded) and m.source == "user" for m in heard)
        if record.finished and record.stop and stopped and not user_spoke:
            if messages:
                raise UsageError(f'Goal {goal} has finished. Add a message: rx resume {goal} "..."')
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
            _existing(folder, f"If it has moved, name its new place: rx resume {goal} -C DIR")
        config = load_config(workspace, attendant.observer.say, warns=False)
        options = for_resume(options, recorded, config)
        _check_patterns(recorded, options, config, attendant)
        messages = post_answer(home, goal, record, messages)
        settings = _settings(recorded, options, workspace)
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


def _existing(workspace: Path, next_step: str) -> None:
    try:
        if workspace.is_dir():
            return
        fault = "is not a folder" if workspace.exists() else "does not exist"
    except OSError as error:
        fault = f"can't be reached ({error.strerror})"
    raise UsageError(f"The workspace {workspace} {fault}. {next_step}")


def _check_patterns(
    settings: ev.RunConfigured, options: Options, config: Config, attendant: Attendant
) -> None:
    """A pattern may name any tool there is: a config's holds for goals that lack that tool too."""
    if patterns := (*options.allow, *options.deny):
        from rx.app.tooling.offers import tool_names
        from rx.guards.policy.patterns import check_pattern

        known = [*settings.options.get("tools", ()), *(tool.name for tool in attendant.functions)]
        for pattern in patterns:
            check_pattern(pattern, tool_names(pattern, known, config))


def _settings(before: ev.RunConfigured, options: Options, workspace: Path) -> ev.RunConfigured:
    settings = configure.with_options(before, options, Masker.for_environment())
    return replace(settings, options=settings.options | {"workspace": str(workspace)})


def _is_stored(home: Home, goal: str) -> bool:
    try:
        return home.get(goal) is not None
    except StoreError:
        return True  # it may be, so its spool stays
