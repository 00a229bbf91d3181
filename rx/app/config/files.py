"""Reads and checks one config file."""

import hashlib
import os
import stat
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from rx.app.config.tables import texts
from rx.app.options import OPTIONS, dollars, flag_of, read_option, text
from rx.app.prices import Price
from rx.core.errors import UsageError
from rx.host.paths import config_file
from rx.host.text import decode_text

VERSION = 1
WORKSPACE_FILE = "rx.toml"
# Each key's module, imported only for a file that has the key. Its reader is `read_KEY`.
_TABLES = {"models": "listing", "route": "listing", "providers": "providers", "mcp": "mcp"}
_TABLES |= {"hooks": "hooks", "profiles": "profiles", "tools": "tools", "agents": "agents"}
_TABLES |= {"rewards": "learning", "learning": "learning"}
_OTHER_KEYS = ("notify", "plugins", "prices", "version", *_TABLES)
KEYS = [*(name for name in OPTIONS if name != "workspace"), *_OTHER_KEYS]
# An option that is one letter from a table, and what other programs call `mcp`.
_MISNAMED = {"tool": "tools", "profile": "profiles", "mcpServers": "mcp", "mcp_servers": "mcp"}
_MAX_BYTES = 2**20


class ConfigFile(NamedTuple):
    path: Path
    values: dict[str, Any]
    digest: str  # of the very bytes that the values came from


def read_config(path: Path) -> ConfigFile:
    """A missing file is an empty one."""
    data = read_bytes(path)
    raw = _parse(path, decode_text(data))
    version = raw.pop("version", VERSION)
    if type(version) is not int or version > VERSION:
        raise UsageError(
            f"{path} has version {version!r:.20}, and this rx reads version {VERSION}. "
            "Use a newer rx."
        )
    if "plugins" in raw and path.name == WORKSPACE_FILE:
        # Trust covers this file's bytes, and a model may rewrite the files that it would name.
        raise UsageError(
            f"{path}: only your own config can name `plugins`. Move it to {config_file()}."
        )
    # `memory` is an option, and also the name of a table.
    table = raw.pop("memory") if isinstance(raw.get("memory"), dict) else None
    values = {key: _value(path, key, value) for key, value in raw.items()}
    if table is not None:
        values |= import_module("rx.app.config.memory").read_memory(path, table)
    return ConfigFile(path, values, hashlib.sha256(data).hexdigest())


def _value(path: Path, key: str, value: Any) -> Any:
    if key in ("workspace", "id"):
        raise UsageError(f"{path}: `{key}` differs from goal to goal. Use {flag_of(key)}.")
    if isinstance(value, dict) and key in _MISNAMED:
        raise UsageError(f"{path}: there is no table [{key}]. Write [{_MISNAMED[key]}.NAME].")
    if key not in KEYS:
        if isinstance(value, dict) and (inner := next((k for k in value if k in KEYS), None)):
            raise UsageError(f"{path}: `{inner}` must stand at the top, not under [{key}].")
        raise UsageError(f"{path}: {_unknown(key, KEYS)}")
    try:
        if key == "notify":
            return text(value)
        if key == "prices":
            return _prices(value)
        if key == "plugins":
            files = (path.parent / os.path.expanduser(name) for name in texts(value))
            return tuple(dict.fromkeys(map(os.path.abspath, files)))
        if key in _TABLES:
            return getattr(import_module(f"rx.app.config.{_TABLES[key]}"), f"read_{key}")(value)
    except ValueError as error:
        raise UsageError(f"{path}: `{key}` {error}.") from error
    return read_option(key, value, f"{path}: `{key}`")


def _unknown(key: str, known: list[str]) -> str:
    from difflib import get_close_matches

    return f"`{key}` is no key. Did you mean `{get_close_matches(key.lower(), known, 1, 0)[0]}`?"


def _prices(table: Any) -> dict[str, Price]:
    form = 'takes a table a model: [prices."NAME"] with input and output, in USD a million tokens'
    if not isinstance(table, dict):
        raise ValueError(form)
    prices = {}
    for model, rates in table.items():
        if not isinstance(rates, dict):
            raise ValueError(form)
        for key in rates.keys() - Price._fields:
            if key in KEYS:
                raise ValueError(f"holds `{key}`, which must stand above the first [table]")
            raise ValueError(f"of {model}: {_unknown(key, list(Price._fields))} It {form}")
        for key in {"input", "output"} - rates.keys():
            raise ValueError(f"of {model}: `{key}` is missing. It {form}")
        try:
            prices[model] = Price(**{key: dollars(rates[key], may_be_free=True) for key in rates})
        except ValueError as error:
            raise ValueError(f"of {model}: each {error}") from error
    return prices


def read_bytes(path: Path, what: str = "config") -> bytes:
    try:
        # A repository can hold a link to a pipe or a device, where opening alone would wait.
        if not stat.S_ISREG(path.stat().st_mode):
            raise UsageError(f"{path} is not a regular file, so it is no {what}. Remove it.")
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise UsageError(f"Could not read {path}: {error.strerror}. Mend or remove it.") from error
    if len(data) > _MAX_BYTES:
        raise UsageError(f"{path} is over 1 MB, so it is no {what}. Mend or remove it.")
    return data


def _parse(path: Path, content: str) -> dict[str, Any]:
    if not content:
        return {}
    from rx.host.toml import parse_toml

    try:
        return parse_toml(content)
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Mend or remove it.") from error
