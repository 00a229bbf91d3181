"""Times `rx stats` over a large store.

    python -m benchmarks.stats [--goals 10000] [--repeat 5]

One real goal of a hundred events is copied, with other models, times, tokens and outcomes.
"""

import argparse
import os
import random
import resource
import subprocess
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.scratch import Scratch
from rx.core.events import Event
from rx.stores.sqlite import SqliteStore
from tests.support.command import RX
from tests.support.server import ScriptedServer, call, done

MODELS = ("ollama", "qwen3"), ("local", "smol"), ("openai", "gpt-4o-mini"), ("vllm", "coder")
TEXTS = "fix the bug", "write the docs", "implement the parser", "move the folders", "plan it"
CALLS = call("exec", command="ls"), call("list_dir"), call("write_file", path="a", content="b")
_STEPS = 18


def one_goal(scratch: Scratch) -> list[Event]:
    with ScriptedServer() as server:
        steps = (
            call("exec", command=f"echo {n}") if n % 2 else CALLS[n % 3] for n in range(_STEPS)
        )
        server.script(*steps, done())
        command = [RX, "a goal", "--id", "first", "--check", "true", "--base-url", server.url]
        if scratch.start(command).wait():
            raise SystemExit(scratch.last_words())
    store = SqliteStore(scratch.rx_home / "rx.db")
    log = list(store.read("first"))
    store.close()
    return log


def variant(log: list[Event], number: int, rng: random.Random) -> list[Event]:
    (provider, name), passes, copy = rng.choice(MODELS), rng.random() < 0.7, []
    at = datetime.fromisoformat(log[0].at) - timedelta(minutes=10 * number)
    for event in log:
        data = event.data
        if event.type == "goal.started":
            data = data | {"text": rng.choice(TEXTS)}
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


def timed(scratch: Scratch, *arguments: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([RX, *arguments], env=scratch.env, cwd=scratch.workspace, check=True, **quiet)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - started, sum(after[:2]) - sum(before[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--goals", type=int, default=10_000)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument(
        "--keep", type=Path, help="Build the store in this new folder, and keep it."
    )
    given, rng = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(given.keep or Path(folder))
        log, store = one_goal(scratch), SqliteStore(scratch.rx_home / "rx.db")
        for number in range(1, given.goals):
            store.append(variant(log, number, rng))
        store.close()
        print(f"{given.goals:,} goals, {given.goals * len(log):,} events")
        print("cold: {:.2f} s, {:.2f} s of CPU".format(*timed(scratch, "stats")))
        groupings = (
            ["--by", by] for by in ("model", "provider", "tool", "flow", "workspace", "day")
        )
        for flags in (*groupings, ["--since", "7d"], ["--routing"]):
            clock, cpu = zip(
                *(timed(scratch, "stats", *flags) for _ in range(given.repeat)), strict=True
            )
            print(f"{' '.join(flags)}: {median(clock):.2f} s, {median(cpu):.2f} s of CPU")
        size = (scratch.rx_home / "insight.db").stat().st_size
        print(f"cache: {size / 1e6:.1f} MB; load: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
