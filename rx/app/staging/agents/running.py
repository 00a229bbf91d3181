"""Makes the run of an agent's stage."""

from collections.abc import Callable
from dataclasses import replace

from rx.app.lineage import RX
from rx.app.modelling import Models
from rx.app.nesting.running import SubRun
from rx.app.staging.agents.finding import endpoint_of, row_of, uses_a_model
from rx.app.staging.agents.ports import AgentGate, AgentTools
from rx.app.staging.agents.script import AgentScript
from rx.app.staging.briefing import settings_for
from rx.app.staging.casting import Cast
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.runner import Ports
from rx.flows.crew import Job
from rx.guards.policy.agents import AGENT
from rx.tools.agents.rows import USUAL

_USUAL_TIMEOUT_S = 3600  # for one call, where no `max_time` would end an agent that hangs


def agents_run(
    job: Job, goal: ev.RunConfigured, cast: Cast, wiring: Wiring, make: Callable[[Models], SubRun]
) -> SubRun:
    stage = job.stage
    # A goal that is only being wound down opens no model, and its agent may be unknown by now.
    row, model = row_of(stage.agent, wiring.config) or USUAL | {"name": stage.agent}, {}
    if uses_a_model(stage, wiring.config) and not wiring.interrupt.stop:
        model = endpoint_of(stage, cast.models_for(stage, goal).settings.model)
    settings = settings_for(stage, goal)
    about = {"name": stage.agent, "gated": row["gated"], "model": model.get("name")}
    options = settings.options | {AGENT: about}
    if stage.read_only and not row["gated"] and options.get("protection", {}).get("mechanism"):
        # Its start is its one risky call, and the sandbox keeps it from writing.
        options |= {name: goal.options[name] for name in ("approvals", "allow")}
    scripted = {"provider": RX, "name": AGENT}
    settings = replace(settings, system="", tools=[], model=scripted, options=options)
    script = AgentScript(stage, row["remembers"], model)
    timeout_s = None if stage.max_time or options.get("max_time") else _USUAL_TIMEOUT_S
    setup: ev.Json = {"name": stage.name, "run": job.run, "timeout_s": timeout_s}
    setup |= {"row": row, "model": model}
    sub = make(Models(settings, script, lambda context, heuristics: heuristics))

    def dress(ports: Ports) -> Ports:
        # Not in the log, since the table may hold a secret. Nor in a call's arguments, by which
        # the spool knows it: a resume under other settings would start it again.
        sub.site.tools.configure(agent_setup=setup)
        return ports._replace(tools=AgentTools(ports.tools, wiring.masker))

    return sub._replace(gate=AgentGate, dress=dress)
