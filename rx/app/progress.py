"""How far a goal's flow has come, as its log tells it."""

from collections import defaultdict

from rx.app.lineage import FLOW_STARTED, TOLD
from rx.app.tally import Tally
from rx.app.timeline import WORKER_ATTACHED, Timeline
from rx.core.events import MAIN, Event, Json, MessageAdded
from rx.core.state import CHECK


class BranchRecord:
    def __init__(self) -> None:
        self.place: Json = {}
        self.timeline, self.tally = Timeline(), Tally()


class FlowProgress:
    """A round is one walk of the flow. A further attempt is one, and so is a later message."""

    def __init__(self, started: Json) -> None:
        self.said: list[MessageAdded] = []  # to the goal, after its text
        self.branches: dict[str, BranchRecord] = defaultdict(BranchRecord)
        self.branch_of: dict[str, str] = {}  # by run
        # The branches, or `main`, that have run the check since the user last had a turn.
        self.checked: set[str] = set()
        self._begin(started)

    def _begin(self, started: Json) -> None:
        self.started = started
        self.entries: dict[str, list[Event]] = {}
        self.heard: dict[str, int] = {FLOW_STARTED: len(self.said)}
        self.settled: set[str] = set()  # the runs whose stop the flow has taken

    def add(self, event: Event) -> None:
        kind, run = event.type, event.run
        if kind == "tool.requested" and event.data["name"] == CHECK:
            self.checked.add(self.branch_of.get(run, MAIN))
        elif kind == "approval.answered" or (kind, run) == ("goal.resumed", MAIN):
            self.checked.clear()
        if kind == FLOW_STARTED:
            self._begin(event.data)
        elif kind == TOLD:
            self.heard[run] = event.data["messages"]
        elif kind.startswith("stage."):
            self.entries.setdefault(run, []).append(event)
            self.settled.update([run] * (kind == "stage.proposed"))
            if kind == "stage.ranked" and event.data["winner"]:
                self._forget_losers(run, event.data["order"][1:])
        elif kind == "goal.resumed":
            self.settled.discard(run)
        elif run == MAIN:
            if isinstance(message := event.payload, MessageAdded) and message.source != "check":
                self.said.append(message)
        elif kind == WORKER_ATTACHED:
            self.branches[run].place = event.data
        elif kind.startswith("workspace."):
            self.branches[run].timeline.add(event._replace(run=MAIN))
        elif kind == "run.configured" and (branch := event.data["options"].get("branch")):
            self.branch_of[run] = branch
        elif branch := self.branch_of.get(run):
            self.branches[branch].tally.add(event)

    def _forget_losers(self, run: str, numbers: list[int]) -> None:
        """A message that only they have read has had no effect."""
        losers = {f"{run}.{number}.branch" for number in numbers}
        self.heard = {r: n for r, n in self.heard.items() if self.branch_of.get(r) not in losers}

    @property
    def has_unheard_words(self) -> bool:
        return any(m.source == "user" for m in self.said[max(self.heard.values()) :])

    @property
    def open_parallel_stage(self) -> str | None:
        for first, last in ((entries[:2][-1], entries[-1]) for entries in self.entries.values()):
            if first.data.get("kind") == "parallel" and last.type not in _CLOSING:
                return str(first.data["stage"])
        return None


_CLOSING = ("stage.finished", "stage.routed")
