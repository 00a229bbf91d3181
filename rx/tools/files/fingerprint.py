"""Hashes of the files that the user protects from the model."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence

from rx.tools.files.globs import Glob, matches, parse_globs
from rx.tools.files.paths import printable
from rx.tools.result import Cancelled

# Running tests or installing packages changes these. A glob covers one only by naming it.
_BYPRODUCTS = frozenset(
    {
        ".DS_Store",
        ".coverage",
        ".git",
        ".hg",
        ".hypothesis",
        ".mypy_cache",
        ".nox",
        ".pytest_cache",
        ".ruff_cache",
        ".svn",
        ".tox",
        ".venv",
        "__pycache__",
        "node_modules",
    }
)
_FOLDER_MARKS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})


def fingerprint(
    workspace: str, globs: Sequence[str], cancelled: Callable[[], bool] = lambda: False
) -> dict[str, str]:
    paths = {
        path
        for text in globs
        for glob in parse_globs(workspace, text)
        for path in _matching_files(workspace, glob, cancelled)
    }
    return {printable(p): _hash(os.path.join(workspace, p), cancelled) for p in sorted(paths)}


def _matching_files(workspace: str, glob: Glob, cancelled: Callable[[], bool]) -> Iterator[str]:
    top = os.path.join(workspace, glob.root)
    if not os.path.isdir(top):
        if os.path.lexists(top) and matches(glob, glob.root):
            yield glob.root
        return
    pending = [glob.root]
    while pending:
        if cancelled():
            raise Cancelled
        folder = pending.pop()
        try:
            with os.scandir(os.path.join(workspace, folder)) as listing:
                entries = list(listing)
        except OSError:
            entries = []
        # A mark dropped into a protected folder must not hide what else was added there.
        foreign = folder != glob.root and os.path.basename(folder) not in glob.names
        if foreign and any(e.name in _FOLDER_MARKS for e in entries) and not matches(glob, folder):
            continue
        for entry in entries:
            path = os.path.join(folder, entry.name)
            if entry.name in _BYPRODUCTS and entry.name not in glob.names:
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(path)
            elif matches(glob, path):
                yield path


def _hash(path: str, cancelled: Callable[[], bool]) -> str:
    digest = hashlib.sha256()
    try:
        if os.path.islink(path):
            digest.update(b"link " + os.fsencode(os.readlink(path)) + b"\0")
        mode = os.stat(path).st_mode
        digest.update(f"{stat.S_IFMT(mode)} {mode & stat.S_IXUSR}\0".encode())
        if stat.S_ISREG(mode):
            with open(path, "rb") as file:
                while chunk := file.read(1 << 18):
                    if cancelled():
                        raise Cancelled
                    digest.update(chunk)
    except OSError:
        digest.update(b"unreadable")
    return digest.hexdigest()[:32]
