"""The model and the tools as a run meets them: validated, masked and kept configured."""

from dataclasses import replace
from typing import NamedTuple

from rx.app.clearances import Clearances
from rx.app.record import near_workspace
from rx.core import events as ev
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.ports import Model, OnDelta
from rx.core.prompt import Request
from rx.core.runs import is_aside
from rx.guards.policy.agents import AGENT
from rx.host.masking import Masker
from rx.tools.registry import validate
from rx.workers.transport import Transport

# Options that differ between runs, and no worker reads.
_RUNNERS_OWN = ("stage", "share", "kind", AGENT)


class GuardedModel(NamedTuple):
    """Holds each call to its tool's schema, so that the verdict is logged with the reply."""

    model: Model
    masker: Masker

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        reply = self.model.reply(request, on_delta)
        if isinstance(reply, ev.ModelFailed):
            return replace(reply, error=self.masker.mask(reply.error))
        if reply.cut_off:
            return reply
        return replace(reply, calls=[validate(call, request.tools) for call in reply.calls])


class GuardedTools:
    """Keeps the worker's options up to date, and lifts the sandbox where the log says so."""

    def __init__(self, transport: Transport, clearances: Clearances, masker: Masker) -> None:
        self.transport, self.clearances, self.masker = transport, clearances, masker
        self.options: ev.Json = {}

    def configure(self, **options: object) -> None:
        self.options = self.options | options
        self.transport.configure(self.options)

    def follow(self, event: ev.Event) -> None:
        """A model that takes over has another window, and another key to hide."""
        if event.type == ev.RunConfigured.type and not is_aside(event.run):
            self.adopt(event.data["options"])

    def adopt(self, options: ev.Json) -> None:
        """Those of the run that makes the next calls."""
        theirs = {name: value for name, value in options.items() if name not in _RUNNERS_OWN}
        if any(self.options.get(name) != value for name, value in theirs.items()):
            self.configure(**theirs)

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        if call.id in self.clearances.unconfined:
            self.transport.configure(self.options | {"unconfined_call": call.id})
        result = self.transport.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)
        if near_workspace(self.options):
            return result
        # A far worker masks its own machine's secrets, and does not know this one's.
        details = {
            name: self.masker.mask(value) if isinstance(value, str) else value
            for name, value in result.details.items()
        }
        return replace(result, output=self.masker.mask(result.output), details=details)
