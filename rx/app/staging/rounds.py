"""Walks a flow until its goal stops. `main` only holds the user's words, and the outcome."""

from collections.abc import Callable
from contextlib import suppress

from rx.app.attempts import SOURCE as ATTEMPTS
from rx.app.lineage import FLOW, FLOW_ASKING, FLOW_STARTED
from rx.app.nesting.running import outcome_of, passed_on
from rx.app.staging.branches import seed_for
from rx.app.staging.crew import GoalCrew
from rx.app.staging.jobs import Jobs
from rx.app.working import may_try_again, mend_files, needs_mending
from rx.core import events as ev
from rx.core.errors import StoreError
from rx.core.interrupt import Interrupted
from rx.core.ports import InboxNotEmpty
from rx.core.replay import Divergence
from rx.core.runs import ATTEMPT_STARTED
from rx.core.state import FINAL, fold
from rx.flows.graph import Flow
from rx.flows.ledger import Ledger
from rx.flows.walk import Walk

_NOTE_CHARACTERS, _LINE_CHARACTERS = 2000, 300


def round_of(flow: Flow, number: int, *, check_first: bool = False) -> ev.Other:
    about = {"name": flow.name, "round": number, "check_first": check_first}
    return ev.Other(FLOW_STARTED, about | {"text": flow.text})


class Rounds:
    def __init__(self, jobs: Jobs, crew_for: Callable[[Jobs], GoalCrew]) -> None:
        self._jobs, self._crew_for = jobs, crew_for
        self._flow, self._progress, self._outfit, _, self._site, self._settings, _ = jobs
        self._journal, self._wiring = jobs.outfit.journal, jobs.outfit.wiring

    def run(self) -> ev.RunStopped:
        while True:
            self._journal.take_messages()
            outcome = self._walk()
            self._journal.store_deferred()
            self._journal.take_messages()
            if not self._goes_on(outcome):
                with suppress(InboxNotEmpty):
                    return self._close(outcome)

    def _walk(self) -> ev.RunStopped:
        started, attempt = self._progress.started, self._site.timeline.attempt
        jobs = self._jobs._replace(seed=seed_for(self._settings, attempt) if attempt > 1 else None)
        crew, interrupt = self._crew_for(jobs), self._wiring.interrupt
        walk = Walk(
            self._flow, Ledger(self._progress.entries, self._journal.defer), crew, started["round"]
        )
        end_processes = False  # if the log fails, a running call is left for a resume
        try:
            self._mend()
            ok, summary, passed = walk.to_the_end(
                self._wiring.text, check_first=started["check_first"]
            )
            reason: ev.Reason = "done" if ok else "failed"
            return ev.RunStopped(reason, summary.strip(), bool(passed), ok, source=FLOW)
        except Interrupted as pause:
            outcome = outcome_of(interrupt.stop or pause.stop)
            end_processes = interrupt.cancels_call and outcome.reason != "waiting"
            return outcome
        except Divergence as error:
            raise StoreError(
                f"The log does not fit its flow at seq {error.seq}: {error.why}. Start a new goal."
            ) from error
        finally:
            crew.let_go(end_processes=end_processes)

    def _mend(self) -> None:
        for event in mend_files(self._site, self._wiring) if needs_mending(self._site) else ():
            if isinstance(event, ev.StopRequested):
                raise Interrupted(event)
            self._journal.append(ev.MAIN, [event])

    def _goes_on(self, outcome: ev.RunStopped) -> bool:
        """Whether there is more to walk: after an answer, for new words, or in another attempt."""
        if outcome.reason not in FINAL:
            return outcome.reason == "waiting" and self._ask_about_a_branch()
        note, is_done = outcome.summary[:_NOTE_CHARACTERS], outcome.reason == "done"
        following = round_of(self._flow, self._progress.started["round"] + 1)
        if self._progress.has_unheard_words:
            told = f"Before that message, the work had {'ended' if is_done else 'failed'}: {note}"
            self._journal.append(ev.MAIN, [ev.MessageAdded(told, FLOW), following])
            return True
        if (
            is_done
            or self._flow.takes_attempts
            or not may_try_again(self._settings, self._site, self._wiring)
        ):
            return False
        number, failure = self._site.timeline.attempt, " ".join(note.split())[:_LINE_CHARACTERS]
        told = f"Attempt {number} failed: {note}\nThe files are restored. Try another way."
        attempt = ev.Other(ATTEMPT_STARTED, {"number": number + 1, "failure": failure})
        self._journal.append(ev.MAIN, [ev.MessageAdded(told, ATTEMPTS), attempt, following])
        return True

    def _ask_about_a_branch(self) -> bool:
        """Only now, when no other branch's steps can scroll the question away."""
        asked = self._wiring.record.clearances.asked
        for _, state in sorted(self._outfit.sub_runs.states.items()):
            is_a_branchs = state.settings and state.settings.options.get("branch")
            if is_a_branchs and state.active and state.active.call.id in asked:
                self._journal.append(ev.MAIN, [ev.Other(FLOW_ASKING, {})])  # it stops the clock
                answers = self._outfit.asker.advise(fold(state, ev.GoalResumed()))
                for answer in answers:
                    if isinstance(answer, ev.ApprovalAnswered):
                        self._journal.post(answer)
                return bool(answers)
        return False

    def _close(self, outcome: ev.RunStopped) -> ev.RunStopped:
        """An answer that a run still waits for stays in the inbox, and so keeps the goal going."""
        spent = [
            number
            for number, letter in self._journal.letters()
            if not (isinstance(letter, ev.MessageAdded) or self._journal.answers_a_sub_run(letter))
        ]
        snapshots, passed = self._site.snapshots, self._settings.check if outcome.verified else None
        summary = snapshots.sum_up(self._site.timeline, passed) if snapshots else ()
        self._journal.append(
            ev.MAIN, [*summary, passed_on(outcome), outcome], taken=spent, closing=True
        )
        return outcome
