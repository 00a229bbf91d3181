"""The command behind scripts/simulate."""

import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click

from rx.core.runner import Runner
from tests.support.flow_simulation import simulate_flow
from tests.support.simulation import ActsBeforeItWrites, simulate


def run_batch(schedule, seeds):
    totals = Counter()
    for seed in seeds:
        world = schedule(seed)
        totals.update(schedules=1, crashes=world.crashes, events=len(world.log))
        totals.update(calls=len(world.starts))
    return totals


@click.command()
@click.option("--flows", is_flag=True, help="Walk flows, in place of plain goals.")
@click.option(
    "--schedules", type=int, help="Seeds 0 to N - 1. Default: a million, or 10,000 flows."
)
@click.option("--seed", type=int, help="Run just this schedule, and print its log.")
@click.option("--crash-at", type=int, help="With --seed: crash only at this point.")
@click.option("--jobs", default=os.cpu_count(), show_default=True)
@click.option("--sabotage", is_flag=True, help="Swap write and act, which has to be caught.")
def main(flows, schedules, seed, crash_at, jobs, sabotage):
    """Run the real kernel and runner through seeded schedules, and check every invariant."""
    schedule = partial(simulate, runner=ActsBeforeItWrites if sabotage else Runner)
    if flows:
        schedule = partial(simulate_flow, sabotage="early" if sabotage else None)
    schedules, size = schedules or (10_000 if flows else 1_000_000), 50 if flows else 1000
    if seed is not None:
        for seq, event in enumerate(schedule(seed, crash_at).log, 1):
            print(seq, event)
        return
    describe = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    totals, started = Counter(), time.monotonic()
    with ProcessPoolExecutor(jobs) as pool:
        batches = [range(n, min(n + size, schedules)) for n in range(0, schedules, size)]
        try:
            for batch in pool.map(partial(run_batch, schedule), batches):
                totals += batch
                if sys.stderr.isatty():
                    print(f"{totals['schedules']:,}", end="\r", file=sys.stderr)
        except AssertionError as error:
            pool.shutdown(cancel_futures=True)
            sys.exit(f"At commit {commit}, {error}")
    counts = ", ".join(f"{number:,} {name}" for name, number in totals.items())
    print(f"{counts}: no invariant broken, in {time.monotonic() - started:.0f} s at {commit}.")


if __name__ == "__main__":
    main(prog_name="scripts/simulate")
