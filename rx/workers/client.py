"""The runner's side of a worker, over any link.

Sending a call again is always safe within one spool, so after any fault this reconnects and does
just that. If the worker stays away, the goal parks with the call left open.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from rx.core.events import Json, StopRequested, ToolFinished, payload_of
from rx.core.history import Call
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.ports import OnDelta
from rx.workers import protocol
from rx.workers.protocol import Link, LinkLost, Refused
from rx.workers.spool import unknown
from rx.workers.transport import SPOOL_CHANGED, Survey, Whereabouts

T = TypeVar("T")

_POLL_S = 0.05
_PING_AFTER_S, _LOST_AFTER_S = 5.0, 25.0
_GIVE_UP_CANCEL_S = 5.0
_QUICK_RETRIES = 3  # a worker that was just exiting, or starting, drops one connection


class Context(NamedTuple):
    whereabouts: Whereabouts
    interrupt: Interrupt
    patience_s: float
    say: Callable[[str], None]


class WorkerClient:
    def __init__(
        self, connect: Callable[[], Link], opening: Json, context: Context, *, reached: bool = False
    ) -> None:
        """Only a worker that has been `reached` is waited for: at first, a fault is the user's."""
        self._connect = connect
        self._opening = {"type": "open", "v": protocol.VERSION, **opening}
        self._whereabouts, self._interrupt, self._patience_s, self._say = context
        self._link: Link | None = None
        self._place: Json | None = None
        self._options: Json = {}
        self._reached = reached
        self._stop_seen_at: float | None = None

    def start(self) -> None:
        """Begin to connect, without waiting for an answer."""
        with suppress(LinkLost):
            self._dial()

    def attach(self) -> Json:
        return self._persist(lambda link, place: place)

    def survey(self, protect: Sequence[str]) -> Survey:
        def ask(link: Link, place: Json) -> Survey:
            link.send({"type": "survey", "protect": list(protect)})
            answer = self._await(link, "surveyed", patient=True)
            return Survey(answer["instructions"], answer["protected"])

        return self._persist(ask)

    def configure(self, options: Json) -> None:
        self._options = options
        if self._link and self._place:
            try:
                self._link.send({"type": "configure", "options": options})
            except LinkLost:
                self._drop()

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ToolFinished:
        may_have_started = resumed

        def submit(link: Link, place: Json) -> ToolFinished:
            nonlocal may_have_started
            if may_have_started and not self._whereabouts.holds(place):
                return unknown(call, SPOOL_CHANGED)
            self._whereabouts.move_to(place)
            may_have_started, cancelling = True, self._cancels()
            request = {"type": "run", "call": call.id, "name": call.name, "args": call.args}
            link.send({**request, "cancel": cancelling})
            for message in self._messages(link):
                if message.get("call") == call.id and message["type"] == "result":
                    result = payload_of(ToolFinished.type, message)
                    assert isinstance(result, ToolFinished)
                    return result
                if message.get("call") == call.id and message["type"] == "output":
                    on_delta("output", message["text"])
                if not cancelling and self._cancels():
                    link.send({"type": "cancel", "call": call.id})
                    cancelling = True
            raise AssertionError("messages never end")

        return self._persist(submit)

    def close(self, *, end_processes: bool, forget: bool = False) -> bool:
        def ask(link: Link, place: Json) -> None:
            link.send({"type": "close", "forget": forget})
            self._await(link, "closed")

        self._patience_s, self._stop_seen_at = 0, None
        try:
            if end_processes:
                self._persist(ask)
        except Interrupted:
            return False
        finally:
            self._drop()
        return True

    def _cancels(self) -> bool:
        return self._interrupt.stop is not None and self._interrupt.cancels_call

    def _persist(self, exchange: Callable[[Link, Json], T]) -> T:
        """Carry out an exchange, from its start on a new connection whenever one is lost."""
        failures, lost_at = 0, 0.0
        while True:
            try:
                link, place = self._open()
                opened_at = time.monotonic()
                try:
                    return exchange(link, place)
                finally:
                    if time.monotonic() - opened_at > 1:
                        failures = 0
            except LinkLost as error:
                self._drop()
                lost_at, failures = lost_at if failures else time.monotonic(), failures + 1
                waited = time.monotonic() - lost_at
                patient = self._reached and waited < self._patience_s
                quick = failures <= _QUICK_RETRIES and waited < 2
                if isinstance(error, Refused) or not (patient or quick):
                    stop = StopRequested("waiting", str(error), "worker")
                    raise Interrupted(self._interrupt.stop or stop) from error
                if failures == _QUICK_RETRIES + 1:
                    self._say(f"{error} Trying again for {self._patience_s:.0f} s.")
                self._pause(min(0.01 * 2 ** min(failures, 10), 2))

    def _dial(self) -> Link:
        if self._link is None:
            self._link = self._connect()
            self._link.send(self._opening)
        return self._link

    def _open(self) -> tuple[Link, Json]:
        link = self._dial()
        if self._place is None:
            opened = self._await(link, "opened")
            if opened.get("v") != protocol.VERSION:
                versions = {"worker": opened.get("v"), "runner": protocol.VERSION}
                raise Refused(protocol.mismatch(**versions, worker_rx=opened.get("rx")))
            link.send({"type": "configure", "options": self._options})
            self._place = {
                k: opened[k] for k in ("spool", "host", "workspace", "node") if k in opened
            }
            self._reached = True
        return link, self._place

    def _drop(self) -> None:
        if self._link:
            self._link.close()
        self._link = self._place = None

    def _await(self, link: Link, kind: str, *, patient: bool = False) -> Json:
        return next(m for m in self._messages(link, patient=patient) if m.get("type") == kind)

    def _messages(self, link: Link, *, patient: bool = False) -> Iterator[Json]:
        """Every message, and `{}` at least every `_POLL_S`, until the link proves dead."""
        silent_polls = 0  # counted, not timed: rx itself may have been suspended
        while True:
            self._heed_interrupt()
            message = link.receive(_POLL_S)
            silent_polls = silent_polls + 1 if message is None else 0
            if message and message["type"] == "refused":
                raise Refused(str(message.get("error")))
            if silent_polls == round(_PING_AFTER_S / _POLL_S) and self._place:
                link.send({"type": "ping"})
            if silent_polls * _POLL_S > _LOST_AFTER_S and not patient:
                raise LinkLost(f"The worker has not answered for {_LOST_AFTER_S:.0f} s.")
            yield message or {}

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._heed_interrupt()
            time.sleep(min(left, _POLL_S))

    def _heed_interrupt(self) -> None:
        """Leave at once if the call is to run on, else once cancelling it has taken too long."""
        if stop := self._interrupt.stop:
            self._stop_seen_at = self._stop_seen_at or time.monotonic()
            if not self._cancels() or time.monotonic() - self._stop_seen_at > _GIVE_UP_CANCEL_S:
                raise Interrupted(stop)
