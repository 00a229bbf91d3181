"""The registry of tools: built in, from plugins, and MCP servers from the config."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from rx.app.config.layers import Config
from rx.core.errors import UsageError
from rx.core.events import Json, ToolSpec
from rx.core.state import CHECK
from rx.guards.policy.agents import ACTION, AGENT
from rx.host.phrases import did_you_mean
from rx.host.registry import BUILT_IN, Entry, Registry
from rx.plugins.catalogue import Found
from rx.tools.optional import OPTIONAL, Optional
from rx.tools.registry import DEFAULT_TIERS, built_in_specs

if TYPE_CHECKING:
    from rx.plugins.kinds import Tool

PLUGIN, FUNCTION, SERVER, MCP = "plugin", "function", "server", "mcp"  # the types, with `BUILT_IN`
SEPARATOR = "__"  # in the name of a server's tool: SERVER__TOOL


class Offer(NamedTuple):
    """`facts` are logged: `type`, `source`, `tier`, `side`, `timeout_s` and `confined`."""

    spec: ToolSpec
    facts: Json
    setup: Json  # for whoever runs it. Never logged, as it may hold a secret
    needs: Sequence[str] = ()  # what is missing before it can be offered


def tool_registry(config: Config) -> Registry[Offer]:
    def entries() -> Iterator[Entry[Offer]]:
        for name in DEFAULT_TIERS:
            yield Entry(name, BUILT_IN, partial(_default, name))
        for tool in OPTIONAL:
            yield Entry(tool.name, BUILT_IN, partial(_optional, tool, config))
        for name in config.tables("mcp"):
            yield Entry(name, "MCP server", partial(_server, name, config))
        yield from config.plugins.entries("tools", partial(_plugin, config))

    return Registry[Offer]("tool").extend(entries, config.plugins.say)


def find_offer(registry: Registry[Offer], name: str) -> Offer:
    """One that is ready to be offered, or else a `UsageError`."""
    if name not in registry:
        server = name.partition(SEPARATOR)[0]
        if server in registry and registry.get(server).facts["type"] == SERVER:
            raise UsageError(
                f"{name} comes with its MCP server, so ask for {server}.\n"
                f'To offer only some of its tools, set tools = ["NAME"] in [mcp.{server}].'
            )
        hint = did_you_mean(name, [entry.name for entry in registry.entries()])
        raise UsageError(f"Unknown tool: {name}\n{hint}`rx tools` lists them all.")
    offer = registry.get(name)
    # What a server needs is looked for by the worker, which may be on another machine.
    return offer if offer.facts["type"] == SERVER else ready(offer)


def report_stray_tables(config: Config, known: Sequence[str] = ()) -> None:
    """Only a warning: a table may be for a function that another program gives to `rx.run`."""
    for name in config.tables("tools"):
        if name not in config.tables("mcp"):
            if name not in (names := tool_names(name, known, config)):
                report_stray_table(name, names, "rx tools", config)
        elif tool_registry(config).get(name).facts["type"] == SERVER:  # a built-in name wins
            config.plugins.say(f"Ignoring [tools.{name}]. Put a server's keys in [mcp.{name}].")


def report_stray_table(name: str, names: Sequence[str], command: str, config: Config) -> None:
    config.plugins.say(
        f"Ignoring [tools.{name}] in the config, as there is no such tool. "
        f"{did_you_mean(name, names)}`{command}` lists them."
    )


def tool_names(pattern: str, known: Sequence[str], config: Config) -> list[str]:
    """Those that a pattern may name. A server's tools are not known until it has been started."""
    servers, named = config.tables("mcp"), pattern.partition(":")[0].strip()
    names = [entry.name for entry in tool_registry(config).entries() if entry.name not in servers]
    is_served = named.startswith(tuple(f"{server}{SEPARATOR}" for server in servers))
    return list(dict.fromkeys([*names, *known, AGENT, ACTION, *[named] * is_served]))


def ready(offer: Offer) -> Offer:
    if offer.needs:
        raise UsageError(f"The tool {offer.spec['name']} needs {'; and '.join(offer.needs)}.")
    return offer


def _default(name: str) -> Offer:
    facts = {"type": BUILT_IN, "source": BUILT_IN, "tier": DEFAULT_TIERS[name], "side": "worker"}
    return Offer(built_in_specs()[name], facts, {})


def _optional(tool: Optional, config: Config) -> Offer:
    spec, settings = built_in_specs()[tool.name], config.tables("tools").get(tool.name, {})
    facts = {"type": BUILT_IN, "source": BUILT_IN, "tier": tool.tier, "side": tool.side}
    confined = tool.side == "worker" or tool.tier == "read"  # the runner is in no sandbox
    facts = as_configured(facts | {"timeout_s": tool.timeout_s, "confined": confined}, settings)
    needs = getattr(tool.module, "needs", lambda settings: ())(settings)
    fit = getattr(tool.module, "fit", lambda spec, settings: spec)
    return Offer(fit(spec, settings), facts, {"settings": settings}, needs)


def _server(name: str, config: Config) -> Offer:
    from rx.app.tooling.servers import server_offer

    return server_offer(name, config)


def _plugin(config: Config, found: Found) -> Offer:
    tool = found.load()
    facts = {"type": PLUGIN, "source": found.source, "side": "worker", "confined": tool.sandbox}
    offer = _of_function(tool, facts, "write", config)
    return offer._replace(setup={"origin": found.origin, "env": list(tool.env)})


def function_offer(tool: "Tool[..., Any]", config: Config, *, is_question: bool) -> Offer:
    """A program that hands its own function to a question has vouched for it."""
    if tool.name in DEFAULT_TIERS:
        raise UsageError(
            f"Tool already registered: {tool.name}\n"
            'Give the function another name, or use @rx.tool(name="...").'
        )
    facts = {"type": FUNCTION, "source": "Python", "side": "runner", "confined": False}
    return _of_function(tool, facts, "read" if is_question else "write", config)


def _of_function(tool: "Tool[..., Any]", facts: Json, usual_tier: str, config: Config) -> Offer:
    from rx.plugins.functions import spec_of

    facts = facts | {"tier": tool.tier or usual_tier, "timeout_s": tool.timeout_s}
    needs = [f"the variable {name}" for name in tool.env if not os.environ.get(name)]
    needs += [f"another name, as `{CHECK}` is the goal's check"] * (tool.name == CHECK)
    settings = config.tables("tools").get(tool.name, {})
    return Offer(spec_of(tool), as_configured(facts, settings), {}, needs)


def as_configured(facts: Json, settings: Json) -> Json:
    chosen = {"tier": settings.get("tier"), "timeout_s": settings.get("timeout")}
    return facts | {key: value for key, value in chosen.items() if value}
