"""A goal's changes as a masked patch, a page at a time."""

import re
from collections.abc import Callable

from rx.app.changes.patches import patch_pages
from rx.app.changes.reaching import snapshots_of
from rx.app.home import Home
from rx.app.record import GoalRecord
from rx.app.serving.reports import Diff, Writer
from rx.app.steps import require_snapshots

_PATCH_CHARACTERS, _FILES = 30_000, 100
# Encoded bytes tell a reader nothing, and would carry a secret past the mask.
_BINARY = re.compile(r"^GIT binary patch\n.*?(?=^diff --git |\Z)", re.DOTALL | re.MULTILINE)


def diff_of(
    home: Home,
    goal: str,
    record: GoalRecord,
    offset: int,
    writer: Writer,
    say: Callable[[str], None],
    most: int = _PATCH_CHARACTERS,
) -> Diff:
    """`offset` and `most` count the characters of the masked patch."""
    require_snapshots(goal, record)
    if not (spans := record.timeline.between(0)):
        return Diff(files=[], changed_count=0, patch="", next_offset=None)
    options, place, patch, skip = record.settings.options, record.place, "", offset
    with snapshots_of(home, goal, options, place, say, beside_runner=True) as store:
        changes = store.ask("changes", spans=spans, count_lines=True, most=0 if offset else _FILES)
        for page, _ in patch_pages(store, spans, relative=True):
            text = writer.masker.mask_bytes(page).decode(errors="replace")
            text = _BINARY.sub("Binary files differ\n", text)
            patch, skip = patch + text[skip:], max(skip - len(text), 0)
            if len(patch) > most:
                break
    return Diff(
        files=writer.files(changes),
        changed_count=changes["count"],
        patch=patch[:most],
        next_offset=offset + most if patch[most:] else None,
    )
