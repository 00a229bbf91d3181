"""Where rx keeps its state, config and cache, and what it does with any folder."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

PRIVATE_COPY = "copy"  # in a goal's folder: holds the workspace of a fork or an isolated goal


def _xdg(variable: str, default: str) -> Path:
    value = os.environ.get(variable, "")
    # The XDG specification says to ignore a relative path.
    return (Path(value) if os.path.isabs(value) else Path.home() / default) / "rx"


def _rx_home() -> Path | None:
    value = os.environ.get("RX_HOME")
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


def state_dir() -> Path:
    return _rx_home() or _xdg("XDG_STATE_HOME", ".local/state")


def memory_dir() -> Path:
    return state_dir() / "memory"


def config_file() -> Path:
    return (_rx_home() or _xdg("XDG_CONFIG_HOME", ".config")) / "config.toml"


def cache_dir() -> Path:
    """For what can be made again, such as converted models. Every `RX_HOME` shares it."""
    return _xdg("XDG_CACHE_HOME", ".cache")


def own_folders() -> list[str]:
    """rx's own folders, resolved. A workspace such as a home folder may hold them."""
    return [os.path.realpath(path) for path in (state_dir(), config_file().parent, cache_dir())]


def within(path: str, folder: str) -> bool:
    """Whether a resolved path is the folder or lies in it."""
    inside = folder.rstrip("/") + "/"
    start = f"{path}/"[: len(inside)]
    if start == inside:
        return True
    if sys.platform != "darwin" or start.casefold() != inside.casefold():
        return False
    # Most of its disks ignore case, but not all.
    try:
        return os.path.samefile(start[:-1], folder)
    except OSError:
        return not os.path.exists(folder)


def relative(path: str, folder: str) -> str:
    """A path outside the folder stays as it is."""
    return path[len(folder) :].lstrip("/") or "." if within(path, folder) else path


def is_repository_top(folder: Path | str) -> bool:
    """An empty `.git` makes none: some sandboxes leave one behind, even in /tmp."""
    try:
        return bool(os.listdir(f"{folder}/.git"))
    except OSError:
        return os.path.lexists(f"{folder}/.git")


def size_of(folder: Path) -> int:
    """Of all the files in it, without following a link."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def make_private_dir(path: Path) -> Path:
    """Create a folder, and any missing parent, readable by its owner alone."""
    if not path.parent.is_dir():
        make_private_dir(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def remove_tree(folder: Path) -> None:
    """Also one with read-only folders, as Go's modules have. A missing one is no fault."""
    import shutil

    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except PermissionError:
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


def sync_folder(folder: Path | str) -> None:
    """Makes the names in it durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems refuse, and need none
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
