"""Carries out the `llm` tool, as an aside: its tokens are logged, and count towards the budgets."""

from contextlib import ExitStack

from rx.app.asides import run_aside
from rx.app.config.models import beside
from rx.app.guarded import GuardedModel
from rx.app.insight.metering import Metered
from rx.app.patience import AbandonableModel
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.history import Call
from rx.core.interrupt import Interrupted
from rx.core.ports import Model
from rx.core.runs import ASIDE
from rx.models.connect import open_model
from rx.workers.spool import unknown

_INSTRUCTIONS = "Another agent asks for your help. Answer directly, and say what you are unsure of."
_MOST_TOKENS = 8192


def consult(
    call: Call, settings: ev.Json, own: Model, own_spec: ev.Json, wiring: Wiring
) -> ev.ToolFinished:
    """Only a model that the user has listed is asked; with none listed, the goal's own."""
    listed = settings.get("models", ())
    name = call.args.get("model") or next(iter(listed), "")
    if listed and name not in listed:
        return ev.ToolFinished(call.id, "error", f"`model` is one of: {', '.join(listed)}.")
    with ExitStack() as stack:
        try:
            model, spec = _open(name, own_spec, stack, wiring) if listed else (own, own_spec)
        except RxError as error:
            return ev.ToolFinished(call.id, "error", str(error))
        except Interrupted:
            return ev.ToolFinished(call.id, "cancelled", "Cancelled.")
        question = spec, _INSTRUCTIONS, call.args["prompt"], _MOST_TOKENS
        outcome, _ = run_aside(_run_of(call), *question, model, wiring)
    return _result(call, outcome)


def _open(name: str, own: ev.Json, stack: ExitStack, wiring: Wiring) -> tuple[Model, ev.Json]:
    choice = beside(name, own, wiring.config)
    with wiring.interrupt.breakable():
        connection = stack.enter_context(open_model(choice, say=wiring.say))
    model = GuardedModel(Metered(connection.model), wiring.masker)
    return AbandonableModel(model, wiring.interrupt), connection.spec


def recall(call: Call, wiring: Wiring) -> ev.ToolFinished | None:
    """What an earlier process made of the call. None if it never asked."""
    events = [event.payload for event in wiring.read_log() if event.run == _run_of(call)]
    if events and isinstance(events[-1], ev.RunStopped):
        return _result(call, events[-1])
    return unknown(call, "rx ended before the model had answered") if events else None


def _run_of(call: Call) -> str:
    return f"{ASIDE}llm-{call.id}"


def _result(call: Call, outcome: ev.RunStopped) -> ev.ToolFinished:
    if outcome.reason == "done":
        return ev.ToolFinished(call.id, "ok", outcome.summary)
    if outcome.reason == "model_error":
        return ev.ToolFinished(call.id, "error", outcome.summary)
    if outcome.source == "kernel":
        return ev.ToolFinished(call.id, "error", "The model's answer was empty, or was cut off.")
    return ev.ToolFinished(call.id, "cancelled", "Cancelled.")
