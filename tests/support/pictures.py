"""Small images of 3 by 2 pixels. The PNG is whole; the others are their formats' headers."""

import struct
import zlib


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(grey: int = 0) -> bytes:
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", 3, 2, 8, 0, 0, 0, 0))
    pixels = _chunk(b"IDAT", zlib.compress(bytes([0, grey, grey, grey]) * 2))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + _chunk(b"IEND", b"")


def _webp(kind: bytes, data: bytes) -> bytes:
    body = b"WEBP" + kind + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


# The first segment holds what looks like a frame, as one with a thumbnail does.
JPEG = b"\xff\xd8\xff\xe1\x00\x0b\xff\xc0\x00\x11\x08\x00\x09\x00\x09\xff\xc2\x00\x11\x08\0\2\0\3"
GIF = b"GIF89a" + struct.pack("<HH", 3, 2) + b"\x80\0\0"
LOSSY_WEBP = _webp(b"VP8 ", b"\0\0\0\x9d\x01\x2a" + struct.pack("<HH", 3, 2))
LOSSLESS_WEBP = _webp(b"VP8L", b"\x2f" + struct.pack("<I", 2 | 1 << 14))
EXTENDED_WEBP = _webp(b"VP8X", bytes(4) + b"\2\0\0\1\0\0")
