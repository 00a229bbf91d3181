"""What `rx memory` and `rx bench memory` print for people."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rx.cli.output.formats import age, count, one_line, short_path
from rx.cli.output.screen import err, out, say
from rx.cli.output.tables import print_table
from rx.core.events import Json
from rx.host.paths import relative
from rx.memory.notes import Note
from rx.memory.passages import Hit, Indexed
from rx.memory.reading.documents import BINARY
from rx.memory.terms import query_terms, terms_of
from rx.memory.walking import GENERATED
from rx.models.progress import SECONDS_BETWEEN_FRAMES, SECONDS_BETWEEN_LINES, human_size

_NAMED, _LINES, _WIDEST = 20, 6, 400
_COUNTED = {BINARY: "binary file", GENERATED: "generated file"}


class Progress:
    """A status line on a terminal, and an occasional plain line elsewhere."""

    def __init__(self) -> None:
        self._label, self._began, self._shown = "", 0.0, time.monotonic()

    def __call__(self, label: str, done: int, total: int) -> None:
        now = time.monotonic()
        if label != self._label:
            self._label, self._began = label, now
        pause = SECONDS_BETWEEN_FRAMES if err.is_terminal else SECONDS_BETWEEN_LINES
        if now - self._shown < pause and not (err.is_terminal and done == 0):
            return
        self._shown, line = now, f"Indexing: {done:,} of {total:,} {label}"
        if done and now - self._began > 2:
            minutes, seconds = divmod(round((total - done) * (now - self._began) / done), 60)
            line += f", {minutes}:{seconds:02} left"
        if err.is_terminal:
            err.status(lambda: [err.paint(line, "dim")])
        else:
            err.line(err.paint(line))

    @staticmethod
    def erase() -> None:
        err.write("")


def shown(path: str) -> str:
    """On one line, whatever the name holds."""
    with suppress(OSError):
        path = relative(path, os.getcwd())
    return os.fsencode(short_path(path)).decode(errors="backslashreplace").replace("\n", "\\n")


def print_indexed(indexed: Indexed) -> None:
    Progress.erase()
    named = [(path, why) for path, why in indexed.skipped.items() if why not in _COUNTED]
    rarity = Counter(why for _, why in named)  # a hundred links must not hide one broken PDF
    for path, why in sorted(named, key=lambda each: rarity[each[1]])[:_NAMED]:
        say(f"Skipped: {shown(path)} {why}.")
    counted = Counter(_COUNTED[why] for why in indexed.skipped.values() if why in _COUNTED)
    counted += Counter({"more file": len(named) - _NAMED})
    if counted:
        others = ", ".join(count(number, noun) for noun, number in counted.items())
        say(f"Skipped: {others}. --json names them.")
    outcomes = ("added", "changed", "moved", "removed", "unchanged")
    counts = [f"{n:,} {outcome}" for outcome in outcomes if (n := getattr(indexed, outcome))]
    held = f"{count(indexed.passages, 'passage')}, searched with {indexed.backend}"
    files = ", ".join(counts) or "none to index"
    out.line(out.paint(f"Files: {files}. The collection {indexed.collection} has {held}."))


def print_hits(hits: Sequence[Hit], query: str) -> None:
    for number, hit in enumerate(hits):
        remarks = [one_line(hit.heading, 100) if hit.kind == "document" else "", f"{hit.score:.3g}"]
        remarks += ["changed since it was indexed"] * hit.stale
        about = "  ".join(filter(None, remarks))
        head = out.paint(shown(hit.source), "cyan") + out.paint(f"  {about}", "dim")
        out.line("\n" * bool(number) + head)
        for line in _excerpt(hit.text, query):
            out.line(out.paint(f"    {line}"))


def _excerpt(text: str, query: str) -> list[str]:
    """The lines that hold most of the query's words, judged by their first letters."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    lines = [line[at : at + _WIDEST] for line in lines for at in range(0, len(line), _WIDEST)]
    wanted = {term[:5] for term in query_terms(query)}
    held = [wanted & {term[:5] for term in terms_of(line)} for line in lines]
    starts = range(max(1, len(lines) - _LINES + 1))
    start = max(starts, key=lambda at: len(set[str]().union(*held[at : at + _LINES])))
    is_cut = start + _LINES < len(lines)
    return [*["..."] * bool(start), *lines[start : start + _LINES], *["..."] * is_cut]


def print_stats(rows: Sequence[Json], folder: Path, size: int) -> None:
    if not rows:
        out.line("Memory is empty. Add files with `rx memory index PATH`.")
        return
    nouns = {"document": "file", "goal": "goal", "note": "note", "chat": "chat"}
    table = [
        [
            row["collection"] or f"({row['kind']}s)",
            count(row["sources"], nouns[row["kind"]]),
            f"{row['passages']:,}",
            row["backend"] + "".join(f", {name} incomplete" for name in row["incomplete"]),
            age(row["indexed_at"]) if row["indexed_at"] else "-",
            _places(row["paths"] or [row["workspace"] or ""]),
        ]
        for row in rows
    ]
    print_table(["COLLECTION", "HOLDS", "PASSAGES", "BACK END", "INDEXED", "FROM"], table)
    out.line(out.paint(f"{human_size(size)} in {short_path(str(folder))}", "dim"))


def _places(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
    return ", ".join(map(shown, paths[:3])) + more


def print_notes(notes: Sequence[Note], *, with_workspace: bool) -> None:
    if not notes:
        say("There are no notes. A goal with `--tool remember` can save some.")
    for note in notes:
        about = f"  {age(note.at)}, by goal {note.goal}"
        about += f" in {shown(note.workspace)}" * with_workspace
        out.line(out.paint(f"note:{note.id}", "cyan") + out.paint(about, "dim"))
        for line in note.text.split("\n"):
            out.line(out.paint(f"    {line}"))


def print_measurements(rows: Sequence[Json]) -> None:
    def quality(row: Json) -> list[str]:
        if "ndcg_at_10" not in row:
            return []
        low, high = row["ndcg_interval"]
        ndcg = f"{row['ndcg_at_10']:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})")
        return [ndcg, f"{row['recall_at_10']:.3f}", f"{row['mrr_at_10']:.3f}"]

    head = ["BACK END", "PASSAGES", *["NDCG@10", "RECALL@10", "MRR@10"] * bool(quality(rows[0]))]
    head += ["INDEX (CPU)", "AGAIN", "PEAK", "DISK", "LOAD", "QUERY P50, P95 (CPU P50)"]
    table = [
        [
            *(row["backend"], f"{row['passages']:,}", *quality(row)),
            f"{row['index_s']:.1f} s ({row['index_cpu_s']:.1f})",
            f"{row['again_s']:.2f} s",
            *(human_size(row["peak_bytes"]), human_size(row["disk_bytes"])),
            f"{row['load_s']:.2f} s",
            "{query_p50_ms:.1f}, {query_p95_ms:.1f} ms ({query_cpu_p50_ms:.1f})".format(**row),
        ]
        for row in rows
    ]
    print_table(head, table)
