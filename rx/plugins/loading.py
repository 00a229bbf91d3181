"""Runs a plugin's code, and turns any fault in it into a `BrokenPlugin`."""

import hashlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType

from rx.core.events import Json
from rx.host.registry import BrokenPlugin
from rx.plugins.kinds import CLASSES, Plugin

_lock = threading.RLock()


def load(kind: str, name: str, origin: Json) -> Plugin:
    """`origin` is a file's `path` and `text`, or a package's name and an entry point's `target`."""
    if "path" in origin:
        held = plugins_in(origin["path"], origin["text"])
        if found := next((p for p in held if (p.kind, p.name) == (kind, name)), None):
            return found
        raise BrokenPlugin(f"The plugin {origin['path']} no longer holds {name}.")
    from pkgutil import resolve_name

    with _blaming(f"{name} of {origin['package']}", ""):
        target = resolve_name(origin["target"])
        if not (isinstance(target, CLASSES) and target.kind == kind):
            maker = "rx.Provider" if kind == "providers" else f"@rx.{kind[:-1]}"
            raise TypeError(f"{origin['target']} was not made with {maker}")
        return replace(target, name=name)


def plugins_in(path: str, text: str) -> list[Plugin]:
    """Those that a file leaves among its names. It runs once a process, unless it changes."""
    name = f"rx_plugin_{hashlib.sha256(repr((path, text)).encode()).hexdigest()[:16]}"
    with _lock:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = path
            try:
                with _blaming(path, path):
                    exec(compile(text, path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
    held = [each for each in vars(sys.modules[name]).values() if isinstance(each, CLASSES)]
    return list({id(each): each for each in held}.values())


@contextmanager
def _blaming(plugin: str, path: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        line, frame = "", error.__traceback__
        while frame:
            if frame.tb_frame.f_code.co_filename == path:
                line = f" at line {frame.tb_lineno}"
            frame = frame.tb_next
        raise BrokenPlugin(f"The plugin {plugin} is broken{line}: {described(error)}.") from error


def described(error: BaseException) -> str:
    """On one line, for a person."""
    text = " ".join(str(error)[:300].split()).rstrip(".")
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
