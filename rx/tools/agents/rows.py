"""What follows from an agent's row: the built-in one, under its table in the config."""

import os
import shutil
from glob import escape, glob
from importlib.util import find_spec

from rx.core.events import Json
from rx.host.environment import user_environment
from rx.host.extras import wanted

ACP = "acp"
# `gated`: it asks before it acts. `remembers`: its next turn knows of the last.
USUAL: Json = {"dialect": ACP, "gated": True, "remembers": True, "start_timeout": 120}
BUILT_IN: dict[str, Json] = {
    "pi": {"dialect": "pi"},
    "openclaw": {"dialect": "openclaw", "gated": False, "remembers": False},
    "openhands": {"dialect": "openhands"},
}
OF_THE_MODEL = ("{model}", "{base_url}", "{key}")
_INSTALL = {
    "pi": "the program pi (npm install -g @mariozechner/pi-coding-agent)",
    "openclaw": "the program openclaw (npm install -g openclaw)",
    "openhands": "a Python with its SDK (pip install openhands-sdk openhands-tools, under 3.12 or "
    "later), on PATH or as `command` in [agents.openhands]",
}


def takes_a_model(row: Json) -> bool:
    texts = [*row.get("args", ()), *row.get("env", {}).values()]
    return row["dialect"] != ACP or any(mark in text for mark in OF_THE_MODEL for text in texts)


def program_of(row: Json) -> str | None:
    """On this machine. A path within the workspace is taken on trust: a stage may yet build it."""
    path = (user_environment() | row.get("env", {})).get("PATH", os.defpath)
    # A relative entry would let the workspace supply the program.
    folders = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
    if row["dialect"] == "openhands" and "command" not in row:
        return _python_with_the_sdk(folders)
    command = os.path.expanduser(str(row.get("command", row["dialect"])))
    if "/" in command and not os.path.isabs(command):
        return command
    return shutil.which(command, path=os.pathsep.join(folders))


def _python_with_the_sdk(folders: list[str]) -> str | None:
    if tool := shutil.which("openhands", path=os.pathsep.join(folders)):
        folders = [*folders, os.path.dirname(os.path.realpath(tool))]
    for folder in folders:
        sdk = f"{escape(os.path.dirname(folder.rstrip('/')))}/lib/python3*/site-packages/openhands"
        if glob(f"{sdk}/tools") and (python := shutil.which("python3", path=folder)):
            return python
    return None


def needs_of(row: Json) -> list[str]:
    """What this machine lacks."""
    needs = [f"the variable {name}" for name in row.get("pass_env", ()) if not os.environ.get(name)]
    if not program_of(row):
        named = row.get("command")
        needs.append(f"the program {named}" if named else _INSTALL[row["dialect"]])
    if row["dialect"] == ACP and not find_spec("acp"):
        needs.append(wanted("acp"))
    return needs
