"""What `rx init` makes of the user's config."""

import re
import tomllib
from typing import Any, NamedTuple

from rx.app.config.providers import register_providers
from rx.app.setup.advice import Advice, Machine
from rx.app.setup.editing import with_examples, with_settings
from rx.app.setup.saving import ConfigText
from rx.app.setup.sources import CHOOSING_KEYS, is_bare
from rx.core.errors import UsageError
from rx.host.paths import config_file
from rx.models.addresses import parse_address
from rx.models.choice import ModelChoice
from rx.models.providers import EMBEDDED, misspelt_provider, split_model

_CHOSEN = "Chosen by `rx init`: "


class Plan(NamedTuple):
    text: str
    settings: dict[str, str | None]  # the keys that change; None: commented out
    model: str | None  # what the key `model` then holds
    kept: str | None  # the user's own choice of a model, where it stands


def open_config() -> ConfigText:
    config = ConfigText(config_file())
    register_providers(config.values.get("providers", {}))
    return config


def check_choice(chosen: ModelChoice) -> None:
    if not (chosen.model or "").isprintable():
        raise UsageError("The model's name holds characters that can't be printed. Check -m.")
    if chosen.base_url:
        parse_address(chosen.base_url)
        if (provider := split_model(chosen.model)[0]) and provider.name == EMBEDDED:
            raise UsageError("The embedded model (-m local) has no address. Drop --base-url.")


def check_spelling(chosen: ModelChoice, config: ConfigText, machine: Machine) -> None:
    """A model's own name may look like a provider's, as llama3:8b does."""
    name = chosen.model or ""
    is_served = "base_url" in config.values or any(found.find(name) for found in machine.servers)
    if is_bare(chosen) and not is_served and (doubt := misspelt_provider(name)):
        raise UsageError(f"{doubt}\nIf {name} is the model's name, write -m PROVIDER:{name}.")


def plan_config(config: ConfigText, advice: Advice, chosen: ModelChoice) -> Plan:
    values, kept = config.values, None
    reason = "The model's server." if "model" in values else "The model, as for -m."
    wanted: dict[str, str | None] = {}
    if chosen.model or chosen.base_url:
        wanted = _as_asked(chosen, values)
    elif values.keys() & CHOOSING_KEYS:
        kept = values.get("model") or f"your `{min(values.keys() & CHOOSING_KEYS)}`"
    elif advice.has_engine:
        wanted = {"model": advice.model, "base_url": advice.base_url}
        reason = f"{_CHOSEN}{advice.reason}."
    settings = {key: value for key, value in wanted.items() if values.get(key) != value}
    text = config.text
    if settings:  # the reason for an earlier choice no longer holds
        text = re.sub(f"(?m)^# {_CHOSEN}.*\n", "", text)
    text = with_examples(with_settings(text, settings, reason))
    _require_the_rest_unchanged(config, text, settings)
    return Plan(text, settings, (values | settings).get("model"), kept)


def _as_asked(chosen: ModelChoice, values: dict[str, Any]) -> dict[str, str | None]:
    """An address belongs to one provider: left in place, it would be sent another's key."""
    provider, before = split_model(chosen.model)[0], split_model(values.get("model"))[0]
    if chosen.base_url:
        return {"model": chosen.model, "base_url": chosen.base_url}
    return {"model": chosen.model} | ({} if provider == before else {"base_url": None})


def _require_the_rest_unchanged(
    config: ConfigText, text: str, settings: dict[str, str | None]
) -> None:
    expected = {k: v for k, v in (tomllib.loads(config.text) | settings).items() if v is not None}
    try:
        is_same = tomllib.loads(text) == expected
    except ValueError:
        is_same = False
    if not is_same:
        raise UsageError(
            f"rx cannot add to {config.path} without changing what it says, and left it as it is. "
            "Set `model` there yourself."
        )
