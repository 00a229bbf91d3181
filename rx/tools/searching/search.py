"""One search, from its arguments to its result."""

import os
import stat
import time
from collections.abc import Iterator
from itertools import groupby, islice

from rx.core.events import Json, Status
from rx.host.paths import relative
from rx.host.text import SAMPLE_BYTES, looks_binary
from rx.tools.context import Context
from rx.tools.files.lines import LineReader
from rx.tools.files.paths import open_regular, printable, require_regular
from rx.tools.hosting import run_hosted
from rx.tools.result import Cancelled, Result, ToolError, counted, size_text
from rx.tools.searching.report import Full, Report
from rx.tools.searching.walking import Walk

_MOST_MATCHES, _MOST_NAMES, _MOST_AROUND = 200, 500, 50
_LARGEST_FILE = 32_000_000
_BATCH_FILES, _BATCH_CHARACTERS = 2000, 2_000_000
_ROOM_FOR_NOTES = 250
_NAMED = 3
_MOST_SLOW_FILES = 3


class _Overdue(Exception):
    """The search has used its time."""


class Search:
    def __init__(self, context: Context, args: Json) -> None:
        self._context, self._args = context, args
        self._deadline = time.monotonic() + context.tool["timeout_s"]
        self._pattern = args.get("pattern", "")
        if "\n" in self._pattern:
            raise ToolError("`pattern` is matched within a line. Give one line, and `context`.")
        given = args.get("path") or "."
        root = context.locate(given)
        if not stat.S_ISDIR(mode := os.stat(root).st_mode):
            require_regular(mode, given)
        alias = os.path.join(os.path.realpath(context.workspace), given)
        self._walk = Walk(context, root, alias, self._look_up)
        most = _MOST_MATCHES if self._pattern else _MOST_NAMES
        self._report = Report(most, context.output_limit - _ROOM_FOR_NOTES)
        self._searched = 0
        self._too_large: list[str] = []
        self._too_slow: list[str] = []

    def run(self) -> Result:
        status: Status = "ok"
        try:
            for files in self._batches():
                if self._pattern:
                    self._search_texts(iter(files))
                else:
                    for path in files:
                        self._report.add(self._name(path))
            ending = [] if self._report.lines or self._too_slow else [self._nothing()]
        except Full:
            kind = "matching line" if self._pattern else "file"
            ending = [
                f"[The first {counted(self._report.results, kind)}; there are more. "
                "Narrow the search with `path`, `glob` or `pattern`.]"
            ]
        except _Overdue:
            status = "timeout"
            ending = ["[The search took too long, and was stopped. Narrow `path` or `glob`.]"]
        if self._too_slow and not self._report.lines:
            status = "timeout"
        return Result("\n".join([*self._report.lines, *ending, *self._left_out()]), status)

    def _look_up(self) -> None:
        if self._context.cancelled():
            raise Cancelled
        if time.monotonic() >= self._deadline:
            raise _Overdue

    def _ask(self, function: str, payload: Json) -> Json:
        self._look_up()
        function, left = f"{__package__}.matching:{function}", self._deadline - time.monotonic()
        result = run_hosted(self._context, "search", function, payload, left)
        if result.status == "timeout":
            raise _Overdue
        if result.status == "cancelled":
            raise Cancelled
        if result.status != "ok":
            raise ToolError(result.output)
        return result.details or {}

    def _batches(self) -> Iterator[list[str]]:
        files, confinement = self._walk.files(), self._context.confinement
        while batch := confinement.with_files(lambda: list(islice(files, _BATCH_FILES))):
            yield self._like_glob(batch) if self._args.get("glob") else batch

    def _like_glob(self, files: list[str]) -> list[str]:
        """A glob with a slash may start at `path` or at the workspace: models write both."""
        glob, root, mask = self._args["glob"], self._walk.root, self._context.masker.mask
        folders = [os.path.dirname(root) if files == [root] else root]
        folders += [self._walk.workspace] * ("/" in glob and folders != [self._walk.workspace])
        names = [[mask(relative(path, folder)) for folder in folders] for path in files]
        answer = self._ask("match_names", {"glob": glob, "folders": folders, "files": names})
        return [files[index] for index in answer["found"]]

    def _search_texts(self, files: Iterator[str]) -> None:
        asked = {name: self._args.get(name) for name in ("pattern", "literal", "ignore_case")}
        around = min(self._args.get("context", 0), _MOST_AROUND)
        while texts := self._context.confinement.with_files(lambda: self._read_some(files)):
            patience = _MOST_SLOW_FILES - len(self._too_slow)
            asked |= {"most": self._report.wanted, "patience": patience}
            paths, answer = (
                list(texts),
                self._ask("match_lines", asked | {"texts": [*texts.values()]}),
            )
            self._too_slow += [paths[index] for index in answer["slow"]]
            for index, hits in groupby(answer["found"], lambda hit: hit[0]):
                path, places = paths[index], [hit[1:] for hit in hits]
                self._report.add_matches(self._name(path), texts[path], places, around)
            if len(self._too_slow) == _MOST_SLOW_FILES:
                raise _Overdue
            self._searched += len(texts) - len(answer["slow"])

    def _read_some(self, files: Iterator[str]) -> dict[str, str]:
        texts, size = {}, 0
        while size < _BATCH_CHARACTERS and (path := next(files, None)):
            self._look_up()
            try:
                if text := self._read(path):
                    texts[path] = text
                    size += len(text)
            except (OSError, ToolError):
                self._walk.unreadable.append(path)
        return texts

    def _read(self, path: str) -> str:
        """The text as `read_file` shows it. It is masked, or a pattern could probe a secret."""
        status = os.lstat(path)
        if not (stat.S_ISREG(status.st_mode) and status.st_size):
            return ""
        with open_regular(path, path) as file:
            if looks_binary(file.read(SAMPLE_BYTES) or b""):
                return ""
            if status.st_size > _LARGEST_FILE:
                self._too_large.append(path)
                return ""
            file.seek(0)
            reader = LineReader(file, self._context.masker, self._context.cancelled)
            return reader.peek(2 * _LARGEST_FILE)

    def _name(self, path: str) -> str:
        return printable(relative(path, self._walk.workspace))

    def _nothing(self) -> str:
        if self._pattern and not (self._searched or os.path.isdir(self._walk.root)):
            return "No match: the file is empty, binary or left out, so it was not searched."
        text = "No file fits."
        if self._pattern:
            text = f"No match in {counted(self._searched, 'text file')}."
        if r"\|" in self._pattern and not self._args.get("literal"):
            text += r" For either of two, write |, not \|."
        if os.path.isdir(self._walk.root):
            text += " An ignored file or folder is searched only if `path` names it."
        return text

    def _left_out(self) -> Iterator[str]:
        if withheld := self._walk.withheld:
            yield f"[Left out: {counted(withheld, 'path')} that you may not read.]"
        large = f"Over {size_text(_LARGEST_FILE)}, so not searched (grep can)"
        slow = "`pattern` is too slow for these. Drop a leading .* or a repeat inside a repeat"
        gaps = {large: self._too_large, slow: self._too_slow, "Unreadable": self._walk.unreadable}
        for why, paths in gaps.items():
            if paths:
                more = f" and {len(paths) - _NAMED} more" * (len(paths) > _NAMED)
                yield f"[{why}: {', '.join(map(self._name, paths[:_NAMED]))}{more}]"
