"""Opens a chain's models as they are needed, and sends each request to the one that it names."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from rx.app.routing.chain import Link, identity_of
from rx.app.routing.vetting import require_price
from rx.app.waiting import limit_waits
from rx.app.wiring import Wiring
from rx.core.errors import ModelUnavailable
from rx.core.events import Json, RunConfigured
from rx.models.choice import ModelChoice
from rx.models.connect import Connection, open_model
from rx.models.providers import COMPATIBLE, EMBEDDED, provider_named

_UNNAMED = "?"  # a record needs a name, and keeps it only where the server offers none


class Opened(NamedTuple):
    connection: Connection
    stack: ExitStack


def way_to(link: Link, logged: Json) -> tuple[ModelChoice, Json | None]:
    """The choice and the record that open it. `logged` is the model that was at work last."""
    choice = ModelChoice(None, None, link.tool_mode, link.context_window, link.effort)
    if not link.name:
        choice = choice._replace(model=None if link.provider == COMPATIBLE else link.provider)
        if link.key_env == provider_named(link.provider).key_env:
            return choice._replace(base_url=link.base_url), None
    # Given as a record, the address and the key's variable are taken as they are.
    logged = logged if identity_of(logged) == link.identity else {}
    place = {"provider": link.provider, "base_url": link.base_url, "key_env": link.key_env}
    return choice, logged | place | {"name": link.name or _UNNAMED}


def require_name(spec: Json, link: Link) -> None:
    if spec["name"] == _UNNAMED:
        raise ModelUnavailable(
            f"No model is served at {link.public_url}. Start the server, or name its model."
        )


class Pool:
    """Models go by their place in the chain."""

    def __init__(
        self, settings: RunConfigured, wiring: Wiring, has_fallback: Callable[[], bool]
    ) -> None:
        self._settings, self._wiring, self._has_fallback = settings, wiring, has_fallback
        self.opened: dict[int, Opened] = {}

    def open(self, number: int, link: Link) -> Link:
        """Returns the link with what opening it has taught."""
        limits, wiring = self._settings.options, self._wiring
        choice, recorded = way_to(link, self._settings.model)
        with ExitStack() as stack, wiring.interrupt.breakable():
            connection = stack.enter_context(open_model(choice, recorded=recorded, say=wiring.say))
            require_name(spec := connection.spec, link)
            if limits.get("max_cost"):
                require_price(link._replace(name=spec["name"]), wiring.config)
            limit_waits(connection.retries, limits.get("max_time"), wiring.record.tally)
            connection.retries.has_fallback = self._has_fallback
            self.opened[number] = Opened(connection, stack.pop_all())
        # An engine that has just been loaded is not dropped for its lack of tool calls.
        lacks_tools = spec["auto_tool_mode"] and spec["tool_mode"] == "envelope"
        if link.tools is None and lacks_tools and link.provider != EMBEDDED:
            link = link._replace(tools=False)
        if link.vision is None and not spec.get("can_see", True):  # true is only the default
            link = link._replace(vision=False)
        return link._replace(name=spec["name"], window=spec["context_window"])

    def number_of(self, spec: Json) -> int:
        wanted = identity_of(spec)
        return next(n for n, o in self.opened.items() if identity_of(o.connection.spec) == wanted)

    def remember(self, number: int, spec: Json) -> None:
        """Keep what was settled while the model worked, such as envelope mode, for its return."""
        opened = self.opened[number]
        self.opened[number] = opened._replace(connection=opened.connection._replace(spec=spec))

    def unload_all_but(self, kept: int) -> None:
        """An idle engine would hold the memory that the next one needs."""
        for number, opened in list(self.opened.items()):
            if number != kept and opened.connection.spec["provider"] == EMBEDDED:
                self.opened.pop(number).stack.close()

    def close(self) -> None:
        with ExitStack() as stack:
            for opened in self.opened.values():
                stack.push(opened.stack)
