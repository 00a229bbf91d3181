"""What the routes work with."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from rx.app.conversing.host import Host
from rx.app.relaying.relay import Relay
from rx.app.serving.office import Office
from rx.server.feed import Feed


class Context:
    def __init__(self, office: Office, say: Callable[[str], None]) -> None:
        self.office, self.say = office, say
        self.feed = Feed(office.tickets, office.writer)
        self.relay, self.host = Relay(office.rights, say), Host(office)

    def close(self) -> None:
        self.relay.close()


async def _context(request: HTTPConnection) -> Context:
    context: Context = request.app.state.context
    return context


Serving = Annotated[Context, Depends(_context)]
