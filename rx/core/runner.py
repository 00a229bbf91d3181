"""The loop: append what the kernel records, carry out what it needs, append the outcome.

- Write, then act: everything recorded is durable before any effect starts.
- The runner holds nothing that the log lacks once it waits, so it may die at any moment.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rx.core import events as ev
from rx.core.errors import UsageError
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.journal import Journal
from rx.core.kernel import AskModel, Halt, Need, Record, Review, RunTool, decide
from rx.core.ports import Adviser, Gate, InboxNotEmpty, Model, OnDelta, ToolTransport
from rx.core.prompt import Requests
from rx.core.runs import is_aside
from rx.core.state import State, fold

# Gates and advisers only look, so these can wait for the commit before the next effect: a step
# then takes two syncs, not four. A crash loses no more than one a moment earlier would.
_PROPOSAL, _RESULT = (ev.ModelReplied, ev.ToolRequested), (ev.ToolFinished,)


class Ports(NamedTuple):
    model: Model
    tools: ToolTransport
    interrupt: Interrupt
    gate: Gate | None = None
    advisers: Sequence[Adviser] = ()
    on_delta: OnDelta = lambda kind, text: None
    # Logs the stop, and drops the taken letters, for a driver that has more runs than this one.
    close: Callable[[ev.RunStopped, Sequence[int]], None] | None = None


class Runner:
    def __init__(self, journal: Journal, state: State, ports: Ports) -> None:
        self.state = state
        self._journal, self._ports = journal, ports
        self._requests = Requests()
        self._unwritten: list[ev.Payload] = []
        self._taken: list[int] = []
        if not is_aside(state.run):
            journal.flush = self._commit

    def run(self, opening: Sequence[ev.Payload], taken: Sequence[int] = ()) -> ev.RunStopped:
        """Append `opening`, which starts or resumes the run, and go on until it stops."""
        self._taken = list(taken)
        self._add(*opening)
        consulted = False
        while True:
            match decide(self.state):
                case Halt(outcome):
                    self._commit()
                    return outcome
                case Record(ev.ModelRequested() | ev.RunStopped()) if not consulted:
                    self._consult()
                    consulted = True
                case Record(ev.RunStopped() as outcome):
                    consulted = self._close(outcome)
                case Record(ev.ToolRequested()) if self._notice_interrupt():
                    pass
                case Record(event):
                    self._add(event)
                    # A denied call ends its step with no effect.
                    consulted = consulted and not isinstance(event, ev.ToolFinished)
                case Need(effect):
                    self._commit(unless_only=_PROPOSAL if isinstance(effect, Review) else ())
                    self._add(self._perform(effect))
                    consulted = False

    def _add(self, *events: ev.Payload) -> None:
        for event in events:
            self.state = fold(self.state, event)
            self._unwritten.append(event)

    def _commit(self, unless_only: tuple[type, ...] = ()) -> None:
        if not all(isinstance(event, unless_only) for event in self._unwritten):
            self._journal.append(self.state.run, self._unwritten, taken=self._taken)
            self._unwritten, self._taken = [], []

    def _perform(self, effect: AskModel | Review | RunTool) -> ev.Payload:
        model, tools, interrupt, gate, _, on_delta, _ = self._ports
        try:
            if isinstance(effect, RunTool):
                call, resumed = effect
                return tools.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)
            with interrupt.breakable():
                if isinstance(effect, AskModel):
                    return model.reply(self._requests.of(self.state), on_delta)
                if gate is None:
                    raise UsageError("This run's calls need a gate, and it has none.")
                return gate.review(effect.call, self.state)
        except Interrupted as interrupted:
            return interrupted.stop

    def _consult(self) -> None:
        """Between steps, and before a stop, let the world have its say."""
        self._commit(unless_only=_RESULT)
        self._notice_interrupt()
        if not is_aside(self.state.run):
            for letter in self._journal.inbox():
                # A stop that already broke into an effect has been logged.
                if not (isinstance(letter.payload, ev.StopRequested) and self.state.ending):
                    self._add(letter.payload)
                self._taken.append(letter.id)
        for adviser in self._ports.advisers:
            self._add(*adviser.advise(self.state))

    def _notice_interrupt(self) -> bool:
        stop = self._ports.interrupt.stop
        if stop is None or self.state.ending:
            return False
        self._add(stop)
        return True

    def _close(self, outcome: ev.RunStopped) -> bool:
        self._commit()
        run = self.state.run
        try:
            if self._ports.close:
                self._ports.close(outcome, self._taken)
            else:
                self._journal.append(run, [outcome], taken=self._taken, closing=run == ev.MAIN)
        except InboxNotEmpty:
            return False
        self.state, self._taken = fold(self.state, outcome), []
        return True
