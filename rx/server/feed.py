"""Hands goals' events to any number of listeners.

One watcher learns how far each goal has got. Each listener then reads the log from its own place,
at its own pace, so none misses or repeats an event, and a stalled one holds one page and nobody up.
"""

import asyncio
import sys
from collections.abc import AsyncGenerator, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import NamedTuple

from rx.app.home import Home
from rx.app.serving.orders import Tickets
from rx.app.serving.reports import Writer
from rx.core.errors import RxError
from rx.core.events import Event
from rx.stores.jsonl import to_line

_POLL_S = 0.025
_PAGE_EVENTS, _PAGE_BYTES = 500, 2**18


class Entry(NamedTuple):
    """A masked event, and the same as JSON."""

    event: Event
    line: bytes


class _Standing(NamedTuple):
    is_live: bool  # queued or running
    last_seq: int
    exists: bool


class _Watch:
    def __init__(self) -> None:
        self.listeners = 0
        self.standing, self.look = _Standing(True, 0, True), 0
        self.fault: RxError | None = None
        self.has_newcomer = False
        self.changed = asyncio.Event()
        self.reads: dict[int, asyncio.Future[list[Entry]]] = {}  # under way, by where they start

    def wake(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class Feed:
    def __init__(self, tickets: Tickets, writer: Writer) -> None:
        self._tickets, self._writer = tickets, writer
        self._watches: dict[str, _Watch] = {}
        self._watcher: asyncio.Task[None] | None = None
        self._looks, self._is_closed = 0, False
        # Threads and stores of its own, so that no slow request or long page delays a look.
        self._looking, self._looked_at = ThreadPoolExecutor(1), Home()
        self._reading, self._read_from = ThreadPoolExecutor(2), Home()

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    def close(self) -> None:
        self._is_closed = True
        for watch in self._watches.values():
            watch.wake()

    async def follow(
        self, goal: str, after: int = 0, *, forever: bool = False, idle_s: float | None = None
    ) -> AsyncGenerator[list[Entry], None]:
        """Until the goal is neither queued nor running; `forever`, until it is removed.

        With `idle_s`, a silence that long gives an empty batch.
        """
        watch = self._watches.setdefault(goal, _Watch())
        watch.listeners, watch.has_newcomer, joined = watch.listeners + 1, True, self._looks
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._keep_watch())
        try:
            while not self._is_closed:
                changed, standing = watch.changed, watch.standing
                if watch.look > joined:  # an earlier look may be from before a resume
                    if watch.fault:
                        raise watch.fault
                    if after < standing.last_seq and (page := await self._page(watch, goal, after)):
                        after = page[-1].event.seq
                        yield page
                        continue
                    if not (standing.is_live or (forever and standing.exists)):
                        return
                try:
                    await asyncio.wait_for(changed.wait(), idle_s)
                except TimeoutError:
                    yield []
        finally:
            watch.listeners -= 1
            if not watch.listeners:
                del self._watches[goal]

    async def rest(self, goal: str) -> None:
        """Returns once the goal is neither queued nor running, or the feed is closed."""
        async with aclosing(self.follow(goal, sys.maxsize)) as news:
            await anext(news, None)

    async def _keep_watch(self) -> None:
        loop = asyncio.get_running_loop()
        while self._watches and not self._is_closed:
            self._looks += 1
            watches, fault = dict(self._watches), None
            greeted = {goal for goal, watch in watches.items() if watch.has_newcomer}
            for watch in watches.values():
                watch.has_newcomer = False
            try:
                standings = await loop.run_in_executor(self._looking, self._look, watches)
            except RxError as error:
                standings, fault = {}, error
            for goal, watch in watches.items():
                before, watch.standing = watch.standing, standings.get(goal, watch.standing)
                watch.look, watch.fault = self._looks, fault
                if fault or goal in greeted or before != watch.standing:
                    watch.wake()
            await asyncio.sleep(_POLL_S)

    def _look(self, goals: Collection[str]) -> dict[str, _Standing]:
        """In the order that a goal goes through, so that none slips between two questions."""
        store, standings = self._looked_at.store, {}
        unlaunched, queued = set(self._tickets.unlaunched()), set(self._tickets.queued())
        for goal in goals:
            is_live = goal in queued or store.writer(goal) is not None
            last_seq = store.last_seq(goal)
            standings[goal] = _Standing(is_live, last_seq, bool(last_seq or goal in unlaunched))
        return standings

    async def _page(self, watch: _Watch, goal: str, after: int) -> list[Entry]:
        """Listeners that keep up ask for the same page at the same time, and share one read."""
        if not (read := watch.reads.get(after)):
            loop = asyncio.get_running_loop()
            read = watch.reads[after] = loop.run_in_executor(self._reading, self._read, goal, after)
            read.add_done_callback(lambda _: watch.reads.pop(after))
        return await asyncio.shield(read)

    def _read(self, goal: str, after: int) -> list[Entry]:
        page, size = list[Entry](), 0
        for event in self._read_from.store.read(goal, after):
            page.append(entry := entry_of(event, self._writer))
            size += len(entry.line)
            if len(page) == _PAGE_EVENTS or size > _PAGE_BYTES:
                break
        return page


def entry_of(event: Event, writer: Writer) -> Entry:
    line = to_line(event)
    # Only an escape could disguise a secret from a look at the whole line, which is quicker.
    if b"\\" in line or writer.masker.mask_bytes(line) is not line:
        line = to_line(event := event._replace(data=writer.masked(event.data)))
    return Entry(event, line[:-1])
