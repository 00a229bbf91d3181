"""An object's stored bytes: raw or deflated, and either whole or as a difference from another."""

import struct
import zlib
from collections.abc import Callable

_RAW, _DEFLATED = b"r", b"z"
_SAMPLE_BYTES = 8192
_KEPT = struct.Struct(">II")  # how much of the base's start and of its end stays


def pack(data: bytes) -> bytes:
    if len(data) > 8 * _SAMPLE_BYTES:  # deflating what is compressed already is slow, and useless
        sample = data[len(data) // 2 :][:_SAMPLE_BYTES]
        if len(zlib.compress(sample, 1)) > 0.97 * _SAMPLE_BYTES:
            return _RAW + data
    deflated = zlib.compress(data, 1)
    return _DEFLATED + deflated if len(deflated) < len(data) else _RAW + data


def unpack(packed: bytes) -> bytes:
    return zlib.decompress(packed[1:]) if packed[:1] == _DEFLATED else packed[1:]


def difference(base: bytes, data: bytes) -> bytes:
    """All between the first and the last byte that differ: small for an append or one edit."""
    most = min(len(base), len(data))
    start = _longest(most, lambda low, high: base[low:high] == data[low:high])
    end = _longest(
        most - start, lambda low, high: base[-high : -low or None] == data[-high : -low or None]
    )
    return _KEPT.pack(start, end) + data[start : len(data) - end]


def apply_difference(content: bytearray, change: bytes) -> None:
    start, end = _KEPT.unpack_from(change)
    content[start : len(content) - end] = change[_KEPT.size :]


def _longest(most: int, agree: Callable[[int, int], bool]) -> int:
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if agree(low, middle) else (low, middle - 1)
    return low
