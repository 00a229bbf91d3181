"""The models that a client may name. Reading the config takes milliseconds, so they are kept."""

import os
import threading
from collections.abc import Callable
from contextvars import Context, copy_context

from rx.app.config.files import WORKSPACE_FILE
from rx.app.config.layers import AUTO
from rx.app.config.trust import trust_record
from rx.app.relaying.faults import Fault
from rx.app.routing.chain import Chain
from rx.app.routing.planning import plan
from rx.app.serving.rights import Rights
from rx.core.errors import RxError
from rx.core.events import RunConfigured
from rx.host.paths import config_file
from rx.models.providers import split_model

_NO_GOAL = RunConfigured("", [], {}, 0)


class Menu:
    """`auto` is always on it: with no `models` in the config, it is the usual model."""

    def __init__(self, rights: Rights, say: Callable[[str], None]) -> None:
        self._rights, self._say = rights, say
        self._configured = rights.models()
        self.names = self._configured or [AUTO]
        self.context: Context = copy_context()  # it has the config's providers
        self._chains: dict[str, Chain] = {}

    def chain_for(self, wanted: str) -> Chain:
        if not (chain := self._chains.get(name := self._full_name(wanted))):
            try:
                chain = self.context.copy().run(self._plan, name)
            except RxError as error:
                raise Fault(503, "model_unavailable", str(error)) from error
            self._chains[name] = chain
        return chain

    def _plan(self, name: str) -> Chain:
        options, config = self._rights.with_model(name if name in self._configured else None)
        return plan(_NO_GOAL, options, config, self._say)

    def _full_name(self, wanted: str) -> str:
        if wanted == AUTO or wanted in self.names:
            return wanted
        for name in self.names:
            if self.context.copy().run(split_model, name)[1] == wanted:
                return name
        raise Fault(
            404,
            "model_not_found",
            f"This server has no model {wanted!r:.100}. Choose one of {', '.join(self.names)}, "
            "or rx/agent for a goal. The user adds one to `models` in the config.",
            "model",
        )


class MenuKeeper:
    def __init__(self, rights: Rights, say: Callable[[str], None]) -> None:
        self._rights, self._say, self._lock = rights, say, threading.Lock()
        workspace_file = rights.workspace / WORKSPACE_FILE
        self._files = config_file(), workspace_file, trust_record(workspace_file)
        self._kept: tuple[object, Menu] | None = None

    def current(self) -> Menu:
        stamps = [_stamp(path) for path in self._files]
        with self._lock:
            if not self._kept or self._kept[0] != stamps:
                self._kept = stamps, Menu(self._rights, self._say)
            return self._kept[1]

    def forget(self) -> None:
        """A server that rx had only come across may have gone, and another come."""
        with self._lock:
            self._kept = None


def _stamp(path: os.PathLike[str]) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
