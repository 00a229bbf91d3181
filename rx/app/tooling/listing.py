"""What `rx tools` shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rx.app.config.layers import Config
from rx.app.tooling.offers import (
    SEPARATOR,
    SERVER,
    Offer,
    find_offer,
    report_stray_tables,
    tool_registry,
)
from rx.core.errors import UsageError
from rx.core.events import Json
from rx.host.registry import BrokenPlugin
from rx.tools.registry import DEFAULT_TIERS


class ListedTool(NamedTuple):
    name: str
    source: str
    default: bool
    tier: str | None
    description: str
    needs: Sequence[str]


def list_tools(config: Config) -> list[ListedTool]:
    listed = []
    for name, source, load in tool_registry(config).entries():
        try:
            spec, facts, _, needs = load()
            tier, description = facts.get("tier"), spec["description"]
        except BrokenPlugin as fault:
            tier, description, needs = None, "", [f"mending. {fault}"]
        listed.append(ListedTool(name, source, name in DEFAULT_TIERS, tier, description, needs))
    for file in config.plugins.files:
        if file.fault and file.may_be_a_gate:
            config.plugins.say(f"{file.fault} It may hold a gate, so no goal runs until it loads.")
    report_stray_tables(config)
    return listed


def contracts_of(name: str, config: Config, workspace: Path) -> list[Json]:
    registry = tool_registry(config)
    server = name if name in registry else name.partition(SEPARATOR)[0]
    if server not in config.tables("mcp") or registry.get(server).facts["type"] != SERVER:
        return [_contract(registry.get(name) if name in registry else find_offer(registry, name))]
    from rx.app.tooling.servers import offers_here

    offers = offers_here(find_offer(registry, server), workspace, config)
    if not (chosen := [o for o in offers if name in (server, o.spec["name"])]) and name != server:
        raise UsageError(f"Unknown tool: {name}\n`rx tools {server}` prints that server's.")
    return [_contract(offer) for offer in chosen]


def _contract(offer: Offer) -> Json:
    return {**offer.spec, "tier": offer.facts["tier"]}
