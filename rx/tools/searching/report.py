"""A search's results as lines of text, within the room that a result has."""

from collections.abc import Sequence

_LONGEST_LINE = 300


class Full(Exception):
    """There are more results than the report takes."""


class Report:
    def __init__(self, most: int, room: int) -> None:
        self.lines: list[str] = []
        self.results, self._most, self._room = 0, most, room
        self._longest = min(_LONGEST_LINE, room // 2)

    @property
    def wanted(self) -> int:
        """One more than fits, which shows that there are more."""
        return self._most - self.results + 1

    def add(self, line: str, *, is_result: bool = True) -> None:
        self._room -= len(line) + 1
        if (self._room < 0 and self.results) or (is_result and self.results == self._most):
            raise Full
        if self._room >= 0 or is_result:
            self.lines.append(line)
            self.results += is_result

    def add_matches(self, name: str, text: str, hits: Sequence[Sequence[int]], around: int) -> None:
        """As grep prints them. A hit is a line and a column, counted from 0."""
        lines, columns = text.removesuffix("\n").split("\n"), {hit[0]: hit[1] for hit in hits}
        shown = {n for hit in columns for n in range(hit - around, hit + around + 1)}
        for number in sorted(n for n in shown if 0 <= n < len(lines)):
            if around and self.lines and (number == 0 or number - 1 not in shown):
                self.add("--", is_result=False)
            mark = ":" if number in columns else "-"
            line = self._cut(lines[number], columns.get(number, 0))
            self.add(f"{name}{mark}{number + 1}{mark}{line}", is_result=number in columns)

    def _cut(self, line: str, column: int) -> str:
        if len(line) <= self._longest:
            return line
        start = max(0, min(column - self._longest // 3, len(line) - self._longest))
        end = start + self._longest
        return f"{'[...]' * bool(start)}{line[start:end]}{'[...]' * (end < len(line))}"
