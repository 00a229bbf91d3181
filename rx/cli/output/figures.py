"""Money, energy and shares in words, and tables that hold bars."""

from collections.abc import Collection, Sequence

from rx.cli.output.formats import duration
from rx.cli.output.screen import out, safe

GAP = "-"
NOT_MEASURED = "not measured"


def dollars(amount: float) -> str:
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"


def energy(joules: float) -> str:
    size, unit = next(
        u for u in ((1e6, "MJ"), (1e3, "kJ"), (1, "J")) if joules >= u[0] or u[0] == 1
    )
    return f"{joules / size:.1f} {unit}"


def number(count: int) -> str:
    if count < 100_000:
        return f"{count:,}"
    size, unit = next(u for u in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if count >= u[0])
    return f"{count / size:.1f}{unit}"


def milliseconds(*times: int | None) -> str:
    return "/".join(duration(time / 1000) for time in times if time is not None) or GAP


def bar(end: float, width: int, start: float = 0.0) -> str:
    """From one share to another. Anything above nothing shows."""
    full, empty = ("█", "░") if out.has_symbols else ("#", ".")
    first = min(int(start * width), width - 1)
    last = min(max(round(end * width), first + (end > 0 or start > 0)), width)
    return empty * first + full * (last - first) + empty * (width - last)


def print_columns(
    rows: Sequence[Sequence[str]], left: Collection[int], *, has_total: bool = False
) -> None:
    """The first row is the head. Columns are flush right, apart from those in `left`."""
    table = [[" ".join(safe(cell).split("\n")) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    with out.in_one_write():
        for place, row in enumerate(table):
            cells = (
                c.ljust(widths[n]) if n in left else c.rjust(widths[n]) for n, c in enumerate(row)
            )
            is_total = has_total and place == len(table) - 1
            line = "  ".join(cells).rstrip()
            out.line(out.paint(line, "bold" if is_total else None if place else "dim"))


def note(text: str) -> None:
    out.line(out.paint(text, "dim"))
