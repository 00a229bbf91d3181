"""Runs a goal's working run, and after a failure its next attempt, until the goal stops."""

from collections.abc import Sequence
from functools import reduce

from rx.app.outfitting import Site
from rx.app.snapshotting import SnapshottedTools
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.interrupt import Interrupted
from rx.core.runner import Ports, Runner
from rx.core.state import State, fold


class Work:
    def __init__(self, wiring: Wiring, site: Site) -> None:
        self._wiring, self._site, self._journal = wiring, site, wiring.journal
        self._next_attempt: State | None = None

    def run(
        self, state: State, ports: Ports, opening: Sequence[ev.Payload], taken: Sequence[int]
    ) -> ev.RunStopped:
        _, snapshots, timeline, _ = self._site
        if snapshots:
            tools = SnapshottedTools(
                ports.tools, snapshots, timeline, self._journal, self._wiring.say
            )
            ports = ports._replace(tools=tools)
        ports = ports._replace(close=self._close)
        if needs_mending(self._site):
            state = reduce(fold, opening, state)
            self._journal.append(state.run, opening, taken=taken)
            opening, taken = mend_files(self._site, self._wiring), ()
        while True:
            self._runner = Runner(self._journal, state, ports)
            outcome = self._runner.run(opening, taken)
            if self._next_attempt is None:
                return outcome
            state, self._next_attempt = self._next_attempt, None
            opening, taken = mend_files(self._site, self._wiring), ()

    def _close(self, outcome: ev.RunStopped, taken: Sequence[int]) -> None:
        state, (_, snapshots, timeline, _) = self._runner.state, self._site
        assert state.settings
        # Main's stop would end the goal, so it has to wait for the last attempt's.
        entries: list[tuple[str, ev.Payload]] = [(state.run, outcome)] * (state.run != ev.MAIN)
        if not (
            outcome.reason == "failed" and may_try_again(state.settings, self._site, self._wiring)
        ):
            passed = state.settings.check if outcome.verified else None
            summary = snapshots.sum_up(timeline, passed) if snapshots else ()
            entries += [(ev.MAIN, event) for event in (*summary, outcome)]
            self._journal.append_across(entries, taken=taken, closing=True)
            return
        from rx.app.attempts import open_attempt

        fresh, opening = open_attempt(state, outcome, timeline.attempt + 1, self._wiring.read_log())
        self._journal.append_across([*entries, *((fresh.run, e) for e in opening)], taken=taken)
        self._next_attempt = fresh


def may_try_again(settings: ev.RunConfigured, site: Site, wiring: Wiring) -> bool:
    if site.timeline.attempt >= (settings.options.get("attempts") or 1):
        return False
    if site.timeline.unwatched:
        wiring.say("There is no further attempt, as the files can't be put back.")
    return bool(site.snapshots) and not site.timeline.unwatched


def needs_mending(site: Site) -> bool:
    return bool(site.snapshots and (site.timeline.unfinished or site.timeline.owes_fresh_start))


def mend_files(site: Site, wiring: Wiring) -> list[ev.Payload]:
    """Finish a restore that was cut short, and give a new attempt its clean start."""
    from rx.app.attempts import start_afresh

    tools, snapshots, timeline, _ = site
    assert snapshots
    try:
        tools.transport.end_processes()
        if timeline.unfinished:
            snapshots.finish(wiring.journal, timeline.unfinished)
        return (
            start_afresh(snapshots, timeline, wiring.journal) if timeline.owes_fresh_start else []
        )
    except Interrupted as absent:
        return [absent.stop]
    except RxError as error:
        return [ev.StopRequested("waiting", f"The files can't be put back. {error}", "worker")]
    finally:
        tools.configure(restores=timeline.restores)
