"""The command behind scripts/simulate."""

import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import click

from rx.core.runner import Runner
from tests.support.simulation import ActsBeforeItWrites, simulate

BATCH = 1000


def run_batch(seeds, runner):
    totals = Counter()
    for seed in seeds:
        world = simulate(seed, runner=runner)
        totals.update(schedules=1, crashes=world.crashes, events=len(world.log))
        totals.update(calls=len(world.starts))
    return totals


@click.command()
@click.option("--schedules", default=1_000_000, show_default=True, help="Seeds 0 to N - 1.")
@click.option("--seed", type=int, help="Run just this schedule, and print its log.")
@click.option("--crash-at", type=int, help="With --seed: crash only at this point.")
@click.option("--jobs", default=os.cpu_count(), show_default=True)
@click.option("--sabotage", is_flag=True, help="Swap write and act, which has to be caught.")
def main(schedules, seed, crash_at, jobs, sabotage):
    """Run the real kernel and runner through seeded schedules, and check every invariant."""
    runner = ActsBeforeItWrites if sabotage else Runner
    if seed is not None:
        for seq, event in enumerate(simulate(seed, crash_at, runner).log, 1):
            print(seq, event)
        return
    describe = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    totals, started = Counter(), time.monotonic()
    with ProcessPoolExecutor(jobs) as pool:
        batches = [range(n, min(n + BATCH, schedules)) for n in range(0, schedules, BATCH)]
        try:
            for batch in pool.map(run_batch, batches, [runner] * len(batches)):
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
