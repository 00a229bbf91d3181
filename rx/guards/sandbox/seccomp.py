"""A system call filter for what Landlock does not cover, or not on this kernel."""

import ctypes
import errno
import os
import struct
import sys
from functools import cache
from typing import NamedTuple

from rx.guards.sandbox import kernel


class _Numbers(NamedTuple):
    architecture: int
    socket: int
    socketpair: int
    ioctl: int
    truncate: int
    openat: int
    open: int | None
    keyring: tuple[int, ...]


_GENERIC = (198, 199, 29, 45, 56, None, (217, 218, 219))
_MACHINES = {
    "x86_64": _Numbers(0xC000003E, 41, 53, 16, 76, 257, 2, (248, 249, 250)),
    "aarch64": _Numbers(0xC00000B7, *_GENERIC),
    "riscv64": _Numbers(0xC00000F3, *_GENERIC),
}
_IO_URING_SETUP, _OPENAT2, _FIRST_X32_CALL = 425, 437, 0x40000000
# open_tree, mount_setattr and open_tree_attr could undo a cover, and Landlock lets them pass.
_MOUNT_CALLS = (428, 442, 467)
_AF_UNIX, _AF_NETLINK, _SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE_MASK = 1, 16, 1, 5, 0xF
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_SET_SECCOMP, _MODE_FILTER = 22, 2
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06

Code = list[tuple[int, int, int, int]]
_ALLOW: Code = [(_RETURN, 0, 0, 0x7FFF0000)]


class Filter(NamedTuple):
    network: bool = False
    unix_sockets: bool = False
    truncation: bool = False
    side_doors: bool = False  # typing into a terminal, the kernel's keyring, changing mounts


@cache
def available() -> bool:
    if os.uname().machine not in _MACHINES or sys.maxsize < 2**32:
        return False
    try:
        kernel.call("prctl", _SET_SECCOMP, _MODE_FILTER, None, 0, 0)
    except OSError as error:
        return error.errno == errno.EFAULT  # it got as far as reading the missing program
    return False


def enforce(forbidden: Filter) -> None:
    """On the calling thread, and on whatever it starts."""
    code = _compile(forbidden, _MACHINES[os.uname().machine])
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in code))
    header = struct.pack("HP", len(code), ctypes.addressof(program))
    kernel.call("prctl", _SET_SECCOMP, _MODE_FILTER, header, 0, 0)


def _compile(forbidden: Filter, calls: _Numbers) -> Code:
    missing = _fail(errno.ENOSYS)
    # Another instruction set numbers its calls differently, and io_uring makes none at all.
    code = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, calls.architecture), *missing]
    code += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), *missing]
    code += _when(_IO_URING_SETUP, missing)
    unix = _fail(errno.EAFNOSUPPORT) if forbidden.unix_sockets else _ALLOW
    others = _fail(errno.ENETUNREACH) if forbidden.network else _ALLOW
    families = _when(_AF_UNIX, unix) + _when(_AF_NETLINK, _ALLOW) + others
    code += _when(calls.socket, _argument(0) + families)
    if forbidden.unix_sockets:  # one end of a datagram pair can be pointed elsewhere
        kinds = _when(_SOCK_STREAM, _ALLOW) + _when(_SOCK_SEQPACKET, _ALLOW) + unix
        code += _when(calls.socketpair, _argument(1, _SOCK_TYPE_MASK) + kinds)
    if forbidden.truncation:
        code += _when(calls.truncate, _fail(errno.EACCES)) + _when(_OPENAT2, missing)
        for number, position in ((calls.open, 1), (calls.openat, 2)):
            if number is not None:
                flags = _argument(position, os.O_TRUNC | os.O_WRONLY | os.O_RDWR)
                # Opening to read needs no right to write, yet O_TRUNC still empties the file.
                for mode in (os.O_RDONLY, os.O_WRONLY | os.O_RDWR):
                    flags += _when(os.O_TRUNC | mode, _fail(errno.EACCES))
                code += _when(number, flags + _ALLOW)
    if forbidden.side_doors:
        typing = _when(_TIOCSTI, _fail(errno.EPERM)) + _when(_TIOCLINUX, _fail(errno.EPERM))
        code += _when(calls.ioctl, _argument(1) + typing + _ALLOW)
        for number in (*calls.keyring, *_MOUNT_CALLS):
            code += _when(number, missing)
    return code + _ALLOW


def _when(value: int, then: Code) -> Code:
    """`then` must return on every path."""
    return [(_IF_EQUAL, 0, len(then), value), *then]


def _argument(position: int, mask: int = 0xFFFFFFFF) -> Code:
    """Its lower half, which is all that the kernel reads of an `int`."""
    return [(_LOAD, 0, 0, 16 + 8 * position), (_AND, 0, 0, mask)]


def _fail(number: int) -> Code:
    return [(_RETURN, 0, 0, 0x00050000 | number)]
