"""The worker's side: lets an agent go on until it asks for something, or its turn is over."""

import math
import os

from rx.core.events import Json
from rx.tools.agents.reports import ASKS, FINISHED, masked
from rx.tools.agents.rows import needs_of, program_of
from rx.tools.context import Context
from rx.tools.hosting import run_hosted
from rx.tools.result import Result, ToolError

_HOST = "rx.tools.agents.hosting:go_on"
_STAY_S = 3600  # how long the worker of a parked or crashed goal keeps an agent that waits


def call_agent(context: Context, args: Json) -> Result:
    stage = context.options["agent_setup"]
    row, model = stage["row"], stage["model"]
    if needs := needs_of(row):
        raise ToolError(f"The agent {row['name']} needs {'; and '.join(needs)}.")
    setup = {
        "row": row,
        "program": program_of(row),
        "model": model,
        "key": os.environ.get(model.get("key_env") or "", "").strip(),
        "variables": {name: os.environ[name] for name in row.get("pass_env", ())},
    }
    payload = {"run": stage["run"], "setup": setup, "request": args["request"]}
    timeout_s = stage["timeout_s"] or math.inf
    result = run_hosted(context, f"agent.{stage['name']}", _HOST, payload, timeout_s)
    if row["remembers"] and any(b.get("state") in (ASKS, FINISHED) for b in result.blocks):
        result = result._replace(details={"stay_s": _STAY_S})
    reports = masked(list(result.blocks), context.masker.mask)
    if reports and "said" in reports[0] and (advice := (result.details or {}).get("sandbox")):
        reports[0]["said"] += f"\n[{advice}]"  # only a failure has any
    return result._replace(blocks=reports)
