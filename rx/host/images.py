"""Images for a model, recognised by their content, as blocks that belong to no provider."""

import binascii
import struct

from rx.core.events import Json

MAX_IMAGE_BYTES = 10_000_000
TOO_LARGE = "an image may have 10 MB at most"

_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_Size = tuple[int, int]


def image_type(start: bytes) -> str | None:
    """The media type of a file that begins so, if models take it."""
    if start.startswith(b"\x89PNG\r\n\x1a\n") and start[12:16] == b"IHDR":
        return "image/png"
    if start.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if start.startswith((b"GIF87a", b"GIF89a")) and b"\0" in start:  # a text may begin so too
        return "image/gif"
    if start.startswith(b"RIFF") and start[8:15] == b"WEBPVP8":
        return "image/webp"
    return None


def image_block(data: bytes, media_type: str) -> Json:
    encoded = binascii.b2a_base64(data, newline=False).decode()
    block = {"type": "image", "media_type": media_type, "data": encoded}
    try:
        width, height = _SIZE_READERS[media_type](data)
    except (struct.error, IndexError):
        return block
    return block | ({"width": width, "height": height} if width and height else {})


def described(block: Json) -> str:
    """As in `a PNG image, 640x480`."""
    name = block["media_type"].removeprefix("image/").upper().replace("WEBP", "WebP")
    size = f", {block['width']}x{block['height']}" if "width" in block else ""
    return f"a {name} image{size}"


def _png_size(data: bytes) -> _Size:
    return struct.unpack_from(">II", data, 16)


def _gif_size(data: bytes) -> _Size:
    return struct.unpack_from("<HH", data, 6)


def _jpeg_size(data: bytes) -> _Size:
    at = 2
    while data[at] == 0xFF:
        if data[at + 1] in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
        is_padding = data[at + 1] == 0xFF
        at += 1 if is_padding else 2 + struct.unpack_from(">H", data, at + 2)[0]
    return 0, 0


def _webp_size(data: bytes) -> _Size:
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if data[12:16] == b"VP8X":
        sides = struct.unpack_from("3s3s", data, 24)
        return int.from_bytes(sides[0], "little") + 1, int.from_bytes(sides[1], "little") + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


_SIZE_READERS = {
    "image/png": _png_size,
    "image/jpeg": _jpeg_size,
    "image/gif": _gif_size,
    "image/webp": _webp_size,
}
