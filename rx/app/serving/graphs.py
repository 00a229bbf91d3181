"""A goal's flow as nodes and edges, with how far the goal has come."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from rx.app.progress import FlowProgress
from rx.app.serving.reports import Writer
from rx.app.staging.reading import logged_flow
from rx.app.staging.standing import standing_of
from rx.core.events import Json
from rx.flows import ledger
from rx.flows.graph import ENDS, FAILED, Flow, Stage

EdgeKind = Literal["next", "failure", "holds", "judge", "guard"]
_START, _NOT_RUN = "start", "not run"
_LABEL = 300


class FlowNode(BaseModel):
    id: str = Field(description="A stage's name, or `(start)`, `(done)` or `(failed)`.")
    name: str
    kind: str = Field(description="The stage's kind, or `end`.")
    role: str = ""
    state: str = Field(
        description="`not run`, `on call`, `done`, `failed`, `defaulted`, or while the stage is "
        "open, the goal's state."
    )
    visits: int = 0
    rejections: int = 0
    winner: int | None = Field(default=None, description="The branch that won the latest visit.")
    said: str = Field(default="", description="The latest visit's artifact, or why it failed.")


class FlowEdge(BaseModel):
    source: str
    target: str
    kind: EdgeKind
    labels: list[str] = Field(description="One for each condition that leads this way.")
    taken: int = Field(description="How often, in this round.")


class FlowGraph(BaseModel):
    name: str
    description: str
    round: int
    nodes: list[FlowNode]
    edges: list[FlowEdge]


class _Way(NamedTuple):
    target: str
    kind: EdgeKind
    label: str
    taken: int


def graph_of(progress: FlowProgress, goal_state: str, writer: Writer) -> FlowGraph:
    flow = logged_flow(progress.started)
    standing = standing_of(progress, goal_state)["stages"]
    stages = [_node_of(stage, writer) for stage in standing]
    visits, routed = Counter({node.id: node.visits for node in stages}), _routed(progress)
    ways = [(_end(_START), _Way(flow.start, "next", "", min(visits[flow.start], 1)))]
    ways += [(n.id, way) for n in stages for way in _ways(flow, flow.stages[n.id], visits, routed)]
    edges: dict[tuple[str, str, str], FlowEdge] = {}
    for source, (target, kind, label, taken) in ways:
        blank = FlowEdge(source=source, target=target, kind=kind, labels=[], taken=0)
        edge = edges.setdefault((source, target, kind), blank)
        edge.labels += [writer.cut(label, _LABEL)] * bool(label)
        edge.taken += taken
    ends = [
        FlowNode(id=_end(end), name=end, kind="end", state=end if end == goal_state else _NOT_RUN)
        for end in (_START, *ENDS)
        if end == _START or any(edge.target == _end(end) for edge in edges.values())
    ]
    return FlowGraph(
        name=writer.cut(flow.name),
        description=writer.cut(flow.description),
        round=progress.started["round"],
        nodes=[ends[0], *stages, *ends[1:]],
        edges=list(edges.values()),
    )


def _end(name: str) -> str:
    return f"({name})"


def _node_of(stage: Json, writer: Writer) -> FlowNode:
    visits = stage["visits"]
    latest = visits[-1] if visits else {}
    return FlowNode(
        id=stage["name"],
        name=stage["name"],
        kind=stage["kind"],
        role=writer.cut(stage["role"]),
        state=stage["state"],
        visits=len(visits),
        rejections=sum(len(visit["rejections"]) for visit in visits),
        winner=latest.get("winner"),
        said=writer.cut(latest.get("said", "")),
    )


def _routed(progress: FlowProgress) -> Counter[tuple[str, bool, int]]:
    """How often each transition was taken: by its stage, whether that had failed, and its place."""
    counts = Counter[tuple[str, bool, int]]()
    for entries in progress.entries.values():
        end = next((e.data for e in entries if e.type == ledger.FINISHED), None)
        ways = [e.data["way"] for e in entries if e.type == ledger.ROUTED]
        if end and ways:  # those before the last led to a stage at its bound
            counts[end["stage"], end["status"] == FAILED, ways[-1]] += 1
    return counts


def _ways(
    flow: Flow, stage: Stage, visits: Counter[str], routed: Counter[tuple[str, bool, int]]
) -> Iterator[_Way]:
    """Where a loop's body or a branch ends, its holder goes on, so that end has no edge."""
    is_outermost = any(each.name == stage.name for each in flow.reached_from(flow.start))
    for has_failed, transitions in ((False, stage.next), (True, stage.on_failure)):
        for number, (to, when) in enumerate(transitions):
            taken = routed[stage.name, has_failed, number]
            goes_without_saying = has_failed and to == FAILED and not (taken or when)
            if goes_without_saying or (to in ENDS and not is_outermost):
                continue
            condition = when.text if when else "else" * (number > 0)
            label = ", ".join(filter(None, ("fails" * has_failed, condition)))
            target = _end(to) if to in ENDS else to
            yield _Way(target, "failure" if has_failed else "next", label, taken)
    for inner in stage.entries:
        label = f"each {stage.item}" if stage.body else "attempts" if stage.attempts else "branch"
        yield _Way(inner, "holds", label, visits[inner])
    yield from (_Way(judge, "judge", "judged by", visits[judge]) for judge in stage.judges)
    if flow.guard and stage.name != flow.guard and stage.kind in ("model", "agent"):
        yield _Way(flow.guard, "guard", "risky calls", visits[flow.guard])
