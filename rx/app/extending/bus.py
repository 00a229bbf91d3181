"""Takes stored events to plugins and hooks. Each has a thread, so none holds up the goal."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from fnmatch import fnmatchcase

from rx.app.config.hooks import Hook
from rx.app.hooks import run_hook
from rx.core.events import Event
from rx.core.interrupt import Interrupt
from rx.plugins.loading import described
from rx.stores.jsonl import to_line

_PATIENCE_S, _PATIENCE_WHEN_STOPPED_S, _POLL_S = 30, 0.5, 0.05


class HookFailed(Exception): ...


class Listener:
    """Gets the events of its types in order, and is named at its first fault."""

    def __init__(
        self,
        label: str,
        types: Sequence[str],
        take: Callable[[Event], object],
        say: Callable[[str], None],
        patience_s: float = _PATIENCE_S,
    ) -> None:
        self._label, self._types, self._take, self._say = label, types, take, say
        self._patience_s, self._took_at = patience_s, 0.0
        self._queue: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="rx-listener", daemon=True)
        self._thread.start()

    def offer(self, event: Event) -> None:
        if any(fnmatchcase(event.type, pattern) for pattern in self._types):
            self._queue.put(event)

    def _serve(self) -> None:
        has_failed = False
        while event := self._queue.get():
            self._took_at = time.monotonic()
            try:
                self._take(deepcopy(event))  # the kernel's state shares the event's data
            except BaseException as error:
                if not has_failed:
                    fault = error if isinstance(error, HookFailed) else f"raised {described(error)}"
                    self._say(f"On {event.type}, {self._label} {fault}. The goal is not affected.")
                has_failed = True

    def finish(self, interrupt: Interrupt) -> None:
        """Waits for as long as it gets on, unless the user wants rx gone."""
        self._queue.put(None)
        began = time.monotonic()
        while self._thread.is_alive():
            is_urgent = interrupt.stop and interrupt.stop.reason == "interrupted"
            deadline = max(began, self._took_at) + self._patience_s
            if time.monotonic() > (began + _PATIENCE_WHEN_STOPPED_S if is_urgent else deadline):
                self._say(f"rx no longer waits for {self._label}, which may miss the last events.")
                return
            self._thread.join(_POLL_S)


def hook_listener(hook: Hook, workspace: str, say: Callable[[str], None]) -> Listener:
    def take(event: Event) -> None:
        facts = {"RX_GOAL": event.goal, "RX_WORKSPACE": workspace, "RX_EVENT": event.type}
        _, output, fault = run_hook(hook.run, facts, to_line(event), hook.timeout)
        if fault:
            said = output.rpartition("\n")[2]
            raise HookFailed(f"{fault} ({said})" if said else fault)

    return Listener(f"the hook `{hook.run:.80}`", hook.on, take, say, hook.timeout + 1)
