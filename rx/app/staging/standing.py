"""Where each stage of a goal's flow stands, for `rx show`."""

from rx.app.progress import FlowProgress
from rx.app.staging.reading import logged_flow
from rx.core.events import Event, Json
from rx.flows import ledger
from rx.flows.expressions import as_text
from rx.flows.graph import Flow


def standing_of(progress: FlowProgress, goal_state: str) -> Json:
    """`goal_state` is also that of each stage that has started, and not finished."""
    flow, visits = logged_flow(progress.started), dict[str, list[Json]]()
    for run, entries in progress.entries.items():
        if started := next((e for e in entries if e.type == ledger.STARTED), None):
            visits.setdefault(started.data["stage"], []).append(_visit(run, entries, goal_state))
    stages = [
        {
            "name": name,
            "kind": flow.stages[name].kind,
            "role": flow.stages[name].role,
            "depth": depth,
            "state": _state_of(visits.get(name, []), name == flow.guard),
            "visits": visits.get(name, []),
        }
        for name, depth in _in_order(flow).items()
    ]
    return {"name": flow.name, "round": progress.started["round"], "stages": stages}


def _visit(run: str, entries: list[Event], goal_state: str) -> Json:
    latest = {entry.type: entry.data for entry in entries}
    finished = latest.get(ledger.FINISHED, {})
    return {
        "run": run,
        "state": finished.get("status", goal_state),
        "artifact": finished.get("artifact"),
        "said": finished.get("reason") or as_text(finished.get("artifact")),
        "rejections": [e.data["reason"] for e in entries if e.data.get("verdict") == "reject"],
        "winner": latest.get(ledger.RANKED, {}).get("winner"),
        "next": latest.get(ledger.ROUTED, {}).get("to"),
    }


def _state_of(visits: list[Json], is_the_guard: bool) -> str:
    if not visits:
        return "on call" if is_the_guard else "not run"
    ended = ("done", "failed", "defaulted")
    return str(next((v for v in visits if v["state"] not in ended), visits[-1])["state"])


def _in_order(flow: Flow) -> dict[str, int]:
    """Each stage's depth, with a loop's, a branch's and a stage's judges under their holder."""
    depths: dict[str, int] = {}

    def add(entry: str, depth: int) -> None:
        reached = {stage.name for stage in flow.reached_from(entry)}
        for name in sorted(flow.stages, key=lambda name: name != entry):
            if name in reached and name not in depths:
                depths[name], stage = depth, flow.stages[name]
                for inner in (*stage.entries, *stage.judges):
                    add(inner, depth + 1)

    add(flow.start, 0)
    return depths | ({flow.guard: 0} if flow.guard else {})
