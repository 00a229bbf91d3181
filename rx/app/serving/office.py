"""Starts and steers a server's goals, for a client that speaks for a person."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress

import orjson

from rx.app import launching
from rx.app.answering import deliver, require_question, waiting_question
from rx.app.attendant import Question
from rx.app.clearances import answer_to
from rx.app.home import QUEUED, Home, new_id
from rx.app.record import GoalRecord
from rx.app.serving.details import UNDER_WAY, Details
from rx.app.serving.dispatcher import Dispatcher, Launch
from rx.app.serving.folders import Folders
from rx.app.serving.locks import NamedLocks
from rx.app.serving.orders import Order
from rx.app.serving.refusals import Conflict, NotFound
from rx.app.serving.rights import Grant
from rx.app.serving.window import Found, Window
from rx.app.steering import post_message, require_a_person
from rx.core.errors import UsageError
from rx.core.events import ApprovalAnswered

# A launch takes longer only while a model is fetched or loaded. The goal then counts as queued.
_LAUNCH_S = 20


class Office(Window):
    def __init__(self, folders: Folders, most: int, say: Callable[[str], None]) -> None:
        self.dispatcher = Dispatcher(folders, most, say)
        super().__init__(folders, self.dispatcher.tickets, say)
        self._answering = NamedLocks()  # so that the later of two answers is told that it is late

    def start(self, order: Order, key: str | None = None) -> tuple[Details, bool]:
        """Also whether the goal is new: a key that is known gives the goal that it started."""
        order = order._replace(text=self.writer.taken(order.text))
        digest = hashlib.sha256(orjson.dumps(tuple(order))).hexdigest()
        folder, workspace = self.folders.place(order.workspace)
        self.folders.options_for(order := order._replace(workspace=workspace))
        with self.dispatcher.mutex:
            known = self._started_by(key, digest) if key else None
            goal = known or new_id(None)
            if known:
                launch = self.dispatcher.launch_of(goal)
            else:
                launch = self.dispatcher.queue(goal, folder, order, key, digest)
        try:
            notices = _notices_of(launch)
        except Exception:
            self.tickets.remove(goal)  # the client is told, and may use its key again
            raise
        return self.report(goal, notices), not known

    def _started_by(self, key: str, digest: str) -> str | None:
        if not (ticket := self.tickets.with_key(key)):
            return None
        try:
            self.find(ticket.goal)
        except NotFound:
            self.tickets.remove(ticket.goal)
            return None
        if ticket.digest != digest:
            raise Conflict(
                f"This idempotency key started goal {ticket.goal}, from another request. "
                "Use a new key."
            )
        return ticket.goal

    def say(self, prefix: str, text: str) -> Details:
        """Where the model has asked a question, this is the answer."""
        text = self.writer.taken(text)
        with self._at_hand(prefix) as found:
            if not found.logged:
                self.tickets.amend(found.id, self._with_message(found, text))
                return self.report(found.id)
        with Home() as home:
            with self._opened(home, found) as record:
                self._granted(found, record)
                answer = self._post(home, found, record, text)
            return self._settle(home, found, answer) if answer else self.report(found.id)

    def _post(
        self, home: Home, found: Found, record: GoalRecord, text: str
    ) -> ApprovalAnswered | None:
        """Posts a message; or returns it as the answer to the model's question."""
        question = waiting_question(home, found.id, record)
        if question and question.wants_words:
            require_a_person()
            return answer_to(question.review, True, text)
        post_message(home, found.id, text)
        return None

    def approve(self, prefix: str, call: str, always: bool) -> Details:
        with Home() as home, self._answering.holding((found := self._find(home, prefix)).id):
            with self._opened(home, found) as record:
                review = _question(home, found.id, record, call).review
                if always:  # it covers calls that nobody has seen yet
                    self._granted(found, record)
            if always and not review.rule:
                raise Conflict("No rule can safely cover calls like this one. Leave out `always`.")
            return self._settle(home, found, answer_to(review, True, always=always))

    def deny(self, prefix: str, call: str, reason: str) -> Details:
        reason = reason.strip() and self.writer.taken(reason)
        with Home() as home, self._answering.holding((found := self._find(home, prefix)).id):
            with self._opened(home, found) as record:
                review = _question(home, found.id, record, call).review
                if reason:
                    self._granted(found, record)
            return self._settle(home, found, answer_to(review, False, reason))

    def question(self, prefix: str) -> Question | None:
        with Home() as home:
            if not (found := self._find(home, prefix)).logged:
                return None
            with self._opened(home, found) as record:
                return waiting_question(home, found.id, record)

    def _settle(self, home: Home, found: Found, answer: ApprovalAnswered) -> Details:
        """As in a shell, a detached goal goes on once it is answered, but here in its turn."""
        with self._opened(home, found) as record:
            is_detached = record.settings.options["detached"]
        if deliver(home, found.id, answer):
            return self.report(found.id)
        if not is_detached:
            return self.report(found.id, ["It has your answer, and goes on at its next resume."])
        return self._queue(found.id, Order())

    def stop(self, prefix: str) -> Details:
        with self._at_hand(prefix) as found:
            if not found.logged:
                if found.state == QUEUED:
                    self.tickets.withdraw(found.id)
                return self.report(found.id)
            self.tickets.clear(found.id)
        return self.report(found.id, launching.launch_stop(found.id))

    def resume(self, prefix: str, message: str | None, max_steps: int | None = None) -> Details:
        message = None if message is None else self.writer.taken(message)
        with self._at_hand(prefix) as found, Home() as home:
            if found.state in UNDER_WAY:
                raise Conflict(f"Goal {found.id} is {found.state}. To steer it, use `say`.")
            if found.logged:
                order = self._to_go_on(home, found, message, max_steps)
            else:
                order = self._with_message(found, message)
                order = order._replace(max_steps=max_steps or order.max_steps)
                self.folders.options_for(order)
            launch = self.dispatcher.queue(found.id, found.folder, order)
        return self.report(found.id, _notices_of(launch))

    def _to_go_on(
        self, home: Home, found: Found, message: str | None, max_steps: int | None
    ) -> Order:
        """The message waits in the inbox, so a launch that is repeated doesn't repeat it."""
        with self._opened(home, found) as record:
            order = Order(max_steps=self._granted(found, record).steps(max_steps))
            if record.finished and not (message or home.store.inbox(found.id)):
                raise Conflict(f"Goal {found.id} has finished. To follow it up, add a message.")
            if message and (answer := self._post(home, found, record, message)):
                home.store.post(found.id, answer)
        return order

    def fork(self, prefix: str, step: int | None, message: str | None, start: bool) -> Details:
        message, goal = None if message is None else self.writer.taken(message), new_id(None)
        with Home() as home, self._opened(home, found := self._find(home, prefix)) as record:
            self._granted(found, record)
        notices = launching.launch_fork(found.id, goal, step, message)
        with self.record(goal) as record:
            start = start and not record.finished
        return self.resume(goal, None) if start else self.report(goal, notices)

    def _queue(self, goal: str, order: Order) -> Details:
        with self._at_hand(goal) as found:
            is_under_way = found.state in UNDER_WAY
            launch = None if is_under_way else self.dispatcher.queue(goal, found.folder, order)
        return self.report(goal, _notices_of(launch))

    @contextmanager
    def _at_hand(self, prefix: str) -> Iterator[Found]:
        """The goal, which is not being launched, and won't be meanwhile."""
        goal = self.find(prefix).id
        while True:
            with self.dispatcher.mutex:
                if not (launch := self.dispatcher.launch_of(goal)):
                    yield self.find(goal)
                    return
            if not wait([launch], _LAUNCH_S).done:
                raise Conflict(f"Goal {goal} is starting, and waits for its model. Try again soon.")

    def _with_message(self, found: Found, text: str | None) -> Order:
        """What is said to a goal before its launch becomes part of it."""
        order = found.ticket and found.ticket.pending
        assert order
        return order._replace(text=self.writer.taken(f"{order.text}\n\n{text or ''}"))

    def _granted(self, found: Found, record: GoalRecord) -> Grant:
        return self.folders.for_steering(found.folder, found.id, record.settings)


def _notices_of(launch: Launch | None) -> list[str]:
    with suppress(TimeoutError):
        return launch.result(_LAUNCH_S) if launch else []
    return []


def _question(home: Home, goal: str, record: GoalRecord, call: str) -> Question:
    require_a_person()
    try:
        return require_question(home, goal, record, call)
    except UsageError as error:
        raise Conflict(str(error)) from error
