"""One connection to the broker, which fails once and for all, with a message fit for a person.

nats-py's own reconnection is off: it would send buffered messages late, and hide what was lost.
"""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from nats import errors
from nats.aio.client import Client

from rx.core.errors import UsageError
from rx.workers.nats.access import Access
from rx.workers.protocol import LinkLost, Refused

T = TypeVar("T")

ANSWER_WITHIN_S = 10
_CONNECT_WITHIN_S = 4
_CLOSE_WITHIN_S = 1
_PING_EVERY_S = 10
_HOW_TO_LOG_IN = "NATS_USER and NATS_PASSWORD, NATS_TOKEN, NATS_CREDS or NATS_NKEY"


async def first_of(*jobs: Coroutine[Any, Any, T]) -> T:
    """The outcome of the job that ends first. The others are cancelled."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        # nats-py swallows a cancellation that meets it in a flush, so one may not be enough.
        while running := [task for task in tasks if not task.done()]:
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=_CLOSE_WITHIN_S * 2)
        await asyncio.gather(*tasks, return_exceptions=True)


class Broker:
    def __init__(self, access: Access) -> None:
        self.client = Client()
        self._access, self._name = access, f"The NATS server at {access.address.broker}"
        self._last_error: Exception | None = None
        self._lost = asyncio.Event()

    async def run(self, job: Coroutine[Any, Any, None]) -> None:
        """Carry out a job, unless the connection fails first."""
        try:
            await first_of(job, self._until_lost())
        except (errors.Error, OSError) as error:
            raise self._explain(error) from None

    async def ask(self, subject: str, data: bytes = b"") -> bytes | None:
        """The answer; None if nobody listens, or answers in time."""
        try:
            return (await self.client.request(subject, data, timeout=ANSWER_WITHIN_S)).data
        except (errors.NoRespondersError, TimeoutError):
            return None

    async def _until_lost(self) -> None:
        await self._lost.wait()
        raise self._explain(self._last_error or self.client.last_error or errors.UnexpectedEOF())

    async def _connect(self, role: str) -> None:
        async def on_error(error: Exception) -> None:
            self._last_error = error
            if "permissions violation" in str(error):  # else requests would only time out
                self._lost.set()

        async def on_close() -> None:
            self._lost.set()

        logging.getLogger("nats").addHandler(_QUIET)
        try:
            await self.client.connect(
                [f"nats://{server}" for server in self._access.address.servers],
                name=f"rx {role}",
                error_cb=on_error,
                closed_cb=on_close,
                allow_reconnect=False,
                # These two still apply to the first connection, and 0 attempts means no limit.
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=_CONNECT_WITHIN_S,
                ping_interval=_PING_EVERY_S,
                **self._access.options(),
            )
        except UsageError as error:
            raise Refused(str(error)) from None
        except (errors.Error, OSError) as error:
            raise self._explain(self._last_error or error) from None
        except Exception as error:  # nkeys raises whatever its decoding meets
            raise Refused(
                f"The key in {self._access.source} can't be used ({type(error).__name__}). "
                "Check that its file is whole."
            ) from None
        if not self.client.is_connected:  # how a server that refuses a certificate hangs up
            raise self._explain(errors.UnexpectedEOF())

    def _explain(self, error: Exception) -> LinkLost:
        text = str(error).removeprefix("nats: ").strip("'") or "no answer"
        source = self._access.source
        if "authorization" in text.lower() or "authentication" in text.lower():
            if source:
                return Refused(f"{self._name} refused the credentials in {source}. Mend them.")
            return Refused(
                f"{self._name} wants credentials, and rx records none. Set {_HOW_TO_LOG_IN}."
            )
        if "permissions violation" in text:
            return Refused(
                f"{self._name} reports a {text}. Allow this user rx.{self._access.address.pool}.>"
                " and _INBOX.>, and a worker $JS.API.> and $JS.ACK.> too."
            )
        if isinstance(error, ssl.SSLCertVerificationError):
            return Refused(
                f"{self._name} has a certificate that is not trusted ({error.verify_message}). "
                "Set NATS_CA to the file of the authority that signed it."
            )
        if isinstance(error, ssl.SSLError) and "CERTIFICATE" in str(error.reason):
            return Refused(
                f"{self._name} wants a client certificate that it trusts. "
                "Set NATS_CERT and NATS_KEY."
            )
        if isinstance(error, errors.SecureConnWantedError):
            return Refused(
                f"{self._name} offers no TLS. Turn it on there, or use nats:// without NATS_CA "
                "and NATS_CERT."
            )
        return LinkLost(f"{self._name} can't be reached ({text}). Check that it is running.")


_QUIET = logging.NullHandler()  # without a handler, nats-py's tracebacks go to standard error


@asynccontextmanager
async def connected(access: Access, role: str) -> AsyncIterator[Broker]:
    broker = Broker(access)
    try:
        await broker._connect(role)
        yield broker
    finally:
        with suppress(Exception):
            await asyncio.wait_for(broker.client.close(), _CLOSE_WITHIN_S)
