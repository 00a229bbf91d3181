"""Where an agent has got to when a call returns. It is the one block of that call's result."""

import os
import shlex
from collections.abc import Callable
from typing import Any

import orjson

from rx.core.events import Json

BLOCK = "agent"
# It waits for a verdict; its turn is over, well or badly; its process is no longer there.
ASKS, FINISHED, FAILED, LOST = "asks", "finished", "failed", "lost"


class AgentFailed(Exception):
    """The message follows the agent's name in a sentence."""


def report(state: str, **facts: Any) -> Json:
    return {"type": BLOCK, "state": state, **facts}


def asks_for(tool: str, **args: str) -> Json:
    """What it wants is what this tool of rx's would do."""
    if not all(isinstance(value, str) for value in args.values()):
        return asks_for_other(tool, args)
    return report(ASKS, tool=tool, args=args)


def asks_to_run(command: str, folder: str | None = None) -> Json:
    if isinstance(command, str) and folder and os.path.realpath(folder) != os.getcwd():
        command = f"cd {shlex.quote(os.path.abspath(folder))} || exit\n{command}"
    return asks_for("exec", command=command)


def asks_for_other(action: str, about: object) -> Json:
    return report(
        ASKS, tool=None, args={"action": str(action), "about": orjson.dumps(about).decode()}
    )


def masked(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {mask(key): masked(inner, mask) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked(inner, mask) for inner in value]
    return mask(value) if isinstance(value, str) else value
