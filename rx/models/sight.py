"""Which of a conversation's images a model is sent."""

import hashlib

from rx.core.events import Json
from rx.core.history import Message
from rx.models.spec import Spec, provider_of


def images_in(message: Message) -> list[Json]:
    """A worker that rx did not write may return blocks of any shape."""
    if message.role == "assistant":
        return []
    return [
        block
        for block in message.blocks
        if isinstance(block, dict)
        and block.get("type") == "image"
        and all(isinstance(block.get(field), str) for field in ("media_type", "data"))
    ]


def image_digest(image: Json) -> str:
    return hashlib.sha256(image["data"].encode()).hexdigest()[:12]


def why_unseen(image: Json, spec: Spec) -> str | None:
    if not spec.can_see:
        return f"{spec.name} can't see images"
    if image["media_type"] in provider_of(spec).quirks.refused_image_types.split():
        return f"{spec.provider} takes no {image['media_type']}, only formats such as PNG"
    if spec.refused_images and image_digest(image) in spec.refused_images:
        return "the server refused it"
    return None
