"""A stream of bytes between two ends on the broker, in numbered frames that it never stores.

A frame that comes twice is dropped. A missing frame ends the channel, as does a silent far end.
"""

import asyncio
import os
import struct
from contextlib import suppress

from nats import errors
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from rx.workers.nats.broker import Broker
from rx.workers.nats.subjects import Subjects
from rx.workers.protocol import MAX_MESSAGE_BYTES, LinkLost

_HEAD = struct.Struct(">cQ")
_DATA, _END = b"D", b"E"
_FRAME_BYTES = 2**18
_WINDOW_BYTES = 2**21  # the broker cuts off a subscriber that lags, so wait for it this often
_BEAT_S, _LOST_AFTER_S = 1, 30


class Channel:
    def __init__(self, broker: Broker, subjects: Subjects) -> None:
        self.end = os.urandom(12).hex()
        self.far_end = ""
        self.reader = asyncio.StreamReader(MAX_MESSAGE_BYTES)
        self._client, self._subjects = broker.client, subjects
        self._sent = self._received = self._unconfirmed_bytes = 0
        self._sending = asyncio.Lock()
        self._over = False
        self._subscription: Subscription | None = None

    async def __aenter__(self) -> "Channel":
        subject = self._subjects.frames(self.end)
        self._subscription = await self._client.subscribe(subject, cb=self._receive)
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(errors.Error, OSError):
            if self.far_end:
                await self._client.publish(self._subjects.frames(self.far_end), self._frame(_END))
            if self._subscription:
                await self._subscription.unsubscribe()

    async def send(self, data: bytes) -> None:
        size = min(self._client.max_payload - _HEAD.size, _FRAME_BYTES)
        for start in range(0, len(data), size):
            piece = data[start : start + size]
            async with self._sending:
                subject = self._subjects.frames(self.far_end)
                await self._client.publish(subject, self._frame(_DATA, piece))
            self._unconfirmed_bytes += len(piece)
            if self._unconfirmed_bytes >= _WINDOW_BYTES:
                await self.confirm()

    async def confirm(self) -> None:
        """Return once the far end, which is thus still there, has everything sent so far."""
        async with self._sending:
            self._unconfirmed_bytes = 0
            try:
                subject = self._subjects.frames(self.far_end)
                await self._client.request(subject, self._frame(_DATA), timeout=_LOST_AFTER_S)
            except (errors.NoRespondersError, TimeoutError):
                raise LinkLost from None

    async def keep_watch(self) -> None:
        """End `reader` once the far end has gone. The frames also reveal a lost last one."""
        with suppress(LinkLost):
            while True:
                await asyncio.sleep(_BEAT_S)
                await self.confirm()
        self._finish()
        await asyncio.Future()  # whoever reads ends the channel, once it has had all that came

    def _frame(self, kind: bytes, data: bytes = b"") -> bytes:
        self._sent += 1
        return _HEAD.pack(kind, self._sent) + data

    async def _receive(self, message: Msg) -> None:
        if self._over or len(message.data) < _HEAD.size:
            return
        kind, number = _HEAD.unpack_from(message.data)
        if number <= self._received:
            return
        if number > self._received + 1 or kind == _END:
            self._finish()
            return
        self._received = number
        self.reader.feed_data(message.data[_HEAD.size :])
        if message.reply:
            await self._client.publish(message.reply)

    def _finish(self) -> None:
        self._over = True
        self.reader.feed_eof()
