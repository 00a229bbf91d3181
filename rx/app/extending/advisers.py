"""The user's advisers. What one says is logged, so a replay needs no plugin."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from itertools import takewhile

from rx.advisers.moments import is_about_to_ask
from rx.app.patience import wait_for
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.interrupt import Interrupted
from rx.core.state import State
from rx.plugins import kinds
from rx.plugins.loading import described
from rx.tools.result import clipped

_TIMEOUT_S = 30
_NOTE_CHARACTERS = 8000


class UsersAdviser:
    """Asked once after each step that another follows, and no more once it has failed."""

    def __init__(self, plugin: kinds.Adviser, goal: str, workspace: str, wiring: Wiring) -> None:
        self._plugin, self._goal, self._workspace, self._wiring = plugin, goal, workspace, wiring
        self._source = f"x.{plugin.name}"  # which no source of rx's own can be
        self._asked_at: object = None
        self._has_failed = False

    def advise(self, state: State) -> Sequence[ev.Payload]:
        moment = state.run, state.steps, state.calls_made
        if self._has_failed or moment == self._asked_at or not state.steps:
            return ()
        if not (is_about_to_ask(state) and (step := self._step(state))):
            return ()
        self._asked_at, mask = moment, self._wiring.masker.mask
        try:
            said = wait_for(
                partial(self._plugin.function, step), self._wiring.interrupt, _TIMEOUT_S
            )
            if not (said is None or isinstance(said, str | kinds.Stop)):
                raise TypeError(f"it returned {said!r:.60}, not None, a text or rx.Stop")
        except Interrupted as interrupted:
            return [interrupted.stop]
        except (Exception, SystemExit) as error:
            self._has_failed, name = True, self._plugin.name
            self._wiring.say(f"The adviser {name} failed: {described(error)}. It is skipped.")
            return ()
        if isinstance(said, kinds.Stop):
            reason = clipped(str(said.reason), _NOTE_CHARACTERS, mask)
            return [ev.StopRequested("failed", reason, self._source)]
        return (
            [ev.MessageAdded(clipped(said, _NOTE_CHARACTERS, mask), self._source)] if said else ()
        )

    def _step(self, state: State) -> kinds.Step | None:
        since = list(takewhile(lambda m: m.role != "assistant", state.history.newest_first()))
        reply = next((m for m in state.history.newest_first() if m.role == "assistant"), None)
        if reply is None or any(message.source == self._source for message in since):
            return None  # it has spoken already, before a resume
        results = [
            kinds.CallResult(m.calls[0].name, deepcopy(m.calls[0].args), m.status, m.text)
            for m in reversed(since)
            if m.status
        ]
        return kinds.Step(self._goal, self._workspace, state.steps, reply.text, results)
