"""What a model has before it: the files that it knows of, and what it has done about them.

It follows from the conversation alone, so the advisers, the gate and a request's grammar agree.
"""

import itertools
import posixpath
import re
from collections.abc import Iterable

from rx.core.history import Call, Message
from rx.host import wishes
from rx.host.exhibits import SOURCE, Exhibit, Showing, read_showing, with_final_newline

_PAGE_FOOTER = re.compile(r"\n\[Lines? \d+[^\n]*\]$")
# What compaction leaves in an output's place, or in its middle.
_COMPACTED = re.compile(r"(?m)^\[.* to fit the window\b.*\]$")
STEERED_CALLS = 8
SILENCE = "(no output)"
_EMPTY_FILE = "(empty file)"


def path_of(call: Call) -> str:
    return posixpath.normpath(str(call.args.get("path") or "."))


def is_whole(page: str) -> bool:
    """Whether a result of `read_file` holds all of its file."""
    return not _PAGE_FOOTER.search(page[-400:])


def without_footer(page: str) -> str:
    """The page's whole lines."""
    footer = _PAGE_FOOTER.search(page)
    if page == _EMPTY_FILE or (footer and "cut after" in footer[0]):
        return ""
    return _PAGE_FOOTER.sub("\n", page)


class Desk:
    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.said: list[str] = []  # by the user
        self.is_briefed = False  # since the user last spoke
        self.is_compacted = False  # likewise
        self.files: list[str] = []
        self.has_more = False
        self.missing: list[str] = []
        self.ordered: list[str] = []  # those that were missing when the user named them
        self.protected: list[str] = []
        self.whole: dict[str, str] = {}
        self.excerpts: dict[str, str] = {}  # of the files that it has seen only in part
        self.originals: dict[str, str] = {}  # the whole ones, as they were when the user last spoke
        self.results: list[Message] = []  # since the user last spoke
        self._recency: dict[str, int] = {}
        self._clock = itertools.count()
        for message in messages:
            self.add(message)

    @property
    def goal(self) -> str:
        return self.said[-1] if self.said else ""

    @property
    def is_steered(self) -> bool:
        """Whether the work is young enough for guesses from the goal's wording to count."""
        is_young = len(self.results) <= STEERED_CALLS and not self.is_compacted
        return self.is_briefed and is_young

    @property
    def is_asked(self) -> bool:
        """Whether words alone may meet the goal."""
        return wishes.is_a_question(self.goal) and not self.ordered

    @property
    def is_refused(self) -> bool:
        """Whether a guard or a person has just said no. The coach objects to no command."""
        return any(r.status == "denied" and r.calls[0].name == "exec" for r in self.results[-1:])

    @property
    def unwanted(self) -> set[str]:
        return {word for text in self.said for word in wishes.unwanted_names(text)}

    def recency(self, path: str) -> int:
        return self._recency[path]

    def as_showing(self) -> Showing:
        parts = [Exhibit(path, text, is_whole=False) for path, text in self.excerpts.items()]
        exhibits = [*parts, *(Exhibit(path, text) for path, text in self.whole.items())]
        return Showing(
            sorted(self.files), self.has_more, self.missing, (), self.protected, exhibits
        )

    def add(self, message: Message) -> None:
        if message.role == "tool":
            self.results.append(message)
            if message.status == "ok" and not message.blocks:
                self._follow(message.calls[0], message.text)
        elif message.role == message.source == "user":
            self.said.append(message.text)
            self.is_briefed, self.results, self.missing, self.ordered = False, [], [], []
            self.originals, self.is_compacted = dict(self.whole), False
        elif message.role == "user" and message.source == "summary":
            self.is_compacted = True
        elif message.role == "user" and message.source == SOURCE:
            self._look_at(read_showing(message.text))

    def _look_at(self, showing: Showing) -> None:
        if not self.is_briefed:
            self.is_briefed, self.ordered = True, list(showing.missing)
            self.originals |= {path: text for path, text, is_all in showing.exhibits if is_all}
        if showing.files is not None:
            self.files, self.has_more = list(showing.files), showing.has_more
            self.missing = list(showing.missing)
        self.protected = list(showing.protected) or self.protected
        for path in showing.gone:
            self.whole.pop(path, None)
            self.excerpts.pop(path, None)
        for exhibit in showing.exhibits:
            self._know(*exhibit)

    def _follow(self, call: Call, output: str) -> None:
        path, args = path_of(call), call.args
        if call.name == "read_file" and _COMPACTED.search(output):
            self._know(path, "", False)
        elif call.name == "read_file" and not output.startswith(f"{args['path']} is a folder."):
            if is_whole(output) or path not in self.whole:
                self._know(path, without_footer(output), is_whole(output))
        elif call.name == "write_file":
            self._know(path, args["content"], True)
        elif call.name == "edit_file" and path in self.whole:
            self._know(path, self.whole[path].replace(args["old"], args["new"]), True)
        elif call.name == "edit_file" and path in self.excerpts:
            self._know(path, self.excerpts[path].replace(args["old"], args["new"]), False)

    def _know(self, path: str, text: str, is_all: bool) -> None:
        known, other = (self.whole, self.excerpts) if is_all else (self.excerpts, self.whole)
        known[path] = with_final_newline(text)
        other.pop(path, None)
        self._recency[path] = next(self._clock)
        self.files += [path] * (path not in self.files)
        self.missing = [name for name in self.missing if name != path]
