"""Log files, as `rx replay FILE` reads, folds, proves and prints them."""

import json
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchmarks.fuzz.mutating import Mutator
from benchmarks.scratch import ROOT
from rx.app import replaying
from rx.cli.output.transcript import Transcript
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.kernel import Record, decide
from rx.core.runs import Runs
from rx.stores.jsonl import to_line
from rx.stores.log_file import read_log


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="rx-fuzz-")


def _read(data: bytes) -> Iterator[ev.Event]:
    path = Path(_folder().name, "events.jsonl")
    path.unlink(missing_ok=True)  # a file that is truncated is synced
    path.write_bytes(data)
    return read_log(path)


def stored_and_read(payload: ev.Payload) -> ev.Payload:
    (event,) = _read(to_line(ev.Event("g", ev.MAIN, 1, "", payload.type, ev.data_of(payload))))
    return event.payload


def seeds() -> Iterator[bytes]:
    return (path.read_bytes() for path in sorted(ROOT.glob("tests/golden/*/goals/*/events.jsonl")))


def mutate(mutator: Mutator, data: bytes) -> bytes:
    changed = mutator.json_lines(data)
    return _resealed(changed) if mutator.rng.random() < 0.7 else changed


def _resealed(data: bytes) -> bytes:
    """With the numbers and digests that now follow, or a replay would end at the next request."""
    lines, runs = data.splitlines(keepends=True), Runs()
    with suppress(Exception):
        for at, event in enumerate(map(json.loads, lines)):
            event["seq"] = at + 1
            if event["type"] == ev.ModelRequested.type:
                decision = decide(runs.state_of(event["run"]))
                event["data"] = ev.data_of(decision.event) if isinstance(decision, Record) else {}
            lines[at] = json.dumps(event).encode() + b"\n"
            runs.add(event["run"], ev.payload_of(event["type"], event["data"]))
    return b"".join(lines)


def check(data: bytes) -> None:
    events, view = [], Transcript(live=False)

    def kept() -> Iterator[ev.Event]:
        for event in _read(data):
            events.append(event)
            yield event

    with suppress(RxError):
        replaying.replay(kept(), None, None, view.recall, view.show)
    with suppress(RxError):
        json.loads(replaying.request_body(events, 1 + zlib.crc32(data) % 4))
