"""Lists of changed files, in words."""

from collections.abc import Sequence

from rx.cli.output import formats
from rx.cli.output.screen import Screen, Style, out
from rx.core.events import Json

_MARKS: dict[str, tuple[str, Style]] = {"added": ("+", "green"), "removed": ("-", "red")}
_BAR = 40


def print_files(files: Sequence[Json], count: int) -> None:
    for file in files:
        mark, style = _MARKS.get(file["change"], ("~", "yellow"))
        note = out.paint(" (mode)", "dim") if file["change"] == "mode changed" else ""
        out.line(f"  {out.paint(mark, style)} {out.paint(file['path'])}{note}")
    if count > len(files):
        out.line(out.paint(f"  and {count - len(files):,} more", "dim"))


def print_reasons(screen: Screen, title: str, files: Sequence[Json], most: int | None) -> None:
    if files:
        screen.line(screen.paint(title, "yellow"))
    for file in files[:most]:
        screen.line(screen.paint(f"  {file['path']}: {file['why']}"))
    if most and len(files) > most:
        screen.line(screen.paint(f"  and {len(files) - most:,} more, which --json lists", "dim"))


def print_ending(goal: str, changed: Json, is_a_copy: bool) -> None:
    """What a run has changed, and what to do about it."""
    if not changed["count"]:
        return
    rx = formats.rx_name()
    out.line(f"Changed {formats.count(changed['count'], 'file')}{' in its copy' * is_a_copy}:")
    print_files(changed["files"][:10], changed["count"])
    next_step = f"Bring them over: {rx} apply" if is_a_copy else f"Undo: {rx} undo"
    out.line(out.paint(f"See: {rx} diff {goal}   {next_step} {goal}", "dim"))


def print_stat(files: Sequence[Json]) -> None:
    if not files:
        return
    width = min(max(len(file["path"]) for file in files), 60)
    sizes = [(file["added"] or 0, file["removed"] or 0) for file in files]
    scale = min(1, _BAR / (max(map(sum, sizes)) or 1))
    for file, (added, removed) in zip(files, sizes, strict=True):
        if added or removed:
            plus, minus = (max(round(lines * scale), bool(lines)) for lines in (added, removed))
            size = f"{added + removed:>5} {out.paint('+' * plus, 'green')}"
            size += out.paint("-" * minus, "red")
        else:
            size = f"{'binary, ' * (file['added'] is None)}{file['change']}"
        out.line(f" {out.paint(file['path'].ljust(width))} | {size}")
    added, removed = map(sum, zip(*sizes, strict=True))
    lines = f"{formats.count(added, 'insertion')}(+), {formats.count(removed, 'deletion')}(-)"
    out.line(f" {formats.count(len(files), 'file')} changed, {lines}")
