"""A stage's settings and first messages. It sees what it has declared, and nothing else."""

from collections.abc import Sequence
from dataclasses import replace

from rx.app import settings as configure
from rx.app.lineage import FLOW, SUBMIT
from rx.app.nesting.limits import SHARE
from rx.app.nesting.thinking import with_thought
from rx.app.staging.submitting import submit_tool
from rx.core import events as ev
from rx.core.state import DONE
from rx.flows.expressions import as_text
from rx.flows.graph import FAILURE, GOAL, Stage

FLOWS_OWN = "flow_tools"  # an option: the tools that are there only because a stage names them
# The sources of what belongs to the goal. Other notices are only for the stage that is at work.
_LASTING = ("user", "attachment", "memory", "attempts", FLOW)
_LIMITS = ("max_total_tokens", "max_cost", "max_time")
_SUBMITTING = f"You are one stage of a larger job. Call `{SUBMIT}` with your result."
_LOOKING = " The other tools work in a workspace folder, and paths are relative to it."


def settings_for(stage: Stage, goal: ev.RunConfigured) -> ev.RunConfigured:
    """Never with more rights than the goal's."""
    share = {name: limit for name in _LIMITS if (limit := getattr(stage, name))}
    settings = replace(
        goal,
        max_steps=stage.max_steps or goal.max_steps,
        check=goal.check if stage.check or stage.kind == "check" else None,
        check_first=stage.kind == "check",
        options=goal.options | {"stage": stage.name, SHARE: share},
    )
    return configure.only_reading(settings) if stage.read_only else settings


def for_a_model(stage: Stage, settings: ev.RunConfigured) -> ev.RunConfigured:
    tools = [tool for tool in settings.tools if _is_offered(tool["name"], stage, settings.options)]
    settings = replace(settings, tools=tools)
    if stage.schema:
        tools = [tool for tool in tools if tool["name"] not in (DONE, SUBMIT)]
        system = configure.with_preamble(settings, _SUBMITTING + _LOOKING) if tools else _SUBMITTING
        # A model without tool calls is shown the workspace only in a goal, and needs it to judge.
        kind = {} if any(tool["name"] == "read_file" for tool in tools) else {"kind": "question"}
        tools, options = [*tools, submit_tool(stage.schema)], settings.options | kind
        settings = replace(settings, system=system, tools=tools, remind=False, options=options)
    elif stage.read_only or stage.tools == ():
        settings = configure.answering(settings)
    role = f"Your role: {stage.role}. " if stage.role and stage.instructions else ""
    system = f"{settings.system}\n\n{role}{stage.instructions}".strip()
    tools = list(map(with_thought, settings.tools)) if stage.think else settings.tools
    return replace(settings, system=system, tools=tools)


def _is_offered(tool: str, stage: Stage, options: ev.Json) -> bool:
    asked_as = options.get("tools", {}).get(tool, {}).get("server", tool)
    if stage.tools is None:
        return asked_as not in options.get(FLOWS_OWN, ())
    return asked_as in stage.tools or (tool == DONE and bool(stage.tools))


def messages_for(inputs: ev.Json, said: Sequence[ev.MessageAdded]) -> list[ev.MessageAdded]:
    """`said` came after the goal's text, and is read as a part of it."""
    messages = []
    for name, value in inputs.items():
        if name == GOAL:
            messages += [ev.MessageAdded(value, "user"), *(m for m in said if m.source in _LASTING)]
        elif name == FAILURE:
            text = f"The stage `{value['stage']}` failed. {value['reason']}"
            messages.append(ev.MessageAdded(text, "user"))
        elif text := as_text(value):
            title = name.replace("_", " ").capitalize()
            messages.append(ev.MessageAdded(f"{title}:\n{text}", "user"))
    return messages or [ev.MessageAdded("Follow your instructions.", "user")]
