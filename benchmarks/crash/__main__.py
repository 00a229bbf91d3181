import random
import signal
import sys
import time
from pathlib import Path

import click

from benchmarks.crash.campaign import Campaign
from benchmarks.crash.flows import PLANS
from benchmarks.crash.ordeal import Setup
from tests.support.command import RX

_VICTIMS = ("rx", "worker", "both")
_SABOTAGED_RX = [sys.executable, "-P", str(Path(__file__).with_name("sabotaged_rx.py"))]
_TOTALS = {
    "kills": "kills of a live process",
    "in_flight": "  with a call in flight",
    "mid_command": "  with its command running",
    "in_branches": "  with parallel branches open",
    "goals": "goals",
    "stages": "visits of stages",
    "calls": "calls",
    "recovered": "recovered: in flight at a kill, real result",
    "unknown": "unknown",
    "duplicated": "duplicated",
    "lost": "lost without the model being told",
    "failed": "goals with a violation",
}


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option("--kills", type=click.IntRange(1), default=100, help="How many to land.")
@click.option("--victim", type=click.Choice([*_VICTIMS, "any"]), default="any")
@click.option(
    "--goal",
    type=click.Choice([*PLANS, "flows", "any"]),
    default="any",
    help="Its kind. `flows` is any but `plain`.",
)
@click.option("--worker", type=click.Choice(["local", "inline"]), default="local")
@click.option("--seed", type=int, help="The first goal's; the next count up. Default: random.")
@click.option("--jobs", type=click.IntRange(1), default=3, help="Goals at a time.")
@click.option("--sabotage", is_flag=True, help="Run an rx that acts before it writes: must fail.")
def crash(
    kills: int, victim: str, goal: str, worker: str, seed: int | None, jobs: int, sabotage: bool
) -> None:
    """Send kill -9 at random moments, resume until each goal ends, and check what is left.

    Exits with 1 on any violation. A seed fixes a goal's calls and the delays before its kills,
    but not what the machine was doing at that moment, so a failure may take several tries.
    """
    if worker == "inline" and victim in ("worker", "both"):
        raise click.UsageError("With --worker inline there is no worker to kill. Use --victim rx.")
    victims = ["rx"] if worker == "inline" else _VICTIMS if victim == "any" else [victim]
    seed = random.randrange(10**9) if seed is None else seed
    goals = {"any": list(PLANS), "flows": list(PLANS)[1:]}.get(goal, [goal])
    print(
        f"Seed {seed}, --goal {goal}, {worker} worker, killing: {', '.join(victims)}.", flush=True
    )
    setup = Setup(_SABOTAGED_RX if sabotage else [RX], worker, victims, goals)
    campaign, started = Campaign(setup, kills, seed, stop_at_failure=sabotage), time.monotonic()
    campaign.run(jobs)
    totals = campaign.totals
    for key, label in _TOTALS.items():
        print(f"{totals[key]:>7,}  {label}")
    print(f"{time.monotonic() - started:>7,.0f}  seconds")
    if sabotage:
        caught = totals["unlogged"] or totals["duplicated"]
        print("The sabotage was caught." if caught else "The sabotage was NOT caught.")
    sys.exit(1 if totals["failed"] else 0)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    crash(prog_name="scripts/crash")
