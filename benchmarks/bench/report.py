"""Turns the output of `scripts/bench peers --json` into a Markdown table and a chart."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import click

from benchmarks.bench import cache, peers
from benchmarks.bench.agents import rx
from benchmarks.bench.figures import Figure, WorkNotDone, number

_MATPLOTLIB = "matplotlib==3.11.2"
_CHART = Path(__file__).with_name("chart.py")
_NEEDED = (peers.VERSION, peers.SIZE, peers.LAUNCH, peers.MEMORY, peers.FIRST_REQUEST, peers.KILL)


class Run:
    def __init__(self, lines: Iterable[str]) -> None:
        try:
            objects = [json.loads(line) for line in lines if line.strip()]
            self.figures = [Figure(**one) for one in objects if one.pop("section", "") == "peers"]
        except (ValueError, TypeError, AttributeError) as error:
            fault = f"This is not the output of `scripts/bench peers --json`: {error}"
            raise click.ClickException(fault) from error
        # A measure's first figure has every subject. Those after it are its targets.
        self.measures = {figure.name: figure for figure in reversed(self.figures)}
        if missing := [name for name in _NEEDED if name not in self.measures]:
            fault = f"The run lacks '{missing[0]}'. Let `scripts/bench peers --json` finish."
            raise click.ClickException(fault)
        self.agents = self.measures[peers.VERSION].values
        self.steps = [name for name in reversed(self.measures) if name.startswith(peers.STEP)]

    def cell(self, measure: str, subject: str) -> str:
        value = self.measures[measure].values.get(subject)
        return "" if value is None else number(value)

    def label(self, subject: str) -> str:
        is_peer = subject in self.agents and subject not in (rx.INSTALLED, rx.EXECUTABLE)
        return f"{subject} {self.agents[subject]}" if is_peer else subject


def table(run: Run) -> str:
    lengths = " / ".join(name.removeprefix(peers.STEP).split()[0] for name in run.steps)
    columns = {
        "installed, MB": [peers.SIZE],
        "launch to first request, ms": [peers.LAUNCH],
        f"ms a step over {lengths} steps": run.steps,
        "peak memory, MB": [peers.MEMORY],
        "first request, bytes": [peers.FIRST_REQUEST],
        "`kill -9` during a command, then resume": [peers.KILL],
    }
    timed = (
        subject for name in (peers.LAUNCH, *run.steps) for subject in run.measures[name].values
    )
    rows = []
    for subject in dict.fromkeys([*run.agents, *timed]):
        cells = ([run.cell(name, subject) for name in names] for names in columns.values())
        label = run.label(subject) if subject in run.agents else f"*floor: {subject}*"
        rows.append(
            [label, *(" / ".join(c or "-" for c in cell) if any(cell) else "" for cell in cells)]
        )
    return "\n".join(_markdown(["", *columns], rows))


def verdicts(run: Run) -> str:
    rows = [
        [
            figure.name,
            next(iter(figure.values)),
            figure.target,
            "met" if figure.met else "**missed**",
        ]
        for figure in run.figures
        if figure.met is not None
    ]
    return "\n".join(_markdown(["figure", "of", "target", ""], rows))


def _markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(head)} |"
    yield "|---" * len(head) + "|"
    yield from (f"| {' | '.join(row)} |" for row in rows)


def draw(run: Run, target: Path) -> None:
    titles = {peers.LAUNCH: "launch to first request, ms", peers.MEMORY: "peak memory, MB"}
    titles |= {peers.SIZE: "installed, MB"} | {name: f"{name}, ms" for name in run.steps}
    chart = {
        "labels": [run.label(agent) for agent in run.agents],
        "ours": [agent in (rx.INSTALLED, rx.EXECUTABLE) for agent in run.agents],
        "panels": {
            title: [
                (run.measures[name].values.get(a, 0), run.cell(name, a) or "not run")
                for a in run.agents
            ]
            for name, title in titles.items()
        },
    }
    python = cache.from_pypi("matplotlib", _MATPLOTLIB) / "bin/python"
    if subprocess.run(
        [python, "-P", _CHART, target], input=json.dumps(chart), text=True
    ).returncode:
        raise click.ClickException(f"Could not draw {target}, for the reason above.")


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("figures", type=click.File())
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="A .svg or .png.")
@click.option("--targets", is_flag=True, help="Also print each target, as met or missed.")
def report(figures: TextIO, chart: Path | None, targets: bool) -> None:
    """Print a Markdown table of FIGURES, the output of `scripts/bench peers --json`."""
    run = Run(figures)
    click.echo(f"{table(run)}\n\n{verdicts(run)}" if targets else table(run))
    if chart:
        try:
            draw(run, chart)
        except WorkNotDone as error:
            raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    report(prog_name="python -m benchmarks.bench.report")
