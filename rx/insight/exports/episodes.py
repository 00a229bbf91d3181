"""A goal's runs as whole conversations, each with the verdicts on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rx.core import events as ev
from rx.core.history import Message
from rx.core.runs import ATTEMPT_STARTED, Runs, is_aside
from rx.core.state import State
from rx.insight.spans import FORKED, RX, Trace
from rx.insight.verdicts import CHECK, Verdicts, by_the_check

_ATTEMPTS = "attempts"  # the source of the notes on earlier attempts


@dataclass
class Episode:
    goal: str
    run: str
    state: State
    copied: int = 0  # of its replies, those that a fork took from its parent
    verdicts: Verdicts = field(default_factory=dict)

    @property
    def settings(self) -> ev.RunConfigured:
        assert self.state.settings
        return self.state.settings

    def messages(self, *, as_a_first_try: bool = False) -> list[Message]:
        """Up to its last reply: the result of `done` would give the verdict away."""
        messages = list(self.state.history.messages())
        while messages and messages[-1].role != "assistant":
            messages.pop()
        return [m for m in messages if not (as_a_first_try and m.source == _ATTEMPTS)]


def episodes_of(events: Iterable[ev.Event]) -> tuple[Trace, list[Episode]]:
    """Those in which a model took a step of this goal's own."""
    trace, runs, found = Trace(), Runs(), dict[str, Episode]()
    working, this_round = ev.MAIN, set[str]()
    for event in events:
        trace.add(event)
        if is_aside(run := event.run):
            continue
        if event.type == ATTEMPT_STARTED and run != working:
            if (given_up := found.get(working)) and given_up.settings.check:
                given_up.verdicts = {CHECK: 0.0}
            working = run
        elif event.type == "flow.started":
            this_round = set()
        elif event.type == FORKED:
            for episode in found.values():
                episode.copied = _replies(episode.state)
        # With nothing dropped, each step stays in the conversation as it was first taken.
        payload = event.payload
        runs.add(run, ev.ContextCompacted() if type(payload) is ev.ContextCompacted else payload)
        if isinstance(payload, ev.ModelReplied) and _has_a_model(runs.state_of(run)):
            this_round.add(run)
            found.setdefault(run, Episode(event.goal, run, State())).verdicts = {}
        if (own := found.get(run)) and ("." in run or run == working):
            own.state = runs.state_of(run)
            if isinstance(payload, ev.RunStopped):
                score = by_the_check(event.data, own.settings.check)
                own.verdicts = {} if score is None else {CHECK: score}
    for run, episode in found.items():
        if run == working:
            episode.verdicts = trace.verdicts
        elif "." in run and run in this_round and trace.flow and _stands(episode):
            episode.verdicts = trace.verdicts | episode.verdicts
    _judge_branches(trace, found)
    return trace, [each for each in found.values() if _replies(each.state) > each.copied]


def _has_a_model(state: State) -> bool:
    return bool(state.settings and state.settings.model.get("provider") != RX)


def _replies(state: State) -> int:
    return sum(message.role == "assistant" for message in state.history.newest_first())


def _stands(episode: Episode) -> bool:
    """A stage whose work went into the goal's result, and so shares the verdicts on that."""
    stop = episode.state.stopped
    return bool(stop and stop.reason == "done") and not episode.settings.options.get("branch")


def _judge_branches(trace: Trace, found: dict[str, Episode]) -> None:
    """A branch whose stages have no check of their own is checked once they are through."""
    last = {span.run: span.status for span in trace.spans if span.kind == "check"}
    for episode in found.values():
        status = last.get(f"{episode.settings.options.get('branch')}.check")
        if status in ("ok", "error", "timeout") and not episode.verdicts:
            episode.verdicts = {CHECK: float(status == "ok")}
