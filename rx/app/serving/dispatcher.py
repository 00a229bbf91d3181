"""Launches a server's goals in their turn, so that only so many run at once.

A ticket is stored before its launch and cleared after it. A launch can be repeated without harm,
since a goal's ID is taken once and its lock held once, so a kill at any point loses nothing.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from rx.app import launching
from rx.app.home import Home
from rx.app.options import Options
from rx.app.record import GoalRecord
from rx.app.serving.database import ServeDb
from rx.app.serving.folders import Folders
from rx.app.serving.orders import Order, Ticket, Tickets
from rx.app.serving.refusals import Overloaded
from rx.core.errors import GoalBusy, RxError
from rx.core.ports import GoalFilter

MAX_QUEUED = 1000
_POLL_S = 0.1
Launch = Future[list[str]]  # gives rx's notices


class Dispatcher:
    def __init__(self, folders: Folders, most: int, say: Callable[[str], None]) -> None:
        self._folders, self.most, self._say = folders, most, say
        self._home = Home()
        folders.claim(self._home)
        self.db = ServeDb(self._home.folder)
        self.tickets = Tickets(self.db, folders.rights)
        self.mutex = threading.RLock()  # held from a look at a ticket to its change
        self._launches: dict[str, Launch] = {}
        self._has_work, self._closed = threading.Event(), threading.Event()

    def begin(self) -> None:
        self._recover()
        self._has_work.set()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def queue(
        self,
        goal: str,
        folder: str,
        order: Order,
        key: str | None = None,
        digest: str | None = None,
    ) -> Launch | None:
        """Returns the launch, if it was the goal's turn at once."""
        with self.mutex:
            if order.text and len(self.tickets.queued()) >= MAX_QUEUED:
                raise Overloaded(f"{MAX_QUEUED:,} goals are queued already. Try again later.")
            self.tickets.queue(goal, folder, order, key, digest)
            self._has_work.set()
            self._fill()
            return self._launches.get(goal)

    def launch_of(self, goal: str) -> Launch | None:
        return self._launches.get(goal)

    def running(self) -> set[str]:
        """Its own goals, whoever has resumed them."""
        store, launching_now = self._home.store, set(self._launches)
        unstopped = (goal.id for goal in store.goals(GoalFilter(reasons=[None])))
        ours = (goal for goal in unstopped if self.tickets.get(goal))
        return launching_now | {goal for goal in ours if store.writer(goal) is not None}

    def _recover(self) -> None:
        known = {goal for goal, _, _ in self._home.store.heads()}
        for ticket in self.tickets.all():
            is_new = bool(ticket.pending and ticket.pending.text)
            if is_new and ticket.goal in known:
                self.tickets.clear(ticket.goal)
            elif not is_new and ticket.goal not in known:
                self.tickets.remove(ticket.goal)
        for goal, _ in reversed(list(self._home.list(["crashed"], None, ""))):
            if (own := self.tickets.get(goal.id)) and not own.pending and self._may_go_on(own):
                self._say(f"Goal {goal.id} had crashed, and goes on.")
                self.tickets.queue(goal.id, own.folder, Order())

    def _may_go_on(self, ticket: Ticket) -> bool:
        """Not if the user has taken it over in a terminal, or now grants less than it has."""
        try:
            settings = GoalRecord.of(self._home.store.read(ticket.goal)).settings
            if settings.options["detached"]:
                self._folders.for_steering(ticket.folder, ticket.goal, settings)
            return bool(settings.options["detached"])
        except RxError as error:
            self._say(str(error))
            return False

    def _watch(self) -> None:
        said = ""
        while self._has_work.wait() and not self._closed.wait(_POLL_S):
            try:
                self._fill()
            except RxError as error:
                if said != (said := str(error)):
                    self._say(said)

    def _fill(self) -> None:
        with self.mutex:
            if not (queued := self.tickets.queued()):
                self._has_work.clear()
            if not (waiting := [goal for goal in queued if goal not in self._launches]):
                return
            for goal in waiting[: max(self.most - len(self.running()), 0)]:
                self._launches[goal] = launch = Launch()
                arguments = (self.tickets.get(goal), launch)
                threading.Thread(target=self._launch, args=arguments, daemon=True).start()

    def _launch(self, ticket: Ticket, launch: Launch) -> None:
        notices, fault = list[str](), None
        try:
            notices = self._run(ticket.goal, ticket.pending or Order())
            if ticket.goal not in self.tickets.queued():  # `rx stop` has come meanwhile
                launching.launch_stop(ticket.goal)
        except (RxError, OSError) as error:
            fault = error
        try:
            with self.mutex:
                del self._launches[ticket.goal]
                self._record(ticket, fault)
        finally:
            launch.set_exception(fault) if fault else launch.set_result(notices)

    def _run(self, goal: str, order: Order) -> list[str]:
        try:
            if order.text:
                return launching.launch_goal(goal, order.text, self._folders.options_for(order))
            return launching.launch_resume(goal, None, Options(max_steps=order.max_steps))
        except launching.LaunchFailed as failure:
            # A launch by the server before this one, or the user, has got there first.
            is_taken = self._home.store.writer(goal) is not None or self._home.get(goal)
            if is_taken if order.text else failure.exit_code == GoalBusy.exit_code:
                return []
            raise

    def _record(self, ticket: Ticket, fault: Exception | None) -> None:
        if fault and ticket.pending and ticket.pending.text:
            self.tickets.hold(ticket.goal, "failed", f"It could not start. {fault}")
        else:
            self.tickets.clear(ticket.goal, f"It could not go on. {fault}" if fault else None)
