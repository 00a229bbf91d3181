"""A flow as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from rx.flows.graph import DONE, FAILED, Flow, Stage

_SHAPES = {"command": "[[{}]]", "check": "[[{}]]", "approval": "{{{{{}}}}}", "question": "[/{}/]"}


def mermaid_of(flow: Flow) -> str:
    lines = [f"start((start)) --> {_id(flow.start)}", *_graph(flow, flow.start, "")]
    for name in dict.fromkeys(judge for stage in flow.stages.values() for judge in stage.judges):
        lines.append(_node(flow.stages[name]))
    if flow.guard:
        guarded = (s for s in flow.within(flow.start) if s.kind in ("model", "agent"))
        lines.append(_node(flow.stages[flow.guard]))
        lines += (f"{_id(s.name)} -.->|risky calls| {_id(flow.guard)}" for s in guarded)
    return "\n    ".join(["flowchart TD", *lines])


def _graph(flow: Flow, entry: str, holder: str) -> Iterator[str]:
    for stage in flow.reached_from(entry):
        here = _id(stage.name)
        yield _node(stage)
        failing = [each for each in stage.on_failure if each.to != FAILED]
        for arrow, prefix, transitions in (("-->", "", stage.next), ("-.->", "fails", failing)):
            for number, (to, when) in enumerate(transitions):
                condition = when.text if when else "else" * (number > 0)
                label = ", ".join(filter(None, (prefix, condition)))
                target = _id(to) if to not in (DONE, FAILED) else f"{holder}{to}(({to}))"
                yield f"{here} {arrow}{f'|{_quoted(label)}|' if label else ''} {target}"
        yield from (f"{here} -.->|judged by| {_id(judge)}" for judge in stage.judges)
        for inner in stage.entries:
            title = f"each {stage.item}" if stage.body else "branch"
            title = f"{stage.attempts} attempts" if stage.attempts else title
            yield f"subgraph in_{_id(inner)} [{_quoted(title)}]"
            yield from (f"    {line}" for line in _graph(flow, inner, f"in_{_id(inner)}_"))
            yield "end"
            yield f"{here} ==> {_id(inner)}"


def _node(stage: Stage) -> str:
    kind = stage.role or stage.agent or stage.kind
    notes = [kind] * (kind not in (stage.name, "model"))
    notes += [f"at most {stage.max_visits} times"] * bool(stage.max_visits)
    label = stage.name + (f" ({', '.join(notes)})" if notes else "")
    return _id(stage.name) + _SHAPES.get(stage.kind, "[{}]").format(_quoted(label))


def _id(name: str) -> str:
    """Never one of Mermaid's own words, and without the dashes of its arrows."""
    return "s_" + name.replace("_", "_u").replace("-", "_d")


def _quoted(text: str) -> str:
    return '"' + re.sub(r"[^\w .,()=!+*/-]", lambda found: f"#{ord(found[0])};", text) + '"'
