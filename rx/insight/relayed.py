"""`relayed/YYYY-MM.jsonl`: a line for each call that `rx serve` passed through, without its text.

Such a call belongs to no goal. To statistics, a day's calls are facts with no ID.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

import orjson

from rx.core.events import Json
from rx.host.paths import make_private_dir
from rx.insight.facts import Cost, Facts, ModelUse
from rx.insight.selection import Selection
from rx.insight.spans import Span

FOLDER, VERSION = "relayed", 1
PASS_THROUGH = "pass-through"  # in place of a flow, and of a kind
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_MONTH_S = 31 * 86400


def record_call(home: Path, call: Json) -> None:
    """One write, so that the lines of several servers never mix. A crash may lose the latest."""
    month = datetime.fromtimestamp(call["at"], UTC)
    path = make_private_dir(home / FOLDER) / f"{month:%Y-%m}.jsonl"
    descriptor = os.open(path, _APPEND, 0o600)
    try:
        os.write(descriptor, orjson.dumps({"v": VERSION, **call}) + b"\n")
    finally:
        os.close(descriptor)


def relayed_facts(
    home: Path, wanted: Selection, listed: Cost, say: Callable[[str], None]
) -> list[Facts]:
    days: dict[tuple[str, date], dict[tuple[str, str], ModelUse]] = {}
    for call in _calls(home / FOLDER, wanted, say):
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            at, model = call["at"], (call["provider"], call["model"])
            if wanted.covers(at):
                uses = days.setdefault((call["workspace"], date.fromtimestamp(at)), {})
                use = uses.get(model) or uses.setdefault(model, ModelUse(at, *model))
                use.add(Span("model", "", "", 0, at, 0, None, call["status"], call, call), listed)
    return [_facts(workspace, [*uses.values()]) for (workspace, _), uses in days.items()]


def _calls(folder: Path, wanted: Selection, say: Callable[[str], None]) -> Iterator[Json]:
    for path in sorted(folder.glob("????-??.jsonl")):
        try:
            start = datetime.strptime(path.stem, "%Y-%m").replace(tzinfo=UTC).timestamp()
            if wanted.since < start + _MONTH_S and start < wanted.until:
                yield from _lines(path)
        except (OSError, ValueError) as error:
            say(f"Leaving out calls in {path}: {error}.")


def _lines(path: Path) -> Iterator[Json]:
    newest = VERSION
    with path.open("rb") as file:
        for line in file:
            with suppress(ValueError, LookupError, TypeError):  # torn by a crash
                call = orjson.loads(line)
                newest = max(newest, call["v"])
                if call["v"] == VERSION:
                    yield call
    if newest > VERSION:
        raise ValueError(f"they have version {newest}, from a newer rx. Upgrade this one")


def _facts(workspace: str, uses: list[ModelUse]) -> Facts:
    return Facts(
        id="",
        sittings=[uses[0].at],
        workspace=workspace,
        flow=PASS_THROUGH,
        kind=PASS_THROUGH,
        state=PASS_THROUGH,
        has_check=False,
        verdicts={},
        seconds=0.0,
        parent=None,
        copied_steps=0,
        routed=None,
        finisher="",
        stuck=[],
        models=uses,
        tools=[],
    )
