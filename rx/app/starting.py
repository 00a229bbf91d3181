"""Starts a goal."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

from rx.app import settings as configure
from rx.app.attendant import Attendant
from rx.app.config.layers import AUTO, Config, load_config, with_config, with_profile
from rx.app.home import Home, new_id
from rx.app.inputs import read_inputs
from rx.app.neighbours import warn_of_neighbours
from rx.app.options import Kind, Options, for_a_question, require_check, resolve_folder
from rx.app.readying import NO_CHOICE, NO_STAGES, check_patterns, require_folder, settings_for
from rx.app.record import GoalRecord
from rx.core import events as ev
from rx.core.errors import GoalBusy, StoreError, UsageError
from rx.host.masking import Masker
from rx.host.paths import remove_tree
from rx.workers.local import head_start
from rx.workers.spool import Spool

if TYPE_CHECKING:
    from rx.flows.graph import Flow

_NO_FLOW = "none"  # takes back the flow of a config or a profile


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
        raise UsageError(NO_CHOICE)
    require_folder(workspace, "Create it, or name another with -C.")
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
        raise UsageError(NO_STAGES)
    return None


def start_goal(home: Home, new: NewGoal, attendant: Attendant) -> ev.RunStopped:
    goal, text, attachments, options, config, kind, flow = new
    workspace, settings = (
        resolve_folder(options.workspace),
        configure.initial_settings(options, kind),
    )
    if config.profile:
        settings = configure.with_profile(settings, config.profile, Masker.for_environment())
    check_patterns(settings, options, config, attendant)
    settings = settings_for(settings, options, workspace)
    with ExitStack() as stack:
        claim_id(stack, home, goal)
        chosen = settings.options | {"worker": options.worker or "local"}
        warn_of_neighbours(home, goal, chosen, attendant.observer.say)
        spool = Spool.of_goal(home.goal_folder(goal))
        try:
            with head_start(spool) if chosen["worker"] == "local" else nullcontext():
                from rx.app.driver import Driver

                driver = Driver(home, goal, GoalRecord(), config, attendant, flow)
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


def _is_stored(home: Home, goal: str) -> bool:
    try:
        return home.get(goal) is not None
    except StoreError:
        return True  # it may be, so its spool stays
