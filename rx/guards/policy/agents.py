"""Judges the start of an external agent, and those of its actions that are like no tool's."""

from rx.core.history import Call
from rx.core.state import State
from rx.guards.policy.findings import WRITES, Part, opaque, risky

AGENT, ACTION = "agent", "agent_action"


def judge_agent(call: Call, state: State) -> tuple[Part, str] | None:
    """With what a pattern is matched against. None in any other run, whatever its tools' names."""
    agent = state.settings and state.settings.options.get(AGENT)
    if not agent or call.name not in (AGENT, ACTION):
        return None
    subject = agent["name"] if call.name == AGENT else call.args["action"]
    part = Part(f"{call.name}:{subject}")
    if call.name == ACTION:
        part.findings.append(opaque("is an action whose effects the gate doesn't know"))
    elif agent["gated"]:
        part.findings.append(WRITES)
    else:
        part.findings.append(risky("runs commands that the gate never sees", rule=part.text))
    return part, subject
