"""One link of one goal to a pool's worker, which relays it to that goal's detached worker."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rx.core.errors import RxError
from rx.core.events import Json
from rx.workers import protocol
from rx.workers.local import failure_of, reach_worker
from rx.workers.nats.broker import first_of
from rx.workers.nats.channel import Channel
from rx.workers.nats.workspaces import Workspaces, folder_inside
from rx.workers.spool import Spool

T = TypeVar("T")

_ongoing: set[asyncio.Task[Any]] = set()  # the event loop would not keep them alive


class Host(NamedTuple):
    pool: str
    node: str
    spools: Path
    workspaces: Workspaces
    say: Callable[[str], None]


class Visit:
    def __init__(self, channel: Channel, host: Host) -> None:
        self._channel, self._host = channel, host
        self._notices: list[str] = []
        self._forget = False

    async def serve(self) -> None:
        await first_of(self._converse(), self._channel.keep_watch())

    async def _converse(self) -> None:
        if not (line := await self._channel.reader.readline()).endswith(b"\n"):
            return
        opening = protocol.decode(line)
        try:
            if fault := protocol.fault_in_open(opening):
                raise RxError(fault)
            await self._relay(opening, opening["key"])
        except (RxError, OSError) as error:
            self._host.say(f"Refused a goal: {error}")
            await self._send(protocol.refusal(str(error)))

    async def _relay(self, opening: Json, key: str) -> None:
        spool = Spool(self._host.spools / key)
        ref, folder = (str(opening[name]) if name in opening else None for name in ("ref", "dir"))
        new = not spool.folder.exists()
        providing = self._host.workspaces.provide(key, ref, new=new, say=self._notices.append)
        workspace = folder_inside(await self._patiently(providing), folder)
        await self._channel.confirm()  # a stale `open` would displace the goal's present runner
        connection, process = await asyncio.to_thread(reach_worker, spool)
        if process:
            threading.Thread(target=process.wait, daemon=True).start()
        limit = protocol.MAX_MESSAGE_BYTES
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=limit)
        self._host.say(f"Goal {key} is here, in {workspace}.")
        try:
            writer.write(protocol.encode({**opening, "workspace": str(workspace)}))
            heard_all = await first_of(self._pass_back(reader, key), self._pass_on(writer))
        finally:
            writer.close()
            self._host.say(f"Goal {key} has left.")
        if heard_all and (failure := await asyncio.to_thread(failure_of, spool, process)):
            raise RxError(failure)

    async def _pass_on(self, writer: asyncio.StreamWriter) -> bool:
        while (line := await self._channel.reader.readline()).endswith(b"\n"):
            message = protocol.decode(line)
            if message.get("type") == "run":
                # The message may have lain in a buffer since before its runner gave up.
                await self._channel.confirm()
            elif message.get("type") == "close":
                self._forget = bool(message.get("forget"))
            if not writer.is_closing():
                writer.write(line)
        return False

    async def _pass_back(self, reader: asyncio.StreamReader, key: str) -> bool:
        with suppress(ConnectionError):
            while (line := await reader.readline()).endswith(b"\n"):
                message = protocol.decode(line)
                if message.get("type") == "opened":
                    where = {"pool": self._host.pool, "node": self._host.node}
                    line = protocol.encode(message | where)
                elif message.get("type") == "closed":
                    workspaces, say = self._host.workspaces, self._notices.append
                    await self._patiently(workspaces.hand_back(key, forget=self._forget, say=say))
                await self._channel.send(line)
        return True

    async def _patiently(self, job: Coroutine[Any, Any, T]) -> T:
        """Show signs of life during a job, which runs to its end even if the link does not."""
        task = asyncio.create_task(job)
        _ongoing.add(task)
        task.add_done_callback(_ongoing.discard)
        while True:
            await asyncio.wait([task], timeout=protocol.SIGN_OF_LIFE_S)
            done = task.done()
            while self._notices:
                await self._send(protocol.notice(self._notices.pop(0)))
            if done:
                return task.result()
            await self._channel.send(b"\n")

    async def _send(self, message: Json) -> None:
        await self._channel.send(protocol.encode(message))
