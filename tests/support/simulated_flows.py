"""The flows of the simulation: the built-in ones, and two that use everything else."""

from functools import cache
from pathlib import Path

from rx.app.staging.reading import read_flow
from rx.flows import graph

_JUDGED = """
    [stages.author]
    max_visits = 2
    approve = true
    schema = { type = "object", required = ["n"], properties.n = { type = "integer" } }
    validate = [{ stage = "critic" }, { command = "lint" }, { rule = "author.n > 0" }]
    next = [{ when = "author.n > 2", to = "sign" }, { to = "author" }, { to = "ask" }]
    on_failure = "ask"

    [stages.critic]
    role = "verifier"

    [stages.sign]
    kind = "approval"
    text = "Ship {{ author.n }}?"
    on_failure = "author"

    [stages.ask]
    kind = "question"
    text = "What now?"
"""
_BRANCHED = """
    [stages.each]
    kind = "loop"
    over = "[1, 2]"
    body = "all"

    [stages.all]
    kind = "parallel"
    branches = ["build", "write", "sign"]
    on_failure = "mend"

    [stages.build]
    kind = "command"
    reads = ["item"]
    command = "make"
    max_visits = 2
    on_failure = "build"

    [stages.write]
    validate = { command = "lint" }
    retries = 1

    [stages.sign]
    kind = "approval"
    text = "Item {{ item }}?"

    [stages.mend]
    reads = ["goal", "failure"]
"""


@cache
def flows():
    built_in = sorted(Path(graph.__file__).with_name("built_in").glob("*.toml"))
    texts = {path.stem: path.read_text() for path in built_in}
    texts |= {"judged": _JUDGED, "branched": _BRANCHED}
    return [read_flow(name, text, name) for name, text in texts.items()]
