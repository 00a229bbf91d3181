"""What a goal leaves behind, read without any of rx's code."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.crash.plan import EDIT_MARK, EDITED, EVIDENCE
from benchmarks.scratch import Scratch
from tests.support.turns import Json

GOAL = "crash"
_RUNNERS_OWN = ("done", "submit", "delegate")
_DECIDED = ("call", "name", "ok", "phase", "verdict", "status", "to", "order", "files")


class Moment(NamedTuple):
    starts: list[tuple[str, str]]  # each command's tag and process ID
    ends: list[tuple[str, str]]
    files: dict[str, str]
    events: list[Json]

    def data(self, kind: str) -> list[Json]:
        return [event["data"] for event in self.events if event["type"] == kind]

    def open_calls(self) -> set[str]:
        """The calls that a worker may be running."""
        requests = self.data("tool.requested")
        requested = {call["call"] for call in requests if call["name"] not in _RUNNERS_OWN}
        return requested - {result["call"] for result in self.data("tool.finished")}

    def course(self) -> Counter[tuple[Any, ...]]:
        """A flow's decisions and each run's calls, without what a process ID or timing changes."""
        return Counter(
            (event["run"], event["type"], *(str(event["data"].get(name)) for name in _DECIDED))
            for event in self.events
            if event["type"].startswith(("stage.", "flow.", "tool.requested", "model.replied"))
        )

    def edits(self) -> list[str]:
        return self.files.get(EDITED, "").removesuffix(EDIT_MARK).split()


def prepare(scratch: Scratch) -> None:
    (scratch.folder / EVIDENCE).touch()
    scratch.env["EVIDENCE"] = str(scratch.folder / EVIDENCE)
    (scratch.workspace / EDITED).write_text(EDIT_MARK)


def observe(scratch: Scratch) -> Moment:
    """Effects are read before the log: if rx is alive, an effect's request is then never missed."""
    lines = [line.split() for line in (scratch.folder / EVIDENCE).read_text().split("\n")[:-1]]
    starts = [(tag, pid) for edge, tag, pid in lines if edge == "start"]
    ends = [(tag, pid) for edge, tag, pid in lines if edge == "end"]
    return Moment(starts, ends, _files(scratch.workspace), stored_events(scratch.rx_home))


def mirrored_events(scratch: Scratch) -> list[Json] | None:
    try:
        lines = (scratch.rx_home / "goals" / GOAL / "events.jsonl").read_bytes().splitlines()
        return [json.loads(line) for line in lines]
    except (OSError, ValueError):
        return None


def _files(workspace: Path) -> dict[str, str]:
    files = {}
    for path in workspace.iterdir():
        try:
            files[path.name] = path.read_text()
        except FileNotFoundError:  # a live worker's temporary file
            continue
    return files


def stored_events(rx_home: Path) -> list[Json]:
    query = "SELECT v, run, seq, at, type, data FROM events ORDER BY seq"
    try:
        # Read-only, so that the next rx meets the write-ahead log as the kill left it.
        with closing(sqlite3.connect(f"{(rx_home / 'rx.db').as_uri()}?mode=ro", uri=True)) as db:
            rows = db.execute(query).fetchall()
    except sqlite3.OperationalError:
        if (rx_home / "goals" / GOAL / "events.jsonl").exists():
            raise
        return []  # killed before the store was laid out
    return [
        {"v": v, "goal": GOAL, "run": run, "seq": seq, "at": at, "type": kind}
        | {"data": json.loads(data)}
        for v, run, seq, at, kind, data in rows
    ]
