"""A workspace's `rx.toml` comes with the repository, so until it is trusted it can only tighten."""

import hashlib
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from rx.app.config.files import ConfigFile
from rx.app.options import DEFAULTS
from rx.core.errors import StoreError
from rx.host.paths import make_private_dir, state_dir

VERSION = 1
_HARMLESS = {"tool_mode", "effort", "protect", "deny"}
_LIMITS = {"max_steps", "max_checks", "check_timeout", "max_total_tokens", "max_cost", "max_time"}
_STRICTER = {
    "sandbox": {"off": ("workspace", "read-only"), "workspace": ("read-only",)},
    "approvals": {"auto": ("risky", "all", "deny"), "risky": ("all", "deny")},
}


def needs_trust(key: str, value: Any, users: Mapping[str, Any]) -> bool:
    """`users` is the user's own config. A key that is not known to be safe needs trust."""
    base = users.get(key, DEFAULTS.get(key))
    if key in _HARMLESS or value == base or value == ():
        return False
    if key in _LIMITS or key == "context_window":
        return bool(value > (base or math.inf))
    if key == "attempts":
        return bool(value > (base or 1))
    if key in _STRICTER:
        return value not in _STRICTER[key].get(str(base), ())
    if key in ("no_net", "isolate"):
        return bool(base)
    return value is not False


def keys_needing_trust(file: ConfigFile, users: Mapping[str, Any]) -> list[str]:
    return [key for key, value in file.values.items() if needs_trust(key, value, users)]


def trust_record(path: Path) -> Path:
    return state_dir() / "trusted" / hashlib.sha256(os.fsencode(path)).hexdigest()


def is_trusted(file: ConfigFile) -> bool:
    try:
        record = orjson.loads(trust_record(file.path).read_bytes())
        return bool(record["v"] == VERSION and record["sha256"] == file.digest)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def grant_trust(file: ConfigFile) -> None:
    record = trust_record(file.path)
    fresh = record.with_suffix(f".{os.getpid()}")
    try:
        make_private_dir(record.parent)
        fresh.touch(0o600)
        fresh.write_bytes(
            orjson.dumps({"v": VERSION, "path": str(file.path), "sha256": file.digest})
        )
        fresh.replace(record)
    except OSError as error:
        raise _unwritable(record, error) from error


def revoke_trust(path: Path) -> bool:
    try:
        trust_record(path).unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise _unwritable(trust_record(path), error) from error
    return True


def _unwritable(record: Path, error: OSError) -> StoreError:
    return StoreError(f"Could not change {record}: {error.strerror}. Check that it is writable.")
