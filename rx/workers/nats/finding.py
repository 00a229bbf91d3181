"""The runner's way to a worker: through the pool's queue at first, and straight to it later."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from nats.aio.msg import Msg
from nats.js.errors import Error as JetStreamError

from rx.workers import protocol
from rx.workers.nats.address import NAME, PoolAddress
from rx.workers.nats.affinity import Affinity
from rx.workers.nats.broker import ANSWER_WITHIN_S, Broker, first_of
from rx.workers.nats.channel import Channel
from rx.workers.nats.subjects import Subjects
from rx.workers.protocol import LinkLost, Refused

_TRIES, _RETRY_S = 5, 0.1  # workers come back a moment after their broker does
_LOOK_EVERY_S = 2


class Search:
    def __init__(
        self,
        broker: Broker,
        address: PoolAddress,
        affinity: Affinity,
        say: Callable[[str], None],
    ) -> None:
        self._broker, self._address, self._affinity, self._say = broker, address, affinity, say
        self._subjects = Subjects(address.pool)

    async def find(self, channel: Channel) -> str:
        """Join the channel to a worker, and return that worker's name."""
        chosen: asyncio.Future[str] = asyncio.Future()
        node = self._affinity.node()

        async def on_offer(message: Msg) -> None:
            offer = protocol.decode(message.data)
            name, end = str(offer.get("node", "")), str(offer.get("end", ""))
            valid = NAME.fullmatch(name) and NAME.fullmatch(end) and node in (None, name)
            # A ticket may be delivered twice, so only the first offer is taken.
            if valid and not chosen.done():
                self._affinity.remember(name)
                channel.far_end = end
                chosen.set_result(name)
            await message.respond(b"yes" if valid and end == channel.far_end else b"no")

        async def choice() -> str:
            return await chosen

        await self._broker.client.subscribe(self._subjects.offers(channel.end), cb=on_offer)
        ticket = protocol.encode({"type": "ticket", "end": channel.end})
        asking = self._call(node, ticket) if node else self._queue(channel.end, ticket)
        return await first_of(choice(), asking)

    async def _call(self, node: str, ticket: bytes) -> str:
        if await self._ask(self._subjects.node(node), ticket):
            await asyncio.sleep(ANSWER_WITHIN_S)
        other = await self._ask(self._subjects.anyone, tries=1)
        way_out = ""
        if other and other != node:
            pool = self._address.public.partition("?")[0].removesuffix(f"/{node}")
            way_out = f", or leave its workspace behind with --worker {pool}/{other}"
        raise LinkLost(
            f"The goal's worker, {node} of pool {self._address.pool}, is not there. "
            f"Start it again{way_out}."
        )

    async def _queue(self, end: str, ticket: bytes) -> str:
        """Wait for a turn, for as long as the pool has a worker."""
        stream, rounds = self._broker.client.jetstream(timeout=ANSWER_WITHIN_S), 0
        while await self._ask(self._subjects.anyone):
            if rounds == 1:
                self._say(f"Waiting for a worker of pool {self._address.pool} to have room.")
            # Sent again in case the queue was lost. While it is there, its ID marks a duplicate.
            with suppress(JetStreamError, TimeoutError):
                await stream.publish(self._subjects.queue, ticket, headers={"Nats-Msg-Id": end})
            await asyncio.sleep(_LOOK_EVERY_S)
            rounds += 1
        raise LinkLost(
            f"Pool {self._address.pool} has no worker. Start one: "
            f"rx worker {self._address.public.partition('?')[0]}"
        )

    async def _ask(self, subject: str, data: bytes = b"", tries: int = _TRIES) -> str | None:
        """The name of the worker that answers."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + (tries - 1) * _RETRY_S
        while (answer := await self._broker.ask(subject, data)) is None:
            if clock() >= deadline:
                return None
            await asyncio.sleep(_RETRY_S)
        here = protocol.decode(answer)
        if here.get("v") != protocol.VERSION:
            versions = {"worker": here.get("v"), "runner": protocol.VERSION}
            raise Refused(protocol.mismatch(**versions, worker_rx=here.get("rx")))
        return str(here.get("node"))
