"""Wires the help for models in envelope mode. A goal that has none never loads it."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from rx.advisers.coaching import is_briefed, is_coached
from rx.app.record import near_workspace
from rx.core import events as ev
from rx.core.history import Call
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.ports import Gate, ToolTransport
from rx.core.state import State

if TYPE_CHECKING:
    from rx.advisers.coaching.briefing import Briefing


class Coach:
    """An adviser, and a gate that stands before `policy`."""

    def __init__(self, policy: Gate, tools: ToolTransport, interrupt: Interrupt) -> None:
        self._policy, self._tools, self._interrupt = policy, tools, interrupt

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        return (self._gate if is_coached(state) else self._policy).review(call, state)

    def advise(self, state: State) -> Sequence[ev.Payload]:
        return self._briefing.advise(state) if is_briefed(state) else ()

    @cached_property
    def _gate(self) -> Gate:
        from rx.advisers.coaching.gate import CoachingGate

        return CoachingGate(self._policy)

    @cached_property
    def _briefing(self) -> "Briefing":
        from rx.advisers.coaching.briefing import Briefing

        return Briefing(self._look, _ignores)

    def _look(self, state: State, tool: str, args: ev.Json) -> str | None:
        """It passes the policy, the sandbox and the masking, as the model's own call would."""
        call, interrupt = Call(f"look-{os.urandom(8).hex()}", tool, args), self._interrupt
        review = self._policy.review(call, state)
        if review.verdict != "allow" or review.tier != "read":
            return None
        result = self._tools.run(call, resumed=False, on_delta=lambda *_: None, interrupt=interrupt)
        if interrupt.stop:
            raise Interrupted(interrupt.stop)
        return result.output if result.status == "ok" and not result.blocks else None


def _ignores(state: State) -> Callable[[str], bool] | None:
    from rx.host.ignoring import Ignored

    if not (workspace := state.settings and near_workspace(state.settings.options)):
        return None
    folder = os.path.realpath(workspace)
    ignored = Ignored(folder, os.path.expanduser("~"))
    return lambda path: ignored(f"{folder}/{path}", False)
