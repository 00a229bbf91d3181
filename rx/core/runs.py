"""A goal's runs, as a fold of its whole log.

- One run at a time is the working one: `main`, and then each further attempt. It reads the inbox,
  and its replies are the goal's steps.
- An aside, such as a summariser, is logged and paid for like any run, but takes no step.
- Once `main` has handed over to an attempt, it only passes that attempt's outcome on.
"""

from rx.core import events as ev
from rx.core.state import State, fold

ASIDE = "aside-"  # how the name of such a run starts
ATTEMPT_STARTED = "attempt.started"


def is_aside(run: str) -> bool:
    return run.startswith(ASIDE)


def is_step(event: ev.Event) -> bool:
    return event.type == ev.ModelReplied.type and not is_aside(event.run)


class Runs:
    def __init__(self) -> None:
        self._states = {ev.MAIN: State()}
        self._working = ev.MAIN

    @property
    def main(self) -> State:
        return self._states[ev.MAIN]

    @property
    def working(self) -> State:
        return self._states[self._working]

    def state_of(self, run: str) -> State:
        return self._states.get(run) or State(run)

    def add(self, run: str, event: ev.Payload) -> None:
        self._states[run] = state = fold(self.state_of(run), event)
        if event.type == ATTEMPT_STARTED:
            # The step limit is the goal's, so the count goes on.
            self._states[run] = state._replace(steps=self.working.steps)
            if self._working not in (ev.MAIN, run):
                del self._states[self._working]
            self._working = run
        elif is_aside(run) and state.stopped:
            del self._states[run]  # or memory would grow with every summary
        elif run == self._working != ev.MAIN and isinstance(event, ev.RunStopped):
            self._states[ev.MAIN] = self.main._replace(ending=event)
