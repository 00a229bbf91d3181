"""The timeline of `rx trace`."""

from collections.abc import Sequence

from rx.cli.output import figures
from rx.cli.output.figures import GAP, NOT_MEASURED, bar, note, print_columns
from rx.cli.output.formats import count, duration, one_line, verdict_in_words
from rx.cli.output.screen import out
from rx.cli.output.tables import print_rows
from rx.core.events import Json

_TIMELINE, _SHARE, _WHAT = 20, 20, 46
_SHARES = {
    "model": "models",
    "tool": "tools",
    "check": "checks",
    "retry": "waiting to retry",
    "approval": "waiting for you",
    "rx": "rx itself",
}
_LEADS = {"approval": "waiting for you:", "retry": "waiting to retry", "tool": "", "check": ""}


def print_trace(spans: Sequence[Json], summary: Json) -> None:
    about = ", ".join(filter(None, (summary["state"], summary["flow"], summary["kind"])))
    out.line(out.paint(f"Goal {summary['id']}", "bold") + out.paint(f" ({about})", "dim"))
    out.line(out.paint(one_line(summary["text"], 100)))
    if (forked := summary["forked"]) and forked["step"]:
        note(f"Steps up to {forked['step']} are copies, which count for {forked['parent']}.")
    for route in summary["routes"]:
        note(route["reason"])
    if spans:
        out.line()
        _print_timeline(spans, summary)
    if whole := summary["seconds"]:
        shares = sorted(summary["time"].items(), key=lambda share: -share[1])
        rows = [
            [_SHARES[name], duration(took), f"{took / whole:.0%}", bar(took / whole, _SHARE)]
            for name, took in shares
            if took
        ]
        out.line()
        print_columns([["WHERE THE TIME WENT", duration(whole), "", ""], *rows], {0, 3})
    out.line()
    print_rows(_totals(summary))


def _print_timeline(spans: Sequence[Json], summary: Json) -> None:
    whole = summary["seconds"] or 1
    stages = {span["run"] for span in spans if span["kind"] == "stage"}
    table = [["AT", "TOOK", "", "STEP", "WHAT", "IN", "OUT", "COST", "ENERGY", ""]]
    for span in spans:
        start, took, is_a_call = span["start"], span["seconds"], span["kind"] in ("model", "judge")
        is_inner = span["kind"] != "stage" and span["run"] in stages
        lead = _LEADS.get(span["kind"], "" if span["kind"] == "model" else span["kind"])
        words = [lead, span["name"], span["detail"]]
        if span["run"] not in stages and ("." in span["run"] or span["run"].startswith("aside-")):
            words.append(f"({span['run']})")
        elif span["kind"] == "stage":
            words[1] = span["run"]
        usage = [
            GAP if span[key] is None else form(span[key])
            for key, form in (
                ("input_tokens", figures.number),
                ("output_tokens", figures.number),
                ("cost", figures.dollars),
                ("joules", figures.energy),
            )
        ]
        end = (start + (took or 0)) / whole
        table.append(
            [
                "" if span["kind"] == "judge" else duration(start),
                GAP if took is None else duration(took),
                "" if span["kind"] == "judge" else bar(end or 1e-9, _TIMELINE, start / whole),
                str(span["step"] or ""),
                "  " * is_inner + one_line(" ".join(words), _WHAT),
                *(usage if is_a_call else [""] * len(usage)),
                "" if span["status"] == "ok" else span["status"],
            ]
        )
    if summary["joules"] is None:
        table = [[*row[:8], row[9]] for row in table]
    print_columns(table, {2, 4, len(table[0]) - 1})


def _totals(summary: Json) -> dict[str, str | None]:
    uncounted, unpriced = summary["calls_without_usage"], summary["calls_without_price"]
    tokens, cost, energy = "not reported", "not known", NOT_MEASURED
    if summary["input_tokens"] is not None:
        cached = f" ({summary['cached_tokens']:,} cached)" if summary["cached_tokens"] else ""
        tokens = f"{summary['input_tokens']:,} in{cached}, {summary['output_tokens']:,} out"
        tokens = _at_least(tokens, uncounted, "reported none")
    if summary["cost"] is not None:
        cost = _at_least(figures.dollars(summary["cost"]), uncounted + unpriced, "can't be priced")
    elif unpriced:
        cost = "not known: set the model's [prices] in the config"
    if summary["joules"] is not None:
        energy = figures.energy(summary["joules"])
        energy = _at_least(energy, summary["calls_without_energy"], NOT_MEASURED)
    quality = f"not rated. Rate it with: rx feedback {summary['id']} good|bad"
    if summary["quality"] is not None:
        quality = f"{summary['quality']:.2f} ({summary['quality_from']})"
    known = {name: score for name, score in summary["rewards"].items() if score is not None}
    return {
        "tokens": tokens,
        "cost": cost,
        "energy": energy,
        "quality": "\n".join([quality, *map(verdict_in_words, summary["verdicts"])]),
        "rewards": ", ".join(f"{name} {score:.2f}" for name, score in known.items()),
    }


def _at_least(figure: str, lacking: int, why: str) -> str:
    return f"at least {figure}; {count(lacking, 'call')} {why}" if lacking else figure
