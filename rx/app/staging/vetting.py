"""What a flow needs from a goal's options and from this machine, before anything runs."""

from collections.abc import Iterator

from rx.app.config.layers import Config
from rx.app.options import Options, stage_models
from rx.app.staging.agents.finding import faults_of_agents
from rx.app.transports import POOL_SCHEMES
from rx.core.errors import UsageError
from rx.core.events import Json
from rx.flows.checking import suggestion
from rx.flows.graph import Flow
from rx.tools.registry import DEFAULT_TIERS


def require_stages(flow: Flow, flags: Options) -> None:
    """Only a flag's are held to the flow: a config's may be meant for another."""
    stages = [stage for stage in flow.stages.values() if stage.kind in ("model", "agent")]
    known = {name for stage in stages for name in (stage.name, stage.role) if name}
    for name in stage_models(flags).keys() - known:
        hint = suggestion(name, known) if known else "Leave it out."
        raise UsageError(
            f"--stage-model: no model works as `{name}` in the flow {flow.name}. {hint}"
        )


def more_tools(flow: Flow) -> list[str]:
    named = (tool for stage in flow.stages.values() for tool in stage.tools or ())
    return [tool for tool in dict.fromkeys(named) if tool not in DEFAULT_TIERS]


def missing_here(flow: Flow, config: Config) -> Iterator[str]:
    from rx.app.tooling.offers import find_offer, tool_registry

    yield from faults_of_agents(flow, config, here=True)
    registry = tool_registry(config)
    for name, stage in flow.stages.items():
        for tool in stage.tools or ():
            try:
                find_offer(registry, tool)
            except UsageError as fault:
                yield f"`stages.{name}.tools`: {fault}".replace("\n", ". ")


def require_room_to_branch(flow: Flow, options: Json, worker: str) -> None:
    for stage in (stage for stage in flow.stages.values() if stage.branches):
        if worker.startswith(POOL_SCHEMES):
            raise UsageError(
                f"The stage `{stage.name}` runs branches side by side, which a pool's worker "
                "can't. Use a local, ssh:// or cmd: worker."
            )
        forks = options["sandbox"] != "read-only" and any(map(flow.writes_from, stage.branches))
        if forks and options.get("no_snapshots"):
            raise UsageError(
                f"The stage `{stage.name}` works in copies of the workspace, and so needs "
                "snapshots. Leave out --no-snapshots."
            )
