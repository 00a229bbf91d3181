"""A pool's worker: takes new goals from the queue while it has room, and its own at any time.

It runs no command itself, so it and the broker may restart while commands go on.
"""

import asyncio
import signal
from contextlib import suppress

from nats import errors
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api
from nats.js.errors import APIError, NotFoundError, ServiceUnavailableError

from rx import __version__
from rx.core.errors import UsageError
from rx.workers import protocol
from rx.workers.nats.access import Access
from rx.workers.nats.address import NAME
from rx.workers.nats.broker import ANSWER_WITHIN_S, Broker, connected, first_of
from rx.workers.nats.channel import Channel
from rx.workers.nats.subjects import CONSUMER, Subjects
from rx.workers.nats.visit import Host, Visit
from rx.workers.protocol import LinkLost, Refused

_RECONNECT_S = 0.5
_FETCH_S = 10
_TICKET_LIFE_S = 3600  # a runner that still waits has sent another by then
_JETSTREAM_IS_OFF = (None, 10039, 10076)


def serve_pool(access: Access, host: Host, max_goals: int) -> int:
    """Serve until a signal comes, and return its number."""
    return asyncio.run(_Node(access, host, max_goals).serve())


class _Node:
    def __init__(self, access: Access, host: Host, max_goals: int) -> None:
        self._access, self._host, self._max_goals = access, host, max_goals
        self._subjects = Subjects(host.pool)
        self._visits: set[asyncio.Task[None]] = set()
        self._has_served = False
        self._last_said = ""
        here = {"type": "here", "v": protocol.VERSION, "rx": __version__, "node": host.node}
        self._here = protocol.encode(here)

    async def serve(self) -> int:
        loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
        loop.set_exception_handler(lambda loop, context: None)  # nats-py's tasks, as they end
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, signals.put_nowait, number)
        return await first_of(signals.get(), self._stay_connected())

    async def _stay_connected(self) -> int:
        while True:
            try:
                async with connected(self._access, f"worker {self._host.node}") as broker:
                    try:
                        await broker.run(self._take_goals(broker))
                    finally:
                        for visit in self._visits:
                            visit.cancel()
            except LinkLost as error:
                if isinstance(error, Refused) and not self._has_served:
                    raise UsageError(str(error)) from None
                self._say(f"{error} Trying again.")
            await asyncio.sleep(_RECONNECT_S)

    def _say(self, text: str) -> None:
        if text != self._last_said:
            self._last_said = text
            self._host.say(text)

    async def _take_goals(self, broker: Broker) -> None:
        async def on_call(message: Msg) -> None:
            await message.respond(self._here)
            self._admit(broker, message, queued=False)

        pool, node = self._host.pool, self._host.node
        if not self._has_served:
            if await broker.ask(self._subjects.node(node)):
                raise Refused(f"Pool {pool} has a worker named {node} already. Use another --name.")
            await self._provide_queue(broker)
        await broker.client.subscribe(self._subjects.node(node), cb=on_call)
        await broker.client.subscribe(self._subjects.anyone, queue=CONSUMER, cb=on_call)
        queue = await broker.client.jetstream().pull_subscribe_bind(CONSUMER, self._subjects.stream)
        self._has_served = True
        while True:
            # This worker's own goals need no JetStream, so its faults must not end their links.
            try:
                await self._provide_queue(broker)
            except LinkLost as error:
                self._say(f"{error} Trying again.")
                await asyncio.sleep(_RECONNECT_S)
                continue
            self._say(f"Worker {node} is serving pool {pool} at {self._access.address.broker}.")
            with suppress(TimeoutError, APIError):  # an idle queue looks just like a removed one
                while True:
                    await self._take_ticket(broker, queue)

    async def _take_ticket(self, broker: Broker, queue: JetStreamContext.PullSubscription) -> None:
        while len(self._visits) >= self._max_goals:
            await asyncio.wait(self._visits, return_when=asyncio.FIRST_COMPLETED)
        # One at a time: the broker serves waiting workers in turn, which spreads goals.
        (ticket,) = await queue.fetch(1, timeout=_FETCH_S)
        if len(self._visits) < self._max_goals:
            self._admit(broker, ticket, queued=True)
        else:  # one of this worker's own goals has come back meanwhile
            await ticket.nak()

    async def _provide_queue(self, broker: Broker) -> None:
        """Create what is missing, and leave alone what an operator has made to measure."""
        jetstream, stream = broker.client.jetstream(timeout=ANSWER_WITHIN_S), self._subjects.stream
        broker_name = f"The NATS server at {self._access.address.broker}"
        try:
            with suppress(NotFoundError):
                await jetstream.consumer_info(stream, CONSUMER)
                return
            try:
                await jetstream.stream_info(stream)
            except NotFoundError:
                await jetstream.add_stream(
                    name=stream,
                    subjects=[self._subjects.queue],
                    retention=api.RetentionPolicy.WORK_QUEUE,
                    max_age=_TICKET_LIFE_S,
                    max_bytes=2**24,
                )
            await jetstream.add_consumer(stream, durable_name=CONSUMER, ack_wait=ANSWER_WITHIN_S)
        except TimeoutError:
            raise LinkLost(f"{broker_name} has a JetStream that does not answer.") from None
        except APIError as error:
            if isinstance(error, ServiceUnavailableError) and error.err_code in _JETSTREAM_IS_OFF:
                raise Refused(
                    f"{broker_name} offers no JetStream. Start it with -js, "
                    "or enable JetStream for this account."
                ) from None
            raise LinkLost(f"{broker_name} can't keep {stream}: {error.description}.") from None

    def _admit(self, broker: Broker, ticket: Msg, *, queued: bool) -> None:
        if ticket.data or queued:  # else it only asks who is there
            visit = asyncio.create_task(self._receive(broker, ticket, queued))
            self._visits.add(visit)
            visit.add_done_callback(self._visits.discard)

    async def _receive(self, broker: Broker, ticket: Msg, queued: bool) -> None:
        """A ticket starts nothing by itself: its runner must be there to accept an offer."""
        far_end = str(protocol.decode(ticket.data).get("end", ""))
        try:
            async with Channel(broker, self._subjects) as channel:
                offer = protocol.encode(
                    {"type": "offer", "node": self._host.node, "end": channel.end}
                )
                valid = NAME.fullmatch(far_end)
                answer = valid and await broker.ask(self._subjects.offers(far_end), offer)
                if queued:
                    await ticket.ack()
                if answer == b"yes":
                    channel.far_end = far_end
                    await Visit(channel, self._host).serve()
        except (LinkLost, errors.Error):
            pass  # the runner connects again
        except Exception as error:  # one goal's fault must not cost the others their worker
            self._host.say(f"A goal's link failed: {error!r:.300}.")
