"""The registry of flows: built in, in the user's `flows` folder, and from plugins."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rx.app.config.files import read_bytes
from rx.app.config.layers import Config
from rx.app.staging.reading import read_flow
from rx.core.errors import UsageError
from rx.flows import graph
from rx.flows.graph import Flow
from rx.host.masking import Masker
from rx.host.paths import config_file
from rx.host.registry import BUILT_IN, BrokenPlugin, Entry, Registry
from rx.host.text import decode_text
from rx.plugins.catalogue import Found

_SHIPPED = Path(graph.__file__).with_name("built_in")


def flow_registry(config: Config) -> Registry[Flow]:
    def entries() -> Iterator[Entry[Flow]]:
        for path in sorted(_SHIPPED.glob("*.toml")):
            yield Entry(path.stem, BUILT_IN, partial(_shipped, path))
        for path in sorted(config_file().with_name("flows").glob("[!.]*.toml")):
            yield Entry(path.stem, str(path), partial(_named_file, path))
        yield from config.plugins.entries("flows", _plugged)

    return Registry[Flow]("pipeline").extend(entries, config.plugins.say)


def find_flow(name: str, config: Config) -> Flow:
    if name.lower().endswith(".toml") or os.sep in name:
        return _file(Path(os.path.expanduser(name)))
    if name in (registry := flow_registry(config)):
        return registry.get(name)
    names = ", ".join(entry.name for entry in registry.entries())
    raise UsageError(f"Unknown pipeline: {name}\nChoose one of {names}, or name a .toml file.")


def _shipped(path: Path) -> Flow:
    """The tests check these, which spares each launch the import of a schema library."""
    return read_flow(path.stem, path.read_text("utf-8"), path.stem, was_read=True)


def _file(path: Path) -> Flow:
    if not os.path.lexists(path):
        raise UsageError(f"There is no flow file {path}. `rx flow list` lists the named flows.")
    return _read(path.stem, decode_text(read_bytes(path, "flow")), str(path))


def _read(name: str, content: str, source: str) -> Flow:
    """Masked, since the log keeps the text, and a resume has to walk the same flow."""
    content = Masker.for_environment().mask(content.replace("\r\n", "\n").replace("\r", "\n"))
    return read_flow(name.encode(errors="replace").decode(), content, source)


def _named_file(path: Path) -> Flow:
    try:
        return _file(path)
    except UsageError as error:
        raise BrokenPlugin(str(error)) from error


def _plugged(found: Found) -> Flow:
    content = found.load().text
    try:
        return _read(found.name, content, f"The flow {found.name} of {found.source}")
    except UsageError as error:
        raise BrokenPlugin(str(error)) from error
