"""A goal's own temporary folder. Its path is short, since a socket's address has 108 bytes."""

import os
import stat
import zlib
from contextlib import suppress

from rx.host.paths import within


def _usual_place(scratch: str) -> str:
    base = os.environ.get("TMPDIR", "")
    base = os.path.realpath(base if base[:1] == "/" else "/tmp")
    name = f"{zlib.crc32(os.fsencode(scratch)):08x}{os.stat(scratch).st_ino % 0x10000:04x}"
    return os.path.join(base, f"rx-{os.geteuid()}", name)


def _is_ours(folder: str) -> bool:
    status = os.lstat(folder)
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()


def make_temporary_folder(scratch: str, workspace: str) -> str:
    with suppress(OSError):
        folder = _usual_place(scratch)
        if not within(folder, workspace) and _make(os.path.dirname(folder)) and _make(folder):
            return folder
    os.makedirs(folder := os.path.join(scratch, "tmp"), mode=0o700, exist_ok=True)
    return folder


def _make(folder: str) -> bool:
    with suppress(FileExistsError):  # anyone may have put something there
        os.mkdir(folder, 0o700)
    return _is_ours(folder)


def remove_temporary_folder(scratch: str) -> None:
    """The one in scratch goes with the goal."""
    with suppress(OSError):
        folder = _usual_place(scratch)
        if _is_ours(os.path.dirname(folder)) and _is_ours(folder):
            try:
                os.rmdir(folder)
            except OSError:
                import shutil

                shutil.rmtree(folder, ignore_errors=True)
