"""Changes a file's content and nothing else about it, without ever losing the old content.

Where a copy can be made identical, it is staged in scratch and renamed into place. Otherwise
(hard links, another owner, another file system) the file is overwritten where it is, with the old
content held in scratch until the new is durable.
"""

import os
import stat
import sys
from contextlib import suppress

from rx.host.paths import sync_folder
from rx.tools.files.diffing import common_prefix
from rx.tools.files.paths import printable
from rx.tools.result import ToolError

_CHUNK_BYTES = 1 << 20


class Saver:
    def __init__(self, scratch: str) -> None:
        self._folder = os.path.join(scratch, "saving")
        os.makedirs(self._folder, mode=0o700, exist_ok=True)

    def create(self, path: str, data: bytes) -> None:
        with suppress(FileExistsError):  # a file in the way: opening says so more clearly
            os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            _write(descriptor, data)
            os.fsync(descriptor)
        except OSError:
            os.unlink(path)
            raise
        finally:
            os.close(descriptor)

    def replace(self, call_id: str, path: str, data: bytes) -> None:
        staged, backup, target = self._names(call_id)
        # Opened for writing either way: a rename alone would replace a read-only file.
        descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        try:
            _store(staged, data)
            if not _swap_in(staged, path, descriptor):
                _back_up(descriptor, backup)
                _store(target, os.fsencode(path) + b"\0")
                sync_folder(self._folder)
                _overwrite_or_restore(descriptor, data, backup)
        except OSError:
            _remove(staged, backup, target)
            raise
        finally:
            os.close(descriptor)
        _remove(target, staged, backup)

    def recover(self, call_id: str) -> str:
        """Undo an overwrite that a crash cut short. Returns what the model should know."""
        staged, backup, target = self._names(call_id)
        try:
            path, whole, _ = os.fsdecode(_read(target)).partition("\0")
            old, new = _read(backup), _read(staged)
        except OSError:
            whole = ""
        if not whole:  # the file itself was never touched
            _remove(staged, backup, target)
            return ""
        with suppress(OSError):
            now = _read(path)
            written = common_prefix(now, new)
            # Anything but a start of the new followed by the rest of the old is a later edit.
            if now == new or now[written:] == old[written:]:
                if now not in (new, old):
                    with open(path, "r+b", buffering=0) as file:
                        _overwrite(file.fileno(), old)
                _remove(target, staged, backup)
                state = "was written in full" if now == new else "has its old content"
                return f"{printable(path)} {state}."
        return f"{printable(path)} may be incomplete. Its old content is in {backup}"

    def _names(self, call_id: str) -> tuple[str, str, str]:
        base = os.path.join(self._folder, call_id)
        return f"{base}.new", f"{base}.old", f"{base}.path"


def _swap_in(staged: str, path: str, original: int) -> bool:
    # Elsewhere Python cannot copy extended attributes and access lists.
    if sys.platform != "linux":
        return False
    status = os.fstat(original)
    if status.st_nlink > 1 or status.st_dev != os.stat(staged).st_dev:
        return False
    try:
        os.chown(staged, status.st_uid, status.st_gid)
        attributes = os.listxattr(original)
        for name in set(os.listxattr(staged)) - set(attributes):
            os.removexattr(staged, name)
        for name in attributes:
            os.setxattr(staged, name, os.getxattr(original, name))
        os.chmod(staged, stat.S_IMODE(status.st_mode))
        os.rename(staged, path)
    except OSError:
        return False
    return True


def _overwrite_or_restore(descriptor: int, data: bytes, backup: str) -> None:
    try:
        _overwrite(descriptor, data)
    except OSError as error:
        try:
            _overwrite(descriptor, _read(backup))
        except OSError:
            # Not an OSError, after which the backup would be removed.
            raise ToolError(
                f"Writing failed ({error.strerror}), and the file may be incomplete. "
                f"Its old content is in {backup}"
            ) from error
        raise


def _overwrite(descriptor: int, data: bytes) -> None:
    mode = os.fstat(descriptor).st_mode
    os.lseek(descriptor, 0, os.SEEK_SET)
    _write(descriptor, data)
    os.ftruncate(descriptor, len(data))
    if mode & (stat.S_ISUID | stat.S_ISGID):  # a write clears these
        with suppress(PermissionError):
            os.fchmod(descriptor, stat.S_IMODE(mode))
    os.fsync(descriptor)


def _back_up(descriptor: int, backup: str) -> None:
    with open(backup, "wb", buffering=0) as file:
        while chunk := os.read(descriptor, _CHUNK_BYTES):
            _write(file.fileno(), chunk)
        os.fsync(file.fileno())


def _store(path: str, data: bytes) -> None:
    with open(path, "wb", buffering=0) as file:
        _write(file.fileno(), data)
        os.fsync(file.fileno())


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _remove(*paths: str) -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(path)
