"""A plugin file. What it holds is remembered until it changes, so an unused one is never run."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from typing import NamedTuple

import orjson

from rx.core.events import Json
from rx.host.paths import make_private_dir, state_dir
from rx.host.registry import BrokenPlugin
from rx.host.text import decode_text

VERSION = 1
_MAX_BYTES = 4 * 2**20


class PluginFile(NamedTuple):
    origin: Json
    holds: list[tuple[str, str]]  # kinds and names
    fault: BrokenPlugin | None = None
    may_be_a_gate: bool = False  # of a broken one


def read_plugin_file(path: str) -> PluginFile:
    known, text = _recall(path), None
    try:
        text = _read(path)
        digest = hashlib.sha256(text.encode()).hexdigest()
        if known.get("sha256") != digest:
            from rx.plugins.loading import plugins_in  # here, as it costs a launch 3%

            holds = [(plugin.kind, plugin.name) for plugin in plugins_in(path, text)]
            known = {"v": VERSION, "path": path, "sha256": digest, "holds": holds}
            _remember(path, known)
    except BrokenPlugin as fault:
        was_one = any(kind == "gates" for kind, _ in known.get("holds", ()))
        looks_so = not known if text is None else re.search(r"\bgate\b", text) is not None
        return PluginFile({"path": path}, [], fault, was_one or looks_so)
    return PluginFile({"path": path, "text": text}, [(kind, name) for kind, name in known["holds"]])


def last_held(path: str) -> list[tuple[str, str]]:
    """The kinds and names that a file had when it last ran."""
    return [(kind, name) for kind, name in _recall(path).get("holds", ())]


def _read(path: str) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
            raise BrokenPlugin(f"The plugin {path} is not a Python file of up to 4 MB.")
        with open(path, "rb") as file:
            return decode_text(file.read())
    except OSError as error:
        raise BrokenPlugin(f"The plugin {path} can't be read: {error.strerror}.") from error


def _record(path: str) -> str:
    return f"{state_dir()}/plugin-index/{hashlib.sha256(os.fsencode(path)).hexdigest()}"


def _recall(path: str) -> Json:
    with suppress(OSError, ValueError, LookupError, TypeError), open(_record(path), "rb") as file:
        known: Json = orjson.loads(file.read())
        if known["v"] == VERSION and all(len(pair) == 2 for pair in known["holds"]):
            return known
    return {}


def _remember(path: str, known: Json) -> None:
    fresh = f"{_record(path)}.{os.urandom(4).hex()}"
    with suppress(OSError, TypeError):  # the file is then run again next time
        make_private_dir(state_dir() / "plugin-index")
        with open(os.open(fresh, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(orjson.dumps(known))
        os.replace(fresh, _record(path))
