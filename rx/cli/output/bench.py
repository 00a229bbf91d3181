"""The progress and the tables of `rx bench`."""

from collections.abc import Callable, Sequence

from rx.app.bench.goals import Score
from rx.bench.suite import Goal
from rx.cli.output.figures import NOT_MEASURED, energy
from rx.cli.output.formats import count, duration, one_line
from rx.cli.output.screen import err, out, say
from rx.cli.output.tables import print_table
from rx.core.events import Event, Json
from rx.core.ports import DeltaKind
from rx.core.runs import is_step


class Progress:
    """Watches the goals. On standard error: a line a run, and on a terminal the current step."""

    def __init__(self, total: int) -> None:
        self._total, self._finished, self._steps, self._goal = total, 0, 0, ""
        self._said: set[str] = set()

    def start(self, goal: Goal) -> None:
        self._goal, self._steps = goal.name, 0
        self._status()

    def finish(self, score: Score, is_kept: bool) -> None:
        self._finished += 1
        verdict = "false claim" if score.false_claim else f"unsolved ({score.reason})"
        painted = err.paint("solved", "green") if score.solved else err.paint(verdict, "red")
        effort = f"{count(score.steps, 'step')}, {duration(score.seconds)}"
        when = ", from an earlier command" if is_kept else ""
        err.line(f"[{self._finished}/{self._total}] {score.id}: {painted}, {effort}{when}")

    def show(self, event: Event) -> None:
        if is_step(event):
            self._steps += 1
            self._status()
        elif event.type == "model.failed" and event.data.get("retry_in_s") is not None:
            self.say(f"Trying again: {event.data['error']}")

    def say(self, text: str) -> None:
        if text not in self._said:  # or every goal would repeat it
            self._said.add(text)
            say(text)

    def recall(self, event: Event) -> None: ...

    def delta(self, kind: DeltaKind, text: str) -> None: ...

    def _status(self) -> None:
        if err.is_terminal:
            text = f"[{self._finished + 1}/{self._total}] {self._goal}: step {self._steps + 1}"
            err.status(lambda: [err.paint(text, "dim")])


def print_goals(goals: Sequence[Goal]) -> None:
    rows = [(goal.name, ",".join(goal.tags), one_line(goal.text, 60)) for goal in goals]
    print_table(("NAME", "TAGS", "GOAL"), rows)


def print_summaries(summaries: Sequence[Json]) -> None:
    """A column a model, since intervals make the cells too wide for a row."""
    rows = [
        [label, *(_share(summary[key], summary["runs"]) for summary in summaries)]
        for label, key in (("solved", "solved"), ("false claims", "false_claims"))
    ]
    means: list[tuple[str, str, Callable[[float], str]]] = [
        ("steps", "steps", "{:.1f}".format),
        ("tokens in", "input_tokens", "{:,.0f}".format),
        ("tokens out", "output_tokens", "{:,.0f}".format),
        ("time", "seconds", duration),
        ("cost", "cost", "${:.4f}".format),
    ]
    rows += [[label, *(_interval(s[key], form) for s in summaries)] for label, key, form in means]
    rows += [["energy", *(_energy(summary["joules"]) for summary in summaries)]]
    first = summaries[0]
    how = "plain loop" if first["loop"] == "plain" else "rx" if first["check"] else "rx, no check"
    print_table([how, *(summary["model"] for summary in summaries)], rows)
    note = f"{count(first['goals'], 'goal')}. Means a run, with 95% confidence intervals."
    out.line(out.paint(note, "dim"))


def _energy(figure: Json | None) -> str:
    return _interval(figure, energy) if figure else NOT_MEASURED


def _share(figure: Json, runs: int) -> str:
    return f"{figure['count']}/{runs}, {_interval(figure, '{:.0%}'.format)}"


def _interval(figure: Json | None, form: Callable[[float], str]) -> str:
    if figure is None:
        return "unknown"
    has_range = figure["low"] != figure["high"]
    reach = f" ({form(figure['low'])} to {form(figure['high'])})" if has_range else ""
    return form(figure["value"]) + reach


def print_speeds(levels: Sequence[Json]) -> None:
    head = "MODEL", "AT ONCE", "OK", "FIRST TOKEN", "LATENCY", "TOKENS/S", "IN ALL", "J/TOKEN"
    print_table(head, [_speed_row(level) for level in levels])
    note = "Times are p50/p90/p99. TOKENS/S is one reply's median; IN ALL is the server's total."
    out.line(out.paint(note, "dim"))


def _speed_row(level: Json) -> list[str]:
    about = "" if level["usage_reported"] else "~"
    spreads = level["first_token_ms"], level["latency_ms"]
    rates = level["tokens_per_s"], level["total_tokens_per_s"]
    return [
        level["model"],
        str(level["concurrency"]),
        f"{level['requests'] - level['failed']}/{level['requests']}",
        *("/".join(duration(ms / 1000) for ms in s.values()) if s else "-" for s in spreads),
        *("-" if rate is None else f"{about}{rate:,.1f}" for rate in rates),
        f"{about}{spent:.3g}" if (spent := level["joules_per_token"]) else NOT_MEASURED,
    ]
