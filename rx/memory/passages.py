"""The values that go into memory and come out of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["document", "goal", "note", "chat"]
KINDS: tuple[Kind, ...] = ("document", "goal", "note")  # what a search covers unless told
CHAT: Kind = "chat"  # not among those, so that small talk reaches no goal
# Where a document has its path.
GOAL_PREFIX, NOTE_PREFIX, CHAT_PREFIX = "goal:", "note:", "chat:"
Ranking = Sequence[tuple[int, float]]  # passages' IDs and scores, the best first
Progress = Callable[[str, int, int], None]  # what is counted, how many are done, and of how many


class Section(NamedTuple):
    """What stands under one heading, in one definition or on one page."""

    text: str
    numbers: Sequence[int]  # where each of its lines stands in the file, or on the page
    heading: str = ""
    page: int | None = None


class Passage(NamedTuple):
    text: str
    heading: str
    line: int
    end_line: int
    page: int | None = None


@dataclass(frozen=True)
class Hit:
    """A passage that a search found."""

    path: str  # absolute; or `goal:ID`, `note:NUMBER` or `chat:ID`
    line: int  # in a PDF, on its page
    score: float
    text: str
    end_line: int
    page: int | None
    heading: str
    kind: Kind
    collection: str | None  # of a document
    stale: bool  # its file has changed or gone since it was indexed

    @property
    def source(self) -> str:
        """As it is cited: `PATH:LINE`, `PATH:page N`, `goal:ID` or `note:NUMBER`."""
        if self.kind != "document":
            return self.path
        return f"{self.path}:page {self.page}" if self.page else f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Indexed:
    """What indexing did, in files."""

    collection: str
    backend: str
    added: int
    changed: int
    moved: int
    removed: int
    unchanged: int
    skipped: Mapping[str, str]  # each path, and why
    passages: int  # in the whole collection
