"""The runner's side of a worker, over any link.

Sending a call again is always safe within one spool, so after any fault this reconnects and does
just that. If the worker stays away, the goal parks with the call left open.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from rx.core.errors import RxError, UsageError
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
_PINGS_BEFORE_LOST = 5
_PLACE = ("spool", "host", "workspace", "pool", "node")
_GIVE_UP_CANCEL_S = 5.0
_QUICK_RETRIES = 3  # a worker that was just exiting, or starting, drops one connection


class Context(NamedTuple):
    whereabouts: Whereabouts
    interrupt: Interrupt
    patience_s: float  # how long to try to reach a worker again
    say: Callable[[str], None]
    silence_s: float = 25.0  # how long a link may be silent before it counts as lost


class WorkerClient:
    def __init__(
        self, connect: Callable[[], Link], opening: Json, context: Context, *, reached: bool = False
    ) -> None:
        """Only a worker that has been `reached` is waited for: at first, a fault is the user's."""
        self._connect = connect
        self._opening = {"type": "open", "v": protocol.VERSION, **opening}
        self._whereabouts, self._interrupt, self._patience_s, self._say, self._silence_s = context
        self._link: Link | None = None
        self._place: Json | None = None
        self._options: Json = {}
        self._is_configured = self._has_mcp = False
        self._reached = reached
        self._stop_seen_at: float | None = None
        self._heard_at = self._notified_at = 0.0

    def start(self) -> None:
        """Begin to connect, without waiting for an answer."""
        with suppress(LinkLost):
            self._dial()

    def attach(self) -> Json:
        return self._persist(lambda link, place: place)

    def survey(self, protect: Sequence[str], options: Json) -> Survey:
        def ask(link: Link, place: Json) -> Survey:
            link.send({"type": "survey", "protect": list(protect), "options": options})
            answer = self._await(link, "surveyed")
            abilities = answer.get("protection", {}), answer.get("snapshots") is True
            return Survey(answer["instructions"], answer["protected"], *abilities)

        return self._persist(ask)

    def list_tools(self, server: Json, options: Json) -> list[Json]:
        def ask(link: Link, place: Json) -> Json:
            if not self._has_mcp:  # it would skip the message, and never answer
                raise UsageError(
                    f"The worker on {place['host']} can't run MCP servers.\n"
                    "Install this release of rx there, or choose another --worker."
                )
            link.send({"type": "list_tools", "server": server, "options": options})
            for message in self._messages(link):
                if self._interrupt.stop:
                    self._drop()  # which makes the worker give the server up
                    raise Interrupted(self._interrupt.stop)
                if message.get("type") == "tools_listed":
                    return message
            raise AssertionError("messages never end")

        reply = self._persist(ask)
        if "error" in reply:
            raise UsageError(reply["error"])
        return list(reply.get("tools", ()))

    def snapshots(self, request: Json) -> Json:
        def ask(link: Link, place: Json) -> Json:
            link.send({"type": "snapshots", "request": request})
            return self._await(link, "snapshotted")

        reply = self._persist(ask)
        if "error" in reply:
            error = RxError(reply["error"])
            error.exit_code = reply.get("exit_code") or error.exit_code
            raise error
        return dict(reply.get("answer", {}))

    def configure(self, options: Json) -> None:
        self._options, self._is_configured = options, False
        if self._place:
            self._send_options()

    def _send_options(self) -> None:
        if self._link and not self._is_configured:
            try:
                self._link.send({"type": "configure", "options": self._options})
                self._is_configured = True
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
            # A link that broke while idle must fail before the call counts as sent.
            while waiting := link.receive(0):
                self._take_note(waiting)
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

        # A stage's own time limit cancels its call, and leaves the goal's worker in use.
        goals, self._interrupt = self._interrupt, interrupt
        try:
            return self._persist(submit)
        finally:
            self._interrupt, self._stop_seen_at = goals, self._stop_seen_at if goals.stop else None

    def end_processes(self, *, forget: bool = False) -> None:
        def ask(link: Link, place: Json) -> None:
            link.send({"type": "close", "forget": forget})
            self._await(link, "closed")

        try:
            self._persist(ask)
        finally:
            self._drop()

    def close(self, *, end_processes: bool, forget: bool = False) -> bool:
        self._patience_s, self._stop_seen_at = 0, None
        try:
            if end_processes and self._has_a_worker():
                self.end_processes(forget=forget)
        except Interrupted:
            return False
        finally:
            self._drop()
        return True

    def _has_a_worker(self) -> bool:
        return self._reached or bool(self._whereabouts.logged)

    def _cancels(self) -> bool:
        return self._interrupt.stop is not None and self._interrupt.cancels_call

    def _persist(self, exchange: Callable[[Link, Json], T]) -> T:
        """Carry out an exchange, from its start on a new connection whenever one is lost."""
        failures, lost_at, announced = 0, 0.0, False
        while True:
            began_at = time.monotonic()
            try:
                link, place = self._open()
                opened_at = time.monotonic()
                try:
                    return exchange(link, place)
                finally:
                    if self._heard_at - opened_at > 1:  # the link did work, for a while
                        failures, announced = 0, False
            except LinkLost as error:
                self._drop()
                if self._notified_at - began_at > 1:  # it was waiting its turn, as in a queue
                    failures, announced = 0, False
                lost_at, failures = lost_at if failures else time.monotonic(), failures + 1
                waited = time.monotonic() - lost_at
                patient = (self._reached or self._notified_at) and waited < self._patience_s
                quick = failures <= _QUICK_RETRIES and waited < 2
                if isinstance(error, Refused) or not (patient or quick):
                    stop = StopRequested("waiting", str(error), "worker")
                    raise Interrupted(self._interrupt.stop or stop) from error
                if not quick and not announced:
                    announced = True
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
            if not self._is_configured:
                link.send({"type": "configure", "options": self._options})
            self._place = {name: opened[name] for name in _PLACE if name in opened}
            self._reached, self._has_mcp = True, opened.get("mcp") is True
        return link, self._place

    def _drop(self) -> None:
        if self._link:
            self._link.close()
        self._link = self._place = None
        self._is_configured = False

    def _await(self, link: Link, kind: str) -> Json:
        return next(m for m in self._messages(link) if m.get("type") == kind)

    def _messages(self, link: Link) -> Iterator[Json]:
        """Every message, and `{}` at least every `_POLL_S`, until the link proves dead."""
        silent_polls = 0  # counted, not timed: rx itself may have been suspended
        polls_a_ping = max(round(self._silence_s / _PINGS_BEFORE_LOST / _POLL_S), 1)
        while True:
            self._heed_interrupt()
            message = link.receive(_POLL_S)
            silent_polls = silent_polls + 1 if message is None else 0
            if message:
                self._take_note(message)
            if silent_polls == polls_a_ping and self._place:
                link.send({"type": "ping"})
            if silent_polls * _POLL_S > self._silence_s:
                raise LinkLost(
                    f"The worker has not answered for {self._silence_s:g} s. "
                    "Check that its machine is up, and that nothing there waits at a prompt."
                )
            yield message or {}

    def _take_note(self, message: Json) -> None:
        if fault := protocol.fault_in_answer(message):
            raise Refused(fault)
        self._heard_at = time.monotonic()
        if message["type"] == "notice":
            self._notified_at = self._heard_at
            self._say(message["text"])

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._heed_interrupt()
            time.sleep(min(left, _POLL_S))

    def _heed_interrupt(self) -> None:
        """Leave at once if the call is to run on, else once cancelling it has taken too long."""
        if stop := self._interrupt.stop:
            self._stop_seen_at = self._stop_seen_at or time.monotonic()
            overdue = time.monotonic() - self._stop_seen_at > _GIVE_UP_CANCEL_S
            if overdue or not (self._cancels() and self._has_a_worker()):
                raise Interrupted(stop)
