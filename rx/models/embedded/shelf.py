"""Where fetched models lie: one folder a hub repository, and in it one a quantisation.

A model's folder appears by a rename, so a folder that exists is whole. `default` is what the bare
repository name means: a converted model, or a link to the quantisation that was chosen for it.
"""

import glob
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rx.host.locks import FileLock
from rx.host.paths import cache_dir, make_private_dir
from rx.models.embedded.machine import read_fact

DEFAULT = "default"
_NAME_FILE = ".name"  # the repository with its capitals


@dataclass(frozen=True)
class LocalModel:
    name: str
    """Leads to the same file later, from any folder."""
    path: Path

    @property
    def size(self) -> int:
        """Of all its parts, where it is split."""
        first = re.fullmatch(r"(.*-)00001(-of-\d{5}\.gguf)", self.path.name)
        pattern = first and f"{glob.escape(first[1])}?????{first[2]}"
        parts = self.path.parent.glob(pattern) if pattern else [self.path]
        return sum(part.stat().st_size for part in parts)


def shelves() -> list["Shelf"]:
    folders = sorted((cache_dir() / "models").glob("*--*"))
    return [Shelf(_spelling(folder)) for folder in folders]


def _spelling(folder: Path) -> str:
    plain, kept = folder.name.replace("--", "/", 1), read_fact(folder / _NAME_FILE)
    return kept if kept.lower() == plain else plain


class Shelf:
    def __init__(self, repo: str) -> None:
        self.repo = repo
        # The hub ignores case in names.
        self.folder = cache_dir() / "models" / repo.lower().replace("/", "--")
        self.downloads = self.folder / ".downloads"
        self._staging = self.folder / ".staging"

    def find(self, quant: str | None) -> LocalModel | None:
        folder = self.folder / (quant or DEFAULT)
        if folder.is_symlink():
            folder = self.folder / folder.readlink()
        files = sorted(folder.glob("*.gguf"))
        # A file may be a link into the hub's own cache, which its owner can empty.
        if not files or not all(file.is_file() for file in files):
            return None
        name = self.repo if folder.name == DEFAULT else f"{self.repo}:{folder.name}"
        return LocalModel(name, files[0])

    def models(self) -> list[LocalModel]:
        folders = sorted(folder.name for folder in self.folder.glob("[!.]*"))
        return list(dict.fromkeys(filter(None, map(self.find, folders))))

    def downloaded_bytes(self) -> int:
        with suppress(OSError):
            return sum(file.lstat().st_size for file in self.downloads.glob("*/*"))
        return 0

    @contextmanager
    def locked(self, say: Callable[[str], None]) -> Iterator[None]:
        lock = FileLock(make_private_dir(self.folder) / ".lock")
        with lock.held(lambda: say(f"Another rx is fetching {self.repo}. Waiting for it.")):
            shutil.rmtree(self._staging, ignore_errors=True)
            yield

    def download_folder(self, commit: str, quant: str | None) -> Path:
        """Only the latest unfinished download is kept for resuming, so they never pile up."""
        folder = self.downloads / f"{commit}-{quant or DEFAULT}"
        if not folder.is_dir():
            self.drop_downloads()
        return make_private_dir(folder)

    def drop_downloads(self) -> None:
        shutil.rmtree(self.downloads, ignore_errors=True)

    @contextmanager
    def adding(self, quant: str | None) -> Iterator[Path]:
        """Yields a folder to fill, which becomes the model's unless the block fails."""
        try:
            yield make_private_dir(self._staging)
            for file in self._staging.iterdir():
                with file.open("rb") as written:
                    os.fsync(written.fileno())
            (self.folder / _NAME_FILE).write_text(self.repo)
            self._staging.rename(self._vacate(quant or DEFAULT))
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)
        self.drop_downloads()

    def make_default(self, quant: str) -> None:
        self._vacate(DEFAULT).symlink_to(quant)

    def _vacate(self, name: str) -> Path:
        path = self.folder / name
        if path.is_symlink():
            path.unlink()
        shutil.rmtree(path, ignore_errors=True)
        return path
