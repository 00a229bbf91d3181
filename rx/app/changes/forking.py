"""Makes a new goal from a step of another: the history up to it, and the files as they were."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rx.app.attendant import Attendant
from rx.app.changes.half_copies import filling
from rx.app.changes.reaching import snapshots_of
from rx.app.config.layers import for_resume, load_config
from rx.app.home import Home
from rx.app.modelling import open_models
from rx.app.options import HERE, Options, resolve_folder
from rx.app.record import GoalRecord
from rx.app.snapshotting import make_copy, undo_notice
from rx.app.starting import claim_id
from rx.app.steps import require_snapshots, until_after
from rx.app.tally import now
from rx.app.timeline import COPIED, FORKED, Timeline, pairs
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.core.journal import Journal
from rx.core.kernel import Record, decide
from rx.core.state import FINAL
from rx.host.masking import Masker
from rx.host.paths import make_private_dir, remove_tree
from rx.stores.memory import MemoryStore


class Fork(NamedTuple):
    id: str
    parent: str
    step: int
    workspace: str
    finished: bool  # its last step was the end, so it goes on only with a message


def fork_goal(
    home: Home,
    parent: str,
    goal: str,
    step: int | None,
    messages: Sequence[ev.MessageAdded],
    options: Options,
    attendant: Attendant,
) -> Fork:
    """Of the options, `workspace` names the new folder, and the others a new model."""
    whole = GoalRecord.of(home.store.read(parent))
    require_snapshots(parent, whole)
    step = whole.timeline.steps if step is None else step
    history = [event._replace(goal=goal) for event in until_after(home.store.read(parent), step)]
    draft = _Draft(history)
    if stage := draft.record.flow and draft.record.flow.open_parallel_stage:
        raise UsageError(
            f"Step {step} lies inside the parallel stage `{stage}`, whose branches have no one "
            "workspace. Fork at a step before it, or at its last."
        )
    with ExitStack() as stack:
        claim_id(stack, home, goal)
        settings = _with_model(draft, whole, options, attendant)
        if options.workspace and whole.settings.options["worker"] in HERE:
            stack.enter_context(filling(home, goal, resolve_folder(options.workspace)))
        try:
            make_private_dir(home.goal_folder(goal))
            copied, placed = _copy_files(home, draft, whole, options.workspace, attendant)
            is_shared = _origin_has_steps(whole.timeline, step)
            forked = {"parent": parent, "step": step, "shares_origin": is_shared}
            draft.add(ev.Other(FORKED, forked), ev.Other(COPIED, copied), run=ev.MAIN)
            settings = replace(settings, options=settings.options | placed)
            draft.come_to_rest([settings, *undo_notice(draft.record.timeline), *messages], forked)
            first = draft.events[0]
            first = first._replace(data=first.data | {"workspace": placed["workspace"]})
            home.store.append([first, *draft.events[1:]])
        except BaseException:
            if not home.get(goal):
                with suppress(OSError):
                    remove_tree(home.goal_folder(goal))
            raise
        with suppress(OSError):  # the next reader rebuilds it
            home.mirror(goal).rebuild(home.store.read(goal), attendant.observer.say)
    return Fork(goal, parent, step, copied["folder"], draft.record.finished)


def _origin_has_steps(parent: Timeline, step: int) -> bool:
    if parent.copies:
        return bool(parent.applied or (parent.forked and parent.forked["shares_origin"]))
    return parent.still_has(step)


class _Draft:
    """The fork's log, which is stored whole or not at all."""

    def __init__(self, history: list[ev.Event]) -> None:
        self.goal, self.events, self.record = history[0].goal, history, GoalRecord.of(history)

    def add(self, *payloads: ev.Payload, run: str) -> None:
        for payload in payloads:
            seq = len(self.events) + 1
            event = ev.Event(self.goal, run, seq, now(), payload.type, ev.data_of(payload))
            self.events += self.record.absorb([event])

    def come_to_rest(self, opening: Sequence[ev.Payload], forked: ev.Json) -> None:
        run = self.record.state.run
        for name in dict.fromkeys((ev.MAIN, run)):
            self.add(ev.GoalResumed(), run=name)
        self.add(*opening, run=run)
        ending = self.record.state.ending
        if not (ending and ending.reason in FINAL):
            summary = f"Forked from goal {forked['parent']} after step {forked['step']}."
            self.add(ev.StopRequested("waiting", summary, "fork"), run=run)
        while isinstance(decision := decide(self.record.state), Record):
            self.add(decision.event, run=run)
        if run != ev.MAIN and self.record.state.stopped:
            self.add(self.record.state.stopped, run=ev.MAIN)


def _with_model(
    draft: _Draft, parent: GoalRecord, options: Options, attendant: Attendant
) -> ev.RunConfigured:
    settings = draft.record.settings
    if not any(options._replace(workspace=None, attach=())):
        return settings
    config = load_config(Path(parent.settings.options["workspace"]), lambda text: None)
    wiring = Wiring(
        draft.record.text,
        draft.record,
        lambda: iter(draft.events),
        lambda subscriber: None,
        lambda subscriber: None,
        Journal(MemoryStore(), draft.goal, last_seq=0, now=now),
        config,
        attendant.interrupt,
        Masker.for_environment(),
        attendant.observer.say,
    )
    with ExitStack() as stack:
        return open_models(stack, settings, for_resume(options, settings, config), wiring).settings


def _copy_files(
    home: Home, draft: _Draft, parent: GoalRecord, target: str | None, attendant: Attendant
) -> tuple[ev.Json, ev.Json]:
    """The data of `workspace.copied`, and the options that give the fork its own place."""
    theirs, key = parent.settings.options, f"{draft.goal}-{os.urandom(8).hex()}"
    is_near, say = theirs["worker"] in HERE, attendant.observer.say
    if target and not is_near:
        raise UsageError("The goal's files are on its worker, which also holds its forks. Drop -C.")
    kept, spans = draft.record.timeline.spans, parent.timeline.spans
    root = kept[-1].after if kept else spans[0].before if spans else None
    if (unwatched := parent.timeline.unwatched) and draft.record.timeline.unwatched:
        raise UsageError(
            f"The goal has no snapshots from step {unwatched['step']} on. Fork it earlier."
        )
    options = theirs | {"worker_key": key}
    reaching = snapshots_of(home, draft.goal, options, parent.place, say)
    with reaching as snapshots, attendant.interrupt.breakable():
        copied = make_copy(
            snapshots,
            say,
            target=target and str(resolve_folder(target)),
            root=root,
            later=pairs(spans[len(kept) :]),
            keep=list({name for span in kept for name in (span.before, span.after)}),
        )
    placed = {
        "workspace": copied["folder"] if is_near else theirs["workspace"],
        "copy": None if is_near else copied["folder"],
        "origin": copied["origin"],
        "worker": theirs["worker"],
        "worker_key": key,
        "snapshots": key,
    }
    return copied, placed | {"isolate": False, "detached": False}
