from pathlib import Path
from typing import NamedTuple

from benchmarks.bench.model import Dialect
from benchmarks.bench.trial import Subject

GO_ON = "Go on."  # for an agent that resumes only with a message


class Agent(NamedTuple):
    name: str
    version: str
    files: Path | None  # what installing it adds, where that is known
    dialect: Dialect
    start: Subject
    resume: Subject | None = None  # None: it documents no way

    def installed_mb(self) -> float:
        paths = [self.files, *self.files.rglob("*")] if self.files else []
        return sum(p.stat().st_size for p in paths if p.is_file() and not p.is_symlink()) / 1e6
