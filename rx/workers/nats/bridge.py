"""Carries what a runner writes to a socket to its worker in a pool, and the answers back."""

import asyncio
import socket
from contextlib import suppress

from rx.workers import protocol
from rx.workers.nats.access import Access
from rx.workers.nats.affinity import Affinity
from rx.workers.nats.broker import Broker, connected, first_of
from rx.workers.nats.channel import Channel
from rx.workers.nats.finding import Search
from rx.workers.nats.subjects import Subjects
from rx.workers.protocol import LinkLost

_CHUNK = 2**18


def bridge(runner: socket.socket, access: Access, affinity: Affinity) -> None:
    """Return when the runner hangs up, or raise `LinkLost`."""
    runner.setblocking(False)
    asyncio.run(_Bridge(runner, access, affinity).serve())


class _Bridge:
    def __init__(self, runner: socket.socket, access: Access, affinity: Affinity) -> None:
        self._runner, self._access, self._affinity = runner, access, affinity
        self._outgoing: asyncio.Queue[bytes] = asyncio.Queue()

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda loop, context: None)  # nats-py's tasks, as they end
        await first_of(self._hear_runner(), self._reach_worker())

    async def _hear_runner(self) -> None:
        with suppress(OSError):
            while data := await asyncio.get_running_loop().sock_recv(self._runner, _CHUNK):
                self._outgoing.put_nowait(data)

    async def _reach_worker(self) -> None:
        async with connected(self._access, "runner") as broker:
            await broker.run(self._converse(broker))

    async def _converse(self, broker: Broker) -> None:
        address = self._access.address
        async with Channel(broker, Subjects(address.pool)) as channel:
            search = Search(broker, address, self._affinity, self._say)
            node = await first_of(search.find(channel), self._show_life())
            with suppress(LinkLost):
                await first_of(
                    self._pass_back(channel), self._pass_on(channel), channel.keep_watch()
                )
        raise LinkLost(f"The link to worker {node} of pool {address.pool} broke.")

    async def _pass_on(self, channel: Channel) -> None:
        while True:
            await channel.send(await self._outgoing.get())

    async def _pass_back(self, channel: Channel) -> None:
        while data := await channel.reader.read(_CHUNK):
            await asyncio.get_running_loop().sock_sendall(self._runner, data)

    async def _show_life(self) -> str:
        """A wait in the queue must not look like a silent worker."""
        while True:
            await asyncio.sleep(protocol.SIGN_OF_LIFE_S)
            self._write(b"\n")

    def _say(self, text: str) -> None:
        self._write(protocol.encode(protocol.notice(text)))

    def _write(self, line: bytes) -> None:
        with suppress(OSError):
            self._runner.send(line)
