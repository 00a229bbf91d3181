"""Runs a goal's working run, and after a failure its next attempt, until the goal stops."""

from collections.abc import Sequence
from functools import reduce

from rx.app.guarding import GuardedTools
from rx.app.snapshotting import Snapshots, SnapshottedTools
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.interrupt import Interrupted
from rx.core.runner import Ports, Runner
from rx.core.state import State, fold


class Work:
    """`snapshots` is None for a goal that takes none."""

    def __init__(self, wiring: Wiring, tools: GuardedTools, snapshots: Snapshots | None) -> None:
        self._tracked: SnapshottedTools | None = None
        self._wiring, self._tools, self._snapshots = wiring, tools, snapshots
        self._journal, self._timeline = wiring.journal, wiring.record.timeline
        self._next_attempt: State | None = None

    def run(
        self, state: State, ports: Ports, opening: Sequence[ev.Payload], taken: Sequence[int]
    ) -> ev.RunStopped:
        self._tracked = self._snapshots and SnapshottedTools(
            ports.tools, self._snapshots, self._timeline, self._journal, self._wiring.say
        )
        ports = ports._replace(tools=self._tracked or ports.tools, close=self._close)
        if self._snapshots and (self._timeline.unfinished or self._timeline.owes_fresh_start):
            state = reduce(fold, opening, state)
            self._journal.append(state.run, opening, taken=taken)
            opening, taken = self._mend_files(), ()
        while True:
            self._runner = Runner(self._journal, state, ports)
            outcome = self._runner.run(opening, taken)
            if self._next_attempt is None:
                return outcome
            state, self._next_attempt = self._next_attempt, None
            opening, taken = self._mend_files(), ()

    def _mend_files(self) -> list[ev.Payload]:
        """Finish a restore that was cut short, and give a new attempt its clean start."""
        from rx.app.attempts import start_afresh

        assert self._snapshots
        timeline = self._timeline
        try:
            self._tools.transport.end_processes()
            if timeline.unfinished:
                self._snapshots.finish(self._journal, timeline.unfinished)
            owes = timeline.owes_fresh_start
            return start_afresh(self._snapshots, timeline, self._journal) if owes else []
        except Interrupted as absent:
            return [absent.stop]
        except RxError as error:
            return [ev.StopRequested("waiting", f"The files can't be put back. {error}", "worker")]
        finally:
            self._tools.configure(restores=timeline.restores)

    def _close(self, outcome: ev.RunStopped, taken: Sequence[int]) -> None:
        state = self._runner.state
        # Main's stop would end the goal, so it has to wait for the last attempt's.
        entries: list[tuple[str, ev.Payload]] = [(state.run, outcome)] * (state.run != ev.MAIN)
        if not self._may_try_again(state, outcome):
            passed = state.settings.check if state.settings and outcome.verified else None
            summary = self._tracked.sum_up(passed) if self._tracked else ()
            entries += [(ev.MAIN, event) for event in (*summary, outcome)]
            self._journal.append_across(entries, taken=taken, closing=True)
            return
        from rx.app.attempts import open_attempt

        number, log = self._timeline.attempt + 1, self._wiring.read_log()
        fresh, opening = open_attempt(state, outcome, number, log)
        self._journal.append_across([*entries, *((fresh.run, e) for e in opening)], taken=taken)
        self._next_attempt = fresh

    def _may_try_again(self, state: State, outcome: ev.RunStopped) -> bool:
        allowed = (state.settings and state.settings.options.get("attempts")) or 1
        if outcome.reason != "failed" or self._timeline.attempt >= allowed:
            return False
        if self._timeline.unwatched:
            self._wiring.say("There is no further attempt, as the files can't be put back.")
        return bool(self._snapshots) and not self._timeline.unwatched
