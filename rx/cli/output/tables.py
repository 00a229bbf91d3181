"""Tables, labelled rows and JSON lines, for what servers and drivers have said."""

from collections.abc import Mapping, Sequence

from rx.cli.output.screen import masker, out, safe
from rx.models.values import encode


def print_json(value: object) -> None:
    out.raw(masker().mask_bytes(encode(value)) + b"\n")


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = [head, *([safe(cell) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in table) + 2 for column in range(len(head))]
    for number, row in enumerate(table):
        out.line(
            out.paint("".join(map(str.ljust, row, widths)).rstrip(), None if number else "dim")
        )


def print_rows(rows: Mapping[str, str | None]) -> None:
    width = max(map(len, rows)) + 2
    for name, value in rows.items():
        if value:
            indented = value.replace("\n", "\n" + " " * width)
            out.line(out.paint(name.ljust(width), "dim") + out.paint(indented))
