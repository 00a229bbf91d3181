"""Asks Linux which files have changed, so that a snapshot need not look at the others.

inotify queues an event before the write returns, so nothing that a finished command did is still
on its way. Whatever it can't vouch for leads to a look at every file.
"""

import os
import struct
import sys
from collections.abc import Callable

from rx.host.filesystem import mount_type

# Elsewhere, another machine or a host may write without this kernel's knowledge.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "tmpfs", "overlay"}
_WRITTEN, _MOVED, _MADE, _REMOVED, _ITSELF = 0x00E, 0x0C0, 0x100, 0x200, 0xC00
_ONLY_A_FOLDER, _NO_LINKS, _IS_FOLDER = 1 << 24, 1 << 25, 1 << 30
_MASK = _WRITTEN | _MOVED | _MADE | _REMOVED | _ITSELF | _ONLY_A_FOLDER | _NO_LINKS
_OVERFLOW = -1
_EVENT = struct.Struct("iIII")


class Watcher:
    def __init__(self, fd: int, add_watch: Callable[[int, bytes, int], int], most: int) -> None:
        self._fd, self._add_watch, self._most = fd, add_watch, most
        self._prefixes: dict[int, str] = {}

    def add(self, folder: str, prefix: str) -> bool:
        """Call it before listing the folder. False if the watcher is of no more use."""
        number = self._add_watch(self._fd, os.fsencode(folder), _MASK)
        self._prefixes[number] = prefix
        return number >= 0 and len(self._prefixes) <= self._most

    def changed(self) -> set[str] | None:
        """The files that were touched since the last call. None: look at all, and add anew."""
        paths: dict[str, int] = {}
        is_whole = bool(self._prefixes)
        while data := self._read():
            at = 0
            while at < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, at)
                at += _EVENT.size + length
                if number in self._prefixes and length and not mask & _IS_FOLDER:
                    name = os.fsdecode(data[at - length : at].rstrip(b"\0"))
                    path = self._prefixes[number] + name
                    paths[path] = paths.get(path, 0) | mask
                elif number in self._prefixes or number == _OVERFLOW:
                    is_whole = False
        # A name that came and went may have been a second one of some other file.
        is_whole = is_whole and not any(mask & _MADE and mask & _REMOVED for mask in paths.values())
        return set(paths) if is_whole else None

    def forget(self) -> None:
        self._prefixes.clear()

    def _read(self) -> bytes:
        try:
            return os.read(self._fd, 2**16)
        except BlockingIOError:
            return b""

    def close(self) -> None:
        os.close(self._fd)


def open_watcher(workspace: str) -> Watcher | None:
    if sys.platform != "linux" or mount_type(workspace) not in _LOCAL:
        return None
    import ctypes

    try:
        with open("/proc/sys/fs/inotify/max_user_watches", "rb") as limit:
            most = int(limit.read()) // 4  # the user's editor needs some too
        libc = ctypes.CDLL(None)
        fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    except (OSError, ValueError, AttributeError):
        return None
    return Watcher(fd, libc.inotify_add_watch, most) if fd >= 0 else None
