"""What going from one stage of a flow to the next costs, beside a step."""

import itertools
import statistics
import time
from collections.abc import Iterator
from functools import partial

import orjson

from benchmarks.bench.figures import Figure, compared, interleaved, median_ms, require
from benchmarks.bench.trial import Settings, new_scratch, run_to_end, rx_subject
from tests.support.server import ScriptedServer
from tests.support.turns import Json, Reply, call, calls, done

_PLAIN, _ALIKE, _IN_TURN = "one run", "a stage change", "to or from a read-only stage"


def measure(settings: Settings) -> Iterator[Figure]:
    steps, runs = (5, 1) if settings.quick else (101, 9)
    ways = {way: partial(_step_s, settings.rx, way, steps) for way in (_PLAIN, _ALIKE, _IN_TURN)}
    trials = interleaved(runs, ways)
    note = "what a stage of one step, with its `done`, takes more than that step in one long run"
    for way in (_ALIKE, _IN_TURN):
        pairs = zip(trials[way], trials[_PLAIN], strict=True)
        values = {"added": median_ms(a - b for a, b in pairs), "a step": median_ms(trials[_PLAIN])}
        yield compared(way, "ms", values, at_most=1, note=note * (way == _ALIKE))


def _flow(stages: int, in_turn: bool) -> str:
    names = [*(f"s{number}" for number in range(stages)), "done"]
    return "".join(
        f'[stages.{name}]\nnext = "{to}"\n' + "read_only = true\n" * (in_turn and number % 2)
        for number, (name, to) in enumerate(itertools.pairwise(names))
    )


def _step_s(rx: str, way: str, steps: int) -> float:
    """The commands write nothing, so that a read-only stage can run the same ones."""
    numbers, arrivals = itertools.count(), list[float]()

    def respond(request: Json) -> Reply:
        arrivals.append(time.monotonic())
        command = call("exec", command=f"echo $(({(step := next(numbers))} * 7))")
        return command if way == _PLAIN and step < steps - 1 else calls(command, done())

    with new_scratch() as scratch, ScriptedServer(keep_bodies=False) as server:
        server.respond = respond
        (flow := scratch.folder / "stages.toml").write_text(_flow(steps, way == _IN_TURN))
        subject = rx_subject(rx, "--id", "timed", *["--flow", str(flow)] * (way != _PLAIN))
        run_to_end(scratch, subject(scratch, server.url, steps))
        log = (scratch.rx_home / "goals/timed/events.jsonl").read_bytes().splitlines()
    results = (e["data"] for e in map(orjson.loads, log) if e["type"] == "tool.finished")
    printed = [text for result in results if (text := result["output"].strip()).isdigit()]
    require(printed == [str(step * 7) for step in range(steps)], "Not each command ran once.")
    # Two at a time, since one way in and one way out of a read-only stage may differ.
    return statistics.median((b - a) / 2 for a, b in itertools.pairwise(arrivals[::2]))
