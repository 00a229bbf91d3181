"""The config's MCP servers, and their tools, as offers."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from rx.app.config.layers import Config, with_config
from rx.app.options import Options
from rx.app.tooling.offers import MCP, SEPARATOR, SERVER, Offer, as_configured, report_stray_table
from rx.core.errors import UsageError
from rx.core.events import Json, ToolSpec
from rx.tools.mcp.contracts import names_for, spec_of, tier_of
from rx.tools.mcp.servers import needs_of, source_of
from rx.workers.transport import Transport

TIMEOUT_S, START_TIMEOUT_S = 600, 60
MOST_TOOLS = 100  # providers take about 128 in a request, rx's own included
_ABOUT_ITS_TOOLS = ("tools", "tier", "timeout")


def server_offer(name: str, config: Config) -> Offer:
    """Starts nothing. Its `needs` are this machine's."""
    table = config.tables("mcp")[name]
    reach = {key: value for key, value in table.items() if key not in _ABOUT_ITS_TOOLS}
    reach = {"name": name, "start_timeout": START_TIMEOUT_S} | reach
    source = source_of(reach)
    about = f"`rx tools {name}` prints the tools of this {source}."
    spec = ToolSpec(name=name, description=about, parameters={"type": "object", "properties": {}})
    facts = {"type": SERVER, "source": source, "tier": table.get("tier")}
    return Offer(spec, facts, reach, needs_of(reach))


def offers_of(
    server: Offer, taken: Collection[str], options: Json, transport: Transport, config: Config
) -> list[Offer]:
    """Has the worker start the server, which then stays for the goal's calls."""
    name = server.spec["name"]
    offers = _offers(server, transport.list_tools(server.setup, options), taken, config)
    if not offers:
        raise UsageError(
            f"The MCP server {name} has no tools to offer.\nCheck [mcp.{name}] in the config."
        )
    if len(offers) > MOST_TOOLS:
        raise UsageError(
            f"The MCP server {name} has {len(offers)} tools, and a goal takes {MOST_TOOLS} of one "
            f'server.\nChoose among them with tools = ["NAME", "GLOB*"] in [mcp.{name}].'
        )
    return offers


def offers_here(server: Offer, workspace: Path, config: Config) -> list[Offer]:
    """Starts the server under the configured sandbox, and ends it again."""
    from tempfile import TemporaryDirectory

    from rx.app.toolbox import list_tools, make_toolbox

    options = with_config(Options(), config)._asdict()
    with TemporaryDirectory(prefix="rx-mcp-") as scratch:
        try:
            tools = list_tools(workspace, Path(scratch), options, server.setup, lambda: False)
        finally:
            make_toolbox(workspace, Path(scratch), {}).close()
    return _offers(server, tools, (), config)


def _offers(
    server: Offer, listed: list[Json], taken: Collection[str], config: Config
) -> list[Offer]:
    name, table = server.spec["name"], config.tables("mcp")[server.spec["name"]]
    tools: dict[str, Json] = {}
    for tool in listed:
        tools.setdefault(tool["name"], tool)
    # Named before any is filtered out, so that a name means one tool whatever the filter.
    names = names_for(f"{name}{SEPARATOR}", list(tools), taken)
    chosen = set() if "tools" in table else set(tools)
    for pattern in table.get("tools", ()):
        if not (found := {own for own in tools if own == pattern or fnmatchcase(own, pattern)}):
            config.plugins.say(f"The MCP server {name} has no tool that matches {pattern!r}.")
        chosen |= found
    shared = {"type": MCP, "server": name, "source": server.facts["source"], "side": "worker"}
    shared |= {"timeout_s": table.get("timeout") or TIMEOUT_S}
    shared |= {"confined": table.get("sandbox", False)}
    settings, offers = config.tables("tools"), []
    for key in settings:
        if key.startswith(f"{name}{SEPARATOR}") and key not in names.values():
            report_stray_table(key, list(names.values()), f"rx tools {name}", config)
    for own, tool in tools.items():
        if own in chosen:
            facts = shared | {"tier": table.get("tier") or tier_of(tool)}
            facts = as_configured(facts, settings.get(names[own], {}))
            setup = {"reach": server.setup, "own_name": own}
            offers.append(Offer(spec_of(names[own], tool), facts, setup))
    return offers
