"""Linux system calls that Python lacks. Each acts on the calling thread, unless it says."""

import ctypes
import os
import struct

_libc = ctypes.CDLL(None, use_errno=True)
_SET_DUMPABLE, _SET_NO_NEW_PRIVILEGES = 4, 38
_CAPABILITIES_V3 = 0x20080522
# What root needs for ordinary work: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID,
# SETPCAP, NET_BIND_SERVICE, NET_RAW, AUDIT_WRITE. With SYS_ADMIN or PERFMON it could read any
# process's environment in spite of Landlock.
_KEPT_CAPABILITIES = sum(1 << bit for bit in (0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 29))

Argument = int | bytes | ctypes.Array[ctypes.c_char] | None


def call(function: str, *arguments: Argument) -> int:
    # A bare int would be passed as 32 bits, leaving the rest of its register undefined.
    widened = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def give_up_privileges() -> None:
    """For good: not even a set-user-ID program, or root's `exec`, brings them back."""
    call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def drop_capabilities() -> None:
    header, sets = struct.pack("Ii", _CAPABILITIES_V3, 0), ctypes.create_string_buffer(24)
    call("capget", header, sets)
    effective, permitted = (held & _KEPT_CAPABILITIES for held in struct.unpack_from("2I", sets))
    call("capset", header, struct.pack("6I", effective, permitted, 0, 0, 0, 0))


def forbid_inspection() -> None:
    """Of the whole process: its memory, environment and descriptors. `exec` resets this."""
    call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)
