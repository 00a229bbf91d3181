"""What is known of a model: from its server's listing, else from a table of model families."""

import re
from typing import NamedTuple

from rx.core.events import Json
from rx.models.values import as_count, as_object


class Facts(NamedTuple):
    """None means unknown."""

    has_tools: bool | None = None
    window: int | None = None  # the most that the server can give
    preferred_window: int | None = None  # what to count on, unless the user names another
    can_think: bool | None = None
    is_ollama: bool = False
    max_output_tokens: int | None = None
    can_see: bool | None = None
    thinks_by_budget: bool | None = None  # it takes a number of tokens, not a level of effort
    self_hosted: bool = False


def _family(window: int, **facts: int) -> Facts:
    return Facts(preferred_window=window)._replace(**facts)  # type: ignore[arg-type]


# The first match counts. Where a window sets part aside for the reply, this is the prompt's share.
_FAMILIES = {
    r"gpt-3\.5": _family(16_385, can_think=False, can_see=False),
    r"gpt-4(-0\d+)?$": _family(8_192, can_think=False, can_see=False),
    r"gpt-4\.1": _family(1_000_000, can_think=False),
    r"(chat)?gpt-4|gpt-5.*-chat": _family(128_000, can_think=False),
    r"gpt-5(\.[1-3])?(-|$)|gpt-5\.4-(mini|nano)": _family(272_000),
    r"gpt-[56]": _family(872_000),
    r"o[134](-|$)": _family(200_000),
    r"claude-3-7": _family(200_000, thinks_by_budget=True),
    r"claude-3": _family(200_000, can_think=False, max_output_tokens=4096),
    r"claude-\w+-4(-[015])?(-\d{8}|$)": _family(200_000, thinks_by_budget=True),
    r"claude-(opus|sonnet|haiku|fable|mythos)-[45]": _family(1_000_000),
    r"claude-": _family(200_000),
    r"gemini-(1\.5|2\.0)": _family(1_000_000, can_think=False),
    r"gemini-2\.5": _family(1_000_000, thinks_by_budget=True),
    r"gemini-": _family(1_000_000),
    r"gemma-3": _family(32_768, can_think=False),
    r"gpt-oss|(meta-)?llama-3\.[1-3]|gemma-4": _family(131_072),
    r"qwen(2\.5|3)": _family(32_768),
}
_WINDOW_FIELDS = (
    "max_model_len",
    "max_input_tokens",
    "inputTokenLimit",
    "context_length",
    "context_window",
    "max_context_length",
)


def of_family(name: str) -> Facts:
    bare = name.rpartition("/")[2].lower()
    bare = re.sub(r"^ft:([^:]*).*", r"\1", bare)  # a fine-tuned model is of its base's family
    return next((facts for start, facts in _FAMILIES.items() if re.match(start, bare)), Facts())


def of_listing(entry: Json) -> Facts:
    """A model's entry in any service's listing. Each service has its own names for the fields."""
    abilities, routed = as_object(entry.get("capabilities")), as_object(entry.get("top_provider"))
    thinking = as_object(abilities.get("thinking"))
    adaptive = _supported(as_object(thinking.get("types")).get("adaptive"))
    inputs = as_object(entry.get("architecture")).get("input_modalities")
    outputs = entry.get("max_tokens"), entry.get("outputTokenLimit")
    return Facts(
        has_tools=_among("tools", entry.get("supported_parameters")),
        window=_first_count(*(entry.get(field) for field in _WINDOW_FIELDS)),
        can_think=_first_flag(_supported(thinking), entry.get("thinking")),
        max_output_tokens=_first_count(*outputs, routed.get("max_completion_tokens")),
        can_see=_first_flag(_supported(abilities.get("image_input")), _among("image", inputs)),
        thinks_by_budget=None if adaptive is None else not adaptive,
    )


def completed(facts: Facts, fallback: Facts) -> Facts:
    if facts.window:  # the server's word beats a guess
        fallback = fallback._replace(preferred_window=None)
    pairs = zip(facts, fallback, strict=True)
    return Facts._make(other if own is None else own for own, other in pairs)


def _supported(capability: object) -> bool | None:
    return _first_flag(as_object(capability).get("supported"))


def _among(item: str, listed: object) -> bool | None:
    return item in listed if listed and isinstance(listed, list) else None


def _first_flag(*values: object) -> bool | None:
    return next((value for value in values if isinstance(value, bool)), None)


def _first_count(*values: object) -> int | None:
    return next(filter(None, map(as_count, values)), None)
