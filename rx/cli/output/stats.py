"""The tables of `rx stats`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rx.cli.output import figures
from rx.cli.output.figures import GAP, NOT_MEASURED, bar, milliseconds, note, print_columns
from rx.cli.output.formats import count, short_path
from rx.cli.output.screen import masker, out, safe
from rx.core.events import Json
from rx.insight.exports.text import csv_text, json_line, masked

_BAR, _NAME = 8, 48


def print_data(form: str, columns: Sequence[str], rows: Sequence[Json]) -> None:
    if form == "json":
        out.raw(b"".join(json_line(masked(row, masker().mask)) for row in rows))
    else:
        out.raw(csv_text(columns, (masked(row, safe) for row in rows)).encode())


def print_statistics(by: str, rows: Sequence[Json], total: Json) -> None:
    measure = {"tool": "calls", "day": "cost"}.get(by, "goals")
    measure = measure if any(row[measure] for row in rows) else "goals"
    most = max(row[measure] or 0 for row in rows)
    is_rated = total["rated"] > total["checked"]

    def cells(name: str, row: Json) -> dict[str, str]:
        shown = {by.upper(): name, "GOALS": f"{row['goals']:,}", "VERIFIED": _verified(row)}
        if is_rated:
            labelled = "*" * bool(row["model_labelled"])
            shown["QUALITY"] = _shown(row["quality"], "{:.2f}".format) + labelled
        shown |= {"CALLS": f"{row['calls']:,}"}
        shown |= {"FAILED": f"{row['failures']:,}"} if total["failures"] else {}
        shown["P50/P90/P99"] = milliseconds(*(row[f"latency_p{rank}_ms"] for rank in (50, 90, 99)))
        shown |= {} if by == "tool" else _spending(row)
        if measure != "goals":
            size = " " * _BAR if row is total else bar((row[measure] or 0) / most, _BAR)
            shown[measure.upper()] += f" {size}"
        return shown

    table = [cells(_name(by, row[by]), row) for row in rows]
    table += [cells("all", total)] * (len(rows) > 1)
    print_columns(
        [list(table[0]), *(list(r.values()) for r in table)], {0}, has_total=rows[1:] != []
    )
    for text in _notes(total):
        note(text)


def _name(by: str, name: str) -> str:
    name = safe(short_path(name) if by == "workspace" else name)
    return name if len(name) <= _NAME else "..." + name[3 - _NAME :]


def _verified(row: Json) -> str:
    if (rate := row["verified_rate"]) is None:
        return GAP
    return f"{row['verified']:,}/{row['checked']:,} {bar(rate, _BAR)} {rate:4.0%}"


def _shown(value: Any, form: Callable[[Any], str], lacking: int = 0, gap: str = GAP) -> str:
    return gap if value is None else form(value) + "+" * bool(lacking)


def _spending(row: Json) -> dict[str, str]:
    uncounted = row["calls_without_usage"]
    return {
        "FIRST": milliseconds(row["first_token_p50_ms"]),
        "IN": _shown(row["input_tokens"], figures.number, uncounted),
        "OUT": _shown(row["output_tokens"], figures.number, uncounted),
        "CACHED": _shown(row["cache_hit_rate"], "{:.0%}".format),
        "COST": _shown(row["cost"], figures.dollars, uncounted + row["calls_without_price"]),
        "ENERGY": _shown(row["joules"], figures.energy, row["calls_without_energy"], NOT_MEASURED),
    }


def _notes(total: Json) -> Iterator[str]:
    if "cost" in total:
        yield "P50/P90/P99: a reply's time. FIRST: the median to its first token. IN, OUT: tokens."
    gaps = []
    if uncounted := total.get("calls_without_usage"):
        gaps.append(f"{count(uncounted, 'call')} reported no tokens")
    if unpriced := total.get("calls_without_price"):
        gaps.append(f"{count(unpriced, 'call')} had no price (set [prices] in the config)")
    if total.get("joules") and (unmetered := total["calls_without_energy"]):
        gaps.append(f"the energy of {count(unmetered, 'call')} was not measured")
    if gaps:
        yield f"{GAP} is not known, and + is at least: {'; '.join(gaps)}."
    if labelled := total["model_labelled"]:
        yield f"* The quality of {count(labelled, 'goal')} is model-labelled."
    if unfinished := total["unfinished"]:
        yield f"Running or crashed, and counted as far as logged: {count(unfinished, 'goal')}."


def print_beliefs(rows: Sequence[Json], weights: Mapping[str, float], explore: float) -> None:
    table = [["KIND", "MODEL", "GOALS", "EXPECTED REWARD", *map(str.upper, weights), ""]]
    for before, row in zip([{}, *rows], rows, strict=False):
        reward = "untried"
        if row["reward"] is not None:
            reward = f"{bar(row['reward'], _BAR)} {row['reward']:.2f} +/-{row['doubt']:.2f}"
        marks = [words for key, words in _MARKS.items() if row[key]]
        kind = "" if before.get("kind") == row["kind"] else row["kind"]
        parts = (_shown(row[f"{part}_reward"], "{:.2f}".format) for part in weights)
        goals = f"{row['goals']:,}" + "*" * bool(row["model_labelled"])
        table.append([kind, _name("", row["model"]), goals, reward, *parts, ", ".join(marks)])
    print_columns(table, {0, 1, len(table[0]) - 1})
    note("Weights: " + ", ".join(f"{name} {weight:g}" for name, weight in weights.items()) + ".")
    note(f"Recent goals count for more. At most {explore:.0%} of goals try another model.")
    if any(row["model_labelled"] for row in rows):
        note("* Some of these are model-labelled.")


_MARKS = {"chosen": "<- chosen", "by_rules": "rules' choice"}
