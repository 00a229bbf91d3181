"""A link to a pool's worker. nats-py needs an event loop, so a thread serves a socket with one."""

import socket
import threading

from rx.workers.nats.access import Access
from rx.workers.nats.affinity import Affinity
from rx.workers.protocol import Link, LinkLost
from rx.workers.stream import StreamLink

_CLOSE_WITHIN_S = 2


def connect(access: Access, affinity: Affinity) -> Link:
    ours, theirs = socket.socketpair()
    fault = LinkLost(f"The link to pool {access.address.pool} broke.")

    def serve() -> None:
        nonlocal fault
        with theirs:  # closed last, so that the fault is known when the link is seen to end
            try:
                from rx.workers.nats.bridge import bridge  # slow, so not in the caller's thread

                bridge(theirs, access, affinity)
            except LinkLost as error:
                fault = error if error.args else fault
            except Exception as error:
                fault = LinkLost(f"The link to pool {access.address.pool} failed: {error!r}.")

    def close() -> None:
        ours.close()
        thread.join(_CLOSE_WITHIN_S)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    return StreamLink(ours.fileno(), ours.fileno(), explain=lambda: fault, on_close=close)
