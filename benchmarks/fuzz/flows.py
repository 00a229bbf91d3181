"""A flow's file, and its conditions."""

import json
from collections.abc import Iterator

from benchmarks.fuzz.logs import stored_and_read
from benchmarks.scratch import ROOT
from rx.app.staging.reading import read_flow
from rx.core.errors import UsageError
from rx.core.events import Other
from rx.flows.artifacts import artifact_in
from rx.flows.expressions import Expression, Template
from rx.flows.mermaid import mermaid_of

_ARTIFACT = {"ok": True, "reason": "Fine.", "tasks": ["a", "b"], "n": 2**63, "x": 1e308, "e": {}}
_VALUES = {"goal": "Tidy up.", "plan": _ARTIFACT, "n": 0, "items": [1, None, [_ARTIFACT]]}
_CONDITIONS = [
    "len(plan.tasks) > 0 and not plan.ok",
    "'tidy' in lower(goal) or items[2][0]['n'] / n != null",
    "-plan.x * 2 + 1 <= plan.n - 0.5 < 3",
    "[plan.e, true, 'a'] not in items",
]
_EVERY_KEY = """
[stages.ask]
kind = "question"
text = "Which, for {{ goal }}?"
next = "sort"
[stages.sort]
reads = ["goal", "ask?"]
max_visits = 2
max_time = "2m"
max_cost = 1.5
default = { ok = true }
validate = [{ rule = "sort.ok", reason = "No." }, { command = "true" }]
next = [{ when = "not sort.ok", to = "sort" }, { to = "done" }]
on_failure = "run"
[stages.sort.schema]
type = "object"
required = ["ok"]
properties.ok = { enum = [true, "yes"] }
properties.reason = { type = "string", pattern = "^F" }
properties.x = { "$ref" = "#/$defs/half" }
"$defs".half = { multipleOf = 0.5 }
[stages.run]
kind = "command"
command = "true"
"""


def condition_seeds() -> Iterator[bytes]:
    return (text.encode() for text in _CONDITIONS)


def check_condition(data: bytes) -> None:
    text = data.decode(errors="replace")
    try:
        condition, template = Expression(text), Template(f"So {{{{ {text} }}}}.")
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        return
    condition.value(_VALUES)
    asked = Other("asked", {"when": condition.text, "text": template.filled(_VALUES)})
    assert stored_and_read(asked) == asked, "the log changes the text"


def file_seeds() -> Iterator[bytes]:
    yield _EVERY_KEY.encode()
    yield from (path.read_bytes() for path in sorted(ROOT.glob("rx/flows/built_in/*.toml")))


def check_file(data: bytes) -> None:
    text = data.decode(errors="replace")
    try:
        flow = read_flow("fuzzed", text, "fuzzed.toml")
    except UsageError as error:
        if not all(line.startswith("fuzzed.toml") for line in str(error).split("\n")):
            raise
        return
    assert mermaid_of(read_flow("fuzzed", text, "", was_read=True)) == mermaid_of(flow)
    for stage in flow.stages.values():
        for said in (json.dumps(_ARTIFACT), "yes") if stage.schema else ():
            artifact_in(said, stage.schema)
        keys = ("schema", "default", "max_steps", "max_total_tokens", "max_cost", "max_time")
        settings = Other("settings", {key: getattr(stage, key) for key in keys})
        assert stored_and_read(settings) == settings, "the log changes a stage's settings"
