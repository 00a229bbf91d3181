"""The `[mcp.NAME]` tables of a config file. No error quotes a value, which may be a secret."""

import re
from typing import Any
from urllib.parse import urlsplit

from rx.app.config.tables import Key, read_keys, read_named, texts
from rx.app.config.tools import read_tier
from rx.app.options import switch, text, time_limit
from rx.core.events import Json

_FORM = 'takes a table a server: [mcp.NAME] with command = "PROGRAM" or url = "https://..."'
_NAME = r"(?=.{1,32}$)[A-Za-z](?:_?[A-Za-z0-9-])*"  # no `__`, which ends it in a tool's name
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
_HEADER = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_ONLY_WITH = {
    "command": ("args", "env", "pass_env", "cwd", "sandbox"),
    "url": ("headers", "key_env"),
}


def read_mcp(value: Any) -> dict[str, Json]:
    return read_named(value, _FORM, _server)


def _server(name: str, table: dict[str, Any]) -> Json:
    if not re.fullmatch(_NAME, name):
        raise ValueError(
            "a server's name starts with a letter, and has at most 32 letters, digits, `-` and "
            "single inner `_`"
        )
    server = read_keys(table, KEYS)
    if ("command" in server) == ("url" in server):
        raise ValueError("give either `command` (a program to start) or `url` (streamable HTTP)")
    for needed, keys in _ONLY_WITH.items():
        if needed not in server and (stray := next((k for k in keys if k in server), None)):
            raise ValueError(f"`{stray}` is only for a server with `{needed}`. Remove it")
    if "key_env" in server and "authorization" in map(str.lower, server.get("headers", ())):
        raise ValueError("`key_env` sets the Authorization header. Remove one of the two")
    return server


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _command(value: Any) -> str:
    if isinstance(value, list):
        raise ValueError("must be one program, in quotes. Its arguments go in `args`")
    return text(value)


def _args(value: Any) -> list[str]:
    if not (isinstance(value, list) and all(map(_is_text, value))):
        raise ValueError('must be a list of texts, such as ["--port", "80"]')
    return value


def _variable(value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch(_VARIABLE, value)):
        raise ValueError("must be the name of a variable, such as MY_TOKEN, and not its value")
    return value


def _env(value: Any) -> dict[str, str]:
    if not (isinstance(value, dict) and all(map(_is_text, value.values()))):
        raise ValueError('must be a table of texts, such as { NAME = "value" }')
    if not all(re.fullmatch(_VARIABLE, name) for name in value):
        raise ValueError("has a key that is no variable's name")
    return value


def _headers(value: Any) -> dict[str, str]:
    if not (isinstance(value, dict) and all(map(_is_text, value.values()))):
        raise ValueError('must be a table of texts, such as { X-Team = "tools" }')
    for name, content in value.items():
        if not (re.fullmatch(_HEADER, name) and content.isascii() and content.isprintable()):
            raise ValueError("must have plain names, and values of one line of ASCII")
    return {name: content.strip() for name, content in value.items()}


def _url(value: Any) -> str:
    url = text(value)
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or re.search(r"\s", url):
        raise ValueError("must be an address such as https://example.com/mcp")
    return url


def _patterns(value: Any) -> tuple[str, ...]:
    if not (patterns := texts(value)):
        raise ValueError("is empty. Leave it out to offer every tool")
    return patterns


# The keys that name a program to start, here and in an agent's table.
PROGRAM_KEYS = {
    "command": Key(_command, "text", "A program to start, with no shell."),
    "args": Key(_args, "list", "Its arguments."),
    "env": Key(_env, "table", 'Variables to set for it: `{ NAME = "value" }`.'),
    "pass_env": Key(
        lambda value: [_variable(name) for name in texts(value)],
        "list",
        "Variables of yours that it needs. Secret-looking ones reach it only this way.",
    ),
    "start_timeout": Key(time_limit, "duration", "How long it may take to be ready."),
}
KEYS = PROGRAM_KEYS | {
    "cwd": Key(text, "text", "Where the program starts. Default: the workspace."),
    "sandbox": Key(switch, "boolean", "Run the program in the goal's sandbox."),
    "url": Key(
        _url,
        "text",
        "A streamable HTTP endpoint, in place of a program. Proxies and certificate authorities "
        "are those of a model's server.",
    ),
    "headers": Key(_headers, "table", 'For `url`: `{ X-Team = "tools" }`.'),
    "key_env": Key(
        _variable, "text", "For `url`: the variable with a bearer token. Commands never see it."
    ),
    "tools": Key(
        _patterns,
        "list",
        "Globs over the server's own names. Default: all. A goal takes at most 100 of one server.",
    ),
    "tier": Key(read_tier, "read|write|risky", "For all its tools. Default: by their hints."),
    "timeout": Key(time_limit, "duration", "The time limit of a call."),
}
