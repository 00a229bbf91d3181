"""A server's `CallToolResult`, as text and images for a model."""

import binascii
import json
from collections.abc import Iterator
from itertools import islice

from rx.core.events import Json
from rx.host.images import MAX_IMAGE_BYTES, described, image_block, image_type
from rx.tools.result import Result, size_text

MOST_IMAGES = 8  # of `MAX_IMAGE_BYTES` in all
_VALUES_COMPARED = 200


def result_of(answer: Json) -> Result:
    images: list[Json] = []
    text = "\n".join(_part(block, images) for block in answer.get("content", ()))
    data = answer.get("structuredContent")
    # Most servers give the same data as text too, and the model should not pay for it twice.
    if data is not None and not (text.strip() and _repeats(text, data)):
        text = "\n".join([*filter(None, [text]), json.dumps(data, ensure_ascii=False)])
    return Result(text, "error" if answer.get("isError") else "ok", blocks=images)


def _part(block: Json, images: list[Json]) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "resource", "resource": {"text": text, "uri": uri}}:
            return f"[Resource {uri}]\n{text}"
        case {"type": "resource", "resource": {"blob": blob, "uri": uri} as resource}:
            return f"[Resource {uri}]\n{_binary(blob, resource.get('mimeType'), images)}"
        case {"type": "resource_link", "uri": uri}:
            about = ": ".join(filter(None, [block.get("name"), block.get("description")]))
            return f"[Link to the resource {uri}] {about}"
        case _:
            return _binary(block.get("data", ""), block.get("mimeType"), images)


def _binary(encoded: str, declared_type: str | None, images: list[Json]) -> str:
    try:
        data = binascii.a2b_base64(encoded)
    except ValueError:
        return "[Binary data that is not valid base64.]"
    size = size_text(len(data))
    if not (media_type := image_type(data[:1024])):
        return f"[{size} of {declared_type or 'binary data'}, which cannot be shown.]"
    shown = sum(len(image["data"]) for image in images) * 3 // 4
    if len(images) >= MOST_IMAGES or shown + len(data) > MAX_IMAGE_BYTES:
        most = f"{MOST_IMAGES} images, of {MAX_IMAGE_BYTES // 10**6} MB in all"
        return f"[An image of {size} is left out: a result may have {most}.]"
    images.append(block := image_block(data, media_type))
    return f"[Attached: {described(block)} ({size}).]"


def _repeats(text: str, data: object) -> bool:
    values = islice(_values(data), _VALUES_COMPARED)
    return all(
        str(value) in text
        or any(json.dumps(value, ensure_ascii=form) in text for form in (True, False))
        for value in values
    )


def _values(data: object) -> Iterator[object]:
    if isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from _values(inner)
    elif data is not None:
        yield data
