"""A resolved model, as the log records it. It holds no secret, and nothing that varies by run."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rx.core.errors import UsageError
from rx.core.events import Json
from rx.models.providers import PROVIDERS, Provider, provider_named

_SELF_HOSTED_OUTPUT_LIMIT = 16384


class Spec(NamedTuple):
    provider: str
    name: str
    base_url: str | None = None
    key_env: str | None = None
    tool_mode: Literal["native", "envelope"] = "native"
    context_window: int | None = None
    effort: str | None = None
    auto_tool_mode: bool = True  # rx chose the mode, and so may change it
    auto_window: bool = True
    can_think: bool = False
    seed: int | None = None  # set for each further attempt, so that it samples differently
    thinks_by_budget: bool = False  # it takes a number of tokens, not a level of effort
    max_output_tokens: int | None = None  # the most that the model can write in one reply
    can_see: bool = True  # unless it is known not to
    refused_images: Sequence[str] = ()  # their digests
    self_hosted: bool = False  # a server of the user's own stands in for a cloud's protocol
    like: str = ""  # a configured provider's pattern, so that a replay needs no config
    follows_config: bool = False  # a resume takes the address and `key_env` from its table again

    def as_json(self) -> Json:
        return self._asdict() | {"refused_images": list(self.refused_images)}


def spec_of(data: Json) -> Spec:
    if not (data.get("provider") and data.get("name")):
        raise UsageError("The goal's log names no model. Choose one with -m.")
    return Spec(**{field: data[field] for field in Spec._fields if field in data})


def provider_of(spec: Spec) -> Provider:
    """The provider's row, as it holds for this model."""
    row = provider_named(
        spec.provider if spec.provider in PROVIDERS else spec.like or spec.provider
    )
    if not spec.self_hosted:
        return row
    limit = row.quirks.native_output_limit or _SELF_HOSTED_OUTPUT_LIMIT
    quirks = row.quirks._replace(takes_union_schema=True, native_output_limit=limit)
    return row._replace(hosted=False, quirks=quirks)
