"""The goal's one appender, and how a run within the goal reaches it and the inbox."""

import threading
from collections.abc import Callable, Sequence

from rx.app.clearances import Clearances
from rx.app.lineage import is_sub_run, run_of
from rx.app.tally import now
from rx.core import events as ev
from rx.core.journal import Journal
from rx.core.ports import Letter, StateStore, Subscriber

Entries = Sequence[tuple[str, ev.Payload]]
UNSTORED = -1  # in place of the ID of a letter that lies in no inbox


class GoalJournal(Journal):
    def __init__(
        self,
        store: StateStore,
        goal: str,
        last_seq: int,
        clearances: Clearances,
        subscribers: Sequence[Subscriber],
        complain: Callable[[Exception], None],
    ) -> None:
        self._clearances, self._alone = clearances, threading.RLock()
        self._followers: dict[str, Sequence[Subscriber]] = {}  # by run
        super().__init__(
            store,
            goal,
            last_seq=last_seq,
            now=now,
            subscribers=subscribers,
            on_subscriber_error=complain,
        )

    def letters(self) -> Sequence[Letter]:
        return super().inbox()

    def post(self, payload: ev.Payload) -> None:
        self._store.post(self._goal, payload)

    def inbox(self) -> Sequence[Letter]:
        """An answer to a delegate stays for that run. Its parent, about to wait, goes on."""
        letters = self.letters()
        own = [letter for letter in letters if not self.answers_a_sub_run(letter.payload)]
        return own if len(own) == len(letters) else [Letter(UNSTORED, ev.GoalResumed()), *own]

    def answers_a_sub_run(self, letter: ev.Payload) -> bool:
        if not isinstance(letter, ev.ApprovalAnswered):
            return False
        return letter.call in self._clearances.asked and is_sub_run(run_of(letter.call))

    def take_messages(self) -> None:
        """In a flow they go to `main`, from where every stage that reads the goal gets them."""
        with self._alone:
            said = {n: each for n, each in self.letters() if isinstance(each, ev.MessageAdded)}
            if said:
                self.append(ev.MAIN, list(said.values()), taken=list(said))

    def store_deferred(self) -> None:
        with self._alone:
            if self._deferred:
                self.append_across([])

    def append_across(
        self, entries: Entries, *, taken: Sequence[int] = (), closing: bool = False
    ) -> None:
        stored = [number for number in taken if number != UNSTORED]
        with self._alone:
            super().append_across(entries, taken=stored, closing=closing)

    def relay(self, entries: Entries, taken: Sequence[int], to: Sequence[Subscriber]) -> None:
        with self._alone:
            self._followers = dict.fromkeys((run for run, _ in entries), to)
            try:
                self.append_across(entries, taken=taken)
            finally:
                self._followers = {}

    def _publish(self, event: ev.Event) -> None:
        super()._publish(event)
        for follower in self._followers.get(event.run, ()):
            follower(event)


class RunJournal(Journal):
    """What it defers waits for its own next append. In a branch, `main` stands for that branch."""

    def __init__(
        self, goal: GoalJournal, run: str, branch: str, mail: Callable[[], Sequence[ev.Payload]]
    ) -> None:
        super().__init__(goal._store, goal._goal, last_seq=0, now=now)
        self._whole, self._run, self._branch, self._mail = goal, run, branch, mail
        self.followers: list[Subscriber] = []

    def answers(self) -> list[Letter]:
        return [
            letter
            for letter in self._whole.letters()
            if isinstance(letter.payload, ev.ApprovalAnswered)
            and run_of(letter.payload.call) == self._run
        ]

    def inbox(self) -> Sequence[Letter]:
        return [*self.answers(), *(Letter(UNSTORED, payload) for payload in self._mail())]

    def close(self, outcome: ev.RunStopped, taken: Sequence[int]) -> None:
        """A success follows from what is stored, so it can share the next run's first sync."""
        if outcome.reason == "done" and self._branch == ev.MAIN and not (taken or self._deferred):
            self._whole.defer(self._run, outcome)
        else:
            self.append(self._run, [outcome], taken=taken)

    def append_across(
        self, entries: Entries, *, taken: Sequence[int] = (), closing: bool = False
    ) -> None:
        named = [(self._branch if r == ev.MAIN else r, p) for r, p in (*self._deferred, *entries)]
        self._whole.relay(named, taken, self.followers)
        self._deferred = []
