"""A model call beside the work: a run of its own, logged and paid for, that takes no step."""

from collections.abc import Callable, Sequence

from rx.advisers.context.summariser import Answer, Question
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.ports import DeltaKind, Model, OnDelta
from rx.core.runner import Ports, Runner
from rx.core.state import State
from rx.models.draft import Rambling

_SOURCE = "aside"
_TRIES = 3  # the work can go on without an answer, so an outage is not waited out here
_RAMBLING_CHARACTERS_A_TOKEN = 8


def ask_aside(run: str, question: Question, model: Model, wiring: Wiring) -> Answer:
    outcome, failure = run_aside(run, *question, model, wiring)
    if outcome.reason == "done":
        return Answer(wiring.masker.mask(outcome.summary))
    return Answer("", overflowed=failure is not None and failure.kind == "overflow")


def run_aside(
    run: str,
    spec: ev.Json,
    system: str,
    text: str,
    most_tokens: int,
    model: Model,
    wiring: Wiring,
    tools: Sequence[ev.ToolSpec] = (),
    dress: Callable[[Ports], Ports] = lambda ports: ports,
) -> tuple[ev.RunStopped, ev.ModelFailed | None]:
    # The text may quote a result that the working run has not stored yet.
    wiring.journal.flush()
    aside = _Aside(most_tokens * _RAMBLING_CHARACTERS_A_TOKEN)
    ports = Ports(model, aside, wiring.interrupt, advisers=[aside], on_delta=aside.count)
    runner = Runner(wiring.journal, State(run), dress(ports))
    settings = ev.RunConfigured(system, list(tools), spec, 1, remind=False)
    outcome = runner.run([settings, ev.MessageAdded(wiring.masker.mask(text), _SOURCE)])
    return outcome, runner.state.failure


class _Aside:
    """The ports of a run that has no tools, no screen and little patience."""

    def __init__(self, most_characters: int) -> None:
        self._most, self._written, self._failures = most_characters, 0, 0

    def count(self, kind: DeltaKind, text: str) -> None:
        # A small model that falls into a loop would go on for minutes.
        self._written += len(text) if kind == "text" else 0
        if self._written > self._most:
            self._written = 0
            raise Rambling

    def advise(self, state: State) -> Sequence[ev.Payload]:
        self._written = 0
        if state.failure is None or state.ending:
            return ()
        self._failures += 1
        stop = ev.StopRequested("model_error", state.failure.error, _SOURCE)
        return [stop] if self._failures >= _TRIES else ()

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        return ev.ToolFinished(call.id, "error", "There are no tools here.")
