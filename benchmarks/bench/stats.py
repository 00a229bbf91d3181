"""`rx stats` over a large store, and what a goal pays for that store."""

import json
import random
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial

from benchmarks.bench.figures import Figure, compared, interleaved, median_ms, require
from benchmarks.bench.trial import Settings, converse, new_scratch, run_to_end, rx_subject, wall_s
from benchmarks.scratch import Scratch
from rx.core.events import Event
from rx.stores.sqlite import SqliteStore
from tests.support.server import ScriptedServer, call, done

_MODELS = ("ollama", "qwen3"), ("local", "smol"), ("openai", "gpt-4o-mini"), ("vllm", "coder")
_TEXTS = "fix the bug", "write the docs", "implement the parser", "move the folders", "plan it"
_CALLS = call("exec", command="ls"), call("list_dir"), call("write_file", path="a", content="b")
_VIEWS = "--by model", "--by tool", "--by workspace", "--by day", "--since 7d", "--routing"
_STEPS = 18  # which make a hundred events
_TARGET_MS = 1000


def measure(settings: Settings) -> Iterator[Figure]:
    goals, runs = (20, 1) if settings.quick else (10_000, 5)
    with new_scratch() as crowded:
        events = _fill_store(settings.rx, crowded, goals)
        stats = [settings.rx, "stats"]
        cold = {"rx": wall_s(crowded, [*stats, "--json"]) * 1000}
        rows = [line for line in crowded.output.read_text().splitlines() if line.startswith("{")]
        counted = sum(json.loads(row)["goals"] for row in rows)
        require(counted == goals, f"rx stats counted {counted} of {goals} goals.")
        note = f"{goals:,} goals and {events:,} events: copies of a real goal, with other figures"
        yield Figure("rx stats, with no cache", "ms", cold, note=note)
        views = _VIEWS[:1] if settings.quick else _VIEWS
        trials = {view: partial(wall_s, crowded, [*stats, *view.split()]) for view in views}
        warm = {view: median_ms(times) for view, times in interleaved(runs, trials).items()}
        yield Figure("rx stats", "ms", warm, f"under {_TARGET_MS}", max(warm.values()) < _TARGET_MS)
        size = (crowded.rx_home / "insight.db").stat().st_size
        yield Figure("its cache", "MB", {"insight.db": size / 1e6})
        yield from _launching(settings, crowded, runs)


def _launching(settings: Settings, crowded: Scratch, runs: int) -> Iterator[Figure]:
    def launch_s(scratch: Scratch, *options: str) -> float:
        return converse(scratch, rx_subject(settings.rx, *options), 0).launch_s

    with new_scratch() as sparse:
        launch_s(sparse)  # creates its store
        (crowded.rx_home / "config.toml").write_text('models = ["one", "other"]\n')
        trials = {
            "that store": partial(launch_s, crowded),
            "a new one": partial(launch_s, sparse),
            "learned": partial(launch_s, crowded, "-m", "auto"),
            "rules": partial(launch_s, crowded, "-m", "auto", "--router", "rules"),
        }
        if settings.quick:
            del trials["rules"]
        times = [(name, median_ms(each)) for name, each in interleaved(runs, trials).items()]
    yield compared("launch to first request", "ms", dict(times[:2]), at_most=1.1)
    yield Figure("the same with -m auto", "ms", dict(times[2:]))


def _fill_store(rx: str, scratch: Scratch, goals: int) -> int:
    """Returns the number of events."""
    with ScriptedServer() as server:
        steps = (
            call("exec", command=f"echo {n}") if n % 2 else _CALLS[n % 3] for n in range(_STEPS)
        )
        server.script(*steps, done())
        options = ["--id", "first", "--check", "true", "--base-url", server.url]
        run_to_end(scratch, [rx, "a goal", *options])
    with closing(SqliteStore(scratch.rx_home / "rx.db")) as store:
        store._db.execute("PRAGMA synchronous = OFF")  # or filling it takes a sync a goal
        log, rng = list(store.read("first")), random.Random(0)
        for number in range(1, goals):
            store.append(_variant(log, number, rng))
    return goals * len(log)


def _variant(log: list[Event], number: int, rng: random.Random) -> list[Event]:
    (provider, name), passes, copy = rng.choice(_MODELS), rng.random() < 0.7, []
    at = datetime.fromisoformat(log[0].at) - timedelta(minutes=10 * number)
    for event in log:
        data = event.data
        if event.type == "goal.started":
            data = data | {"text": rng.choice(_TEXTS)}
        elif event.type == "run.configured":
            options = data["options"] | {"workspace": f"/projects/{number % 20}"}
            data = data | {"model": {"provider": provider, "name": name}, "options": options}
        elif event.type == "model.replied":
            usage = {"input_tokens": rng.randrange(500, 30000), "output_tokens": rng.randrange(900)}
            times = {"duration_ms": rng.randrange(300, 20000), "first_token_ms": rng.randrange(300)}
            data = data | times | {"provider": provider, "model": name, "usage": usage}
            at += timedelta(milliseconds=data["duration_ms"])
        elif event.type == "run.stopped" and not passes:
            data = data | {"reason": "failed", "verified": False}
        stamp = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        copy.append(event._replace(goal=f"g{number}", at=stamp, data=data))
    return copy
