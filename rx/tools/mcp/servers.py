"""What follows from a server's `reach`: its `name`, and how its table says to start or find it."""

import json
import os
import re
import shutil
from importlib.util import find_spec
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

from rx.core.events import Json
from rx.host.environment import user_environment
from rx.host.extras import wanted
from rx.host.masking import Masker
from rx.host.secrets import secret_values


def source_of(reach: Json) -> str:
    """Fit for the log: arguments, and all of an address but its host, may hold a key."""
    if "url" in reach:
        return f"MCP server at {urlsplit(reach['url']).netloc.rpartition('@')[2]}"
    return f"MCP server {os.path.basename(reach['command'].split()[0])}"


def variables_of(reach: Json) -> list[str]:
    return [*reach.get("pass_env", ()), *filter(None, [reach.get("key_env")])]


def needs_of(reach: Json) -> list[str]:
    """What this machine lacks."""
    needs = [] if find_spec("mcp") else [wanted("mcp")]
    needs += [f"the variable {name}" for name in variables_of(reach) if not os.environ.get(name)]
    command = os.path.expanduser(reach.get("command", ""))
    path = (user_environment() | reach.get("env", {})).get("PATH")
    is_in_workspace = "/" in command and not os.path.isabs(command)
    if command and not is_in_workspace and not shutil.which(command, path=path):
        program, *rest = command.split()
        hint = " (`command` is one program; its arguments go in `args`)" if rest else ""
        needs.append(f"the program {program}{hint}")
    return needs


def masker_of(reach: Json, variables: dict[str, str]) -> Masker:
    """For the secrets that the server was given, and may repeat."""
    given, certain = reach.get("env", {}) | variables, [reach.get("key_env", "")]
    for before, word in pairwise(["", *reach.get("args", ())]):
        flag, has_value, value = word.partition("=")
        if not (has_value and re.fullmatch(r"[\w-]+", flag)):
            flag, value = before if before.startswith("-") else "", word
        if not value.startswith("-"):
            given[f"ARGUMENT_{len(given)}_{_as_variable(flag)}"] = value
    for header, value in reach.get("headers", {}).items():
        certain.append(name := _as_variable(header))
        given[name] = value.rpartition(" ")[2]  # without a scheme, such as Bearer
    address = urlsplit(reach.get("url", ""))
    steps = [step for step in address.path.split("/") if len(step) >= 20]
    for value in (
        unquote(address.password or ""),
        *dict(parse_qsl(address.query)).values(),
        *steps,
    ):
        certain.append(name := f"URL_{len(given)}")
        given[name] = value
    values = secret_values(given, certain)
    escaped = {json.dumps(os.fsdecode(value))[1:-1].encode(): n for value, n in values.items()}
    return Masker(values | escaped)


def _as_variable(name: str) -> str:
    return re.sub(r"\W+", "_", name.lstrip("-")).upper()
