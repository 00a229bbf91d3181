"""A model's answer. The relay blocks, so each request has a thread of its own."""

import asyncio
import math
import threading
from contextlib import suppress

from rx.app.relaying.errand import Errand
from rx.app.relaying.faults import Fault
from rx.app.relaying.relay import Relay
from rx.models.relay.completion import Completion
from rx.server.errors import ApiError
from rx.server.openai.replies import Answering, Piece, Whole

MOST_AT_ONCE = 200
_places = threading.BoundedSemaphore(MOST_AT_ONCE)


async def passed_through(relay: Relay, name: str, asked: Completion, streams: bool) -> Answering:
    loop, parts = asyncio.get_running_loop(), asyncio.Queue[Piece | Whole | Exception]()

    def hand_over(part: Piece | Whole | Exception) -> None:
        with suppress(RuntimeError):  # the server has ended
            loop.call_soon_threadsafe(parts.put_nowait, part)

    def carry() -> None:
        try:
            answer = relay.carry(errand)
            hand_over(Whole(errand.model, answer, {}))
        except Exception as error:
            hand_over(_as_api_error(error) if isinstance(error, Fault) else error)
        finally:
            _places.release()

    errand: Errand = Errand(
        name, asked, (lambda delta: hand_over(Piece(errand.model, delta))) if streams else None
    )
    if not _places.acquire(blocking=False):
        message = f"{MOST_AT_ONCE} requests are with the models already. Try again later."
        raise ApiError(429, message, "rate_limit_exceeded")
    threading.Thread(target=carry, daemon=True).start()
    try:
        while not isinstance(part := await parts.get(), Exception):
            yield part
            if isinstance(part, Whole):
                return
        raise part
    finally:
        errand.cancel()


def _as_api_error(fault: Fault) -> ApiError:
    # The official clients obey this header, and would else repeat every 429 and 5xx.
    headers = {"X-Should-Retry": str(fault.retryable).lower()}
    if fault.wait_s:
        headers["Retry-After"] = str(math.ceil(fault.wait_s))
    return ApiError(fault.status, fault.message, fault.code, fault.param, headers)
