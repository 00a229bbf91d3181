"""Puts the tools that were asked for, or recorded, into a run's settings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rx.app.config.layers import Config
from rx.app.settings import NOBODY_ANSWERS
from rx.app.tooling.offers import (
    FUNCTION,
    MCP,
    SERVER,
    Offer,
    find_offer,
    function_offer,
    ready,
    report_stray_tables,
    tool_registry,
)
from rx.core.errors import UsageError
from rx.core.events import Json, MessageAdded, RunConfigured
from rx.tools.optional.ask_user import NAME as ASK_USER
from rx.tools.registry import DEFAULT_TIERS
from rx.workers.transport import Transport

if TYPE_CHECKING:
    from rx.plugins.kinds import Tool

SOURCE = "tools"


class Toolkit:
    """A tool that is asked for now must be there. One that was recorded may have gone since."""

    def __init__(
        self,
        config: Config,
        asked: Sequence[str],
        functions: Sequence["Tool[..., Any]"],
        say: Callable[[str], None],
    ) -> None:
        self.functions = {tool.name: tool for tool in functions}
        self.setups: dict[str, Json] = {}
        self.notes: list[MessageAdded] = []
        self._config, self._asked, self._say = config, asked, say
        self._servers: list[Offer] = []
        names = [*dict.fromkeys(asked), *(tool.name for tool in functions)]
        if twice := next((name for name in self.functions if names.count(name) > 1), None):
            raise UsageError(f"Tool already registered: {twice}\nGive one of them another name.")

    def choose(self, settings: RunConfigured) -> RunConfigured:
        """All but the tools of MCP servers, which can be listed only once there is a worker."""
        registry, recorded = tool_registry(self._config), settings.options.get("tools", {})
        is_question = settings.options.get("kind", "goal") != "goal"
        offered = [tool["name"] for tool in settings.tools if tool["name"] in recorded]
        report_stray_tables(self._config, [*recorded, *self.functions])
        offers: list[Offer] = []
        for name in dict.fromkeys(
            [
                *(recorded[name].get("server", name) for name in offered),
                *self._asked,
                *self.functions,
            ]
        ):
            try:
                if tool := self.functions.get(name):
                    offer = ready(function_offer(tool, self._config, is_question=is_question))
                elif name not in self._asked and recorded.get(name, {}).get("type") == FUNCTION:
                    raise UsageError(
                        "It is a Python function, which only `rx.resume` can be given."
                    )
                elif name not in self._asked and name not in registry:
                    raise UsageError(
                        f"Restore its plugin or server, then resume with --tool {name}."
                    )
                else:
                    offer = find_offer(registry, name)
            except UsageError as fault:
                settings = self._without(settings, name, fault)
            else:
                (self._servers if offer.facts["type"] == SERVER else offers).append(offer)
        return self._with(settings, offers)

    def add_servers(self, settings: RunConfigured, transport: Transport) -> RunConfigured:
        for server in self._servers:
            from rx.app.tooling.servers import offers_of

            name, recorded = server.spec["name"], settings.options.get("tools", {})
            earlier = {tool for tool, facts in recorded.items() if facts.get("server") == name}
            taken = {tool["name"] for tool in settings.tools} - earlier
            try:
                offers = offers_of(server, taken, settings.options, transport, self._config)
            except UsageError as fault:
                settings = self._without(settings, name, fault)
                continue
            for tool in sorted(earlier - {offer.spec["name"] for offer in offers}):
                unlisted = UsageError(f"The MCP server {name} no longer lists it.")
                settings = self._without(settings, tool, unlisted)
            settings = self._with(settings, offers)
        return settings

    def _with(self, settings: RunConfigured, offers: Sequence[Offer]) -> RunConfigured:
        specs = {tool["name"]: tool for tool in settings.tools}
        facts, system = dict(settings.options.get("tools", {})), settings.system
        for spec, fact, setup, _ in offers:
            specs[name := spec["name"]] = spec
            if name not in DEFAULT_TIERS:
                facts[name], self.setups[name] = fact, setup
            if name == ASK_USER:
                system = system.replace(NOBODY_ANSWERS, "", 1)
        options = settings.options | ({"tools": facts} if facts else {})
        return replace(settings, system=system, tools=list(specs.values()), options=options)

    def _without(self, settings: RunConfigured, name: str, fault: UsageError) -> RunConfigured:
        """Its facts stay, since a call to it may still be open."""
        if name in self._asked or name in self.functions:
            raise fault
        facts = settings.options["tools"]
        served = [n for n, fact in facts.items() if fact["type"] == MCP and fact["server"] == name]
        kept = [tool for tool in settings.tools if tool["name"] not in (name, *served)]
        if gone := ", ".join(tool["name"] for tool in settings.tools if tool not in kept):
            why = str(fault).partition("\n")[0].removesuffix(".")
            self._say(
                f"The tool {name} is no longer available, so the goal goes on without it. {why}."
            )
            self.notes.append(MessageAdded(f"These tools are no longer available: {gone}", SOURCE))
        return replace(settings, tools=kept)
