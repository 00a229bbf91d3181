"""Which model, at which address, a name stands for in the config."""

from rx.app.config.layers import AUTO, Config, as_of_today, file_address, full_name, usual_model
from rx.app.config.listing import Listed
from rx.core.events import Json
from rx.models.choice import ModelChoice
from rx.models.providers import split_model

NONE = "none"  # as a fallback, it ends the list


def configured_models(config: Config) -> list[ModelChoice]:
    """Every model that the config names, once: `model`, then `fallback`, then `models`."""
    usual = usual_model(config.layers)
    names = [name for layer in config.layers for name in layer.get("fallback", ())]
    named = [
        *([usual] if usual.model or usual.base_url else []),
        *(choice_of(look_up(name, config, usual)) for name in until_none(names)),
        *(choice_of(placed(entry, config, usual)) for entry in config.models),
    ]
    unique: dict[object, ModelChoice] = {}
    for choice in named:
        unique.setdefault((choice.model, choice.base_url), choice)
    return list(unique.values())


def until_none(names: list[str]) -> list[str]:
    names = [name.strip() for name in names]
    return names[: names.index(NONE)] if NONE in names else names


def look_up(name: str, config: Config, first: ModelChoice) -> Listed:
    """A fallback's entry. `first` is the model that it stands in for."""
    exact = next((entry for entry in config.models if entry.model == name), None)
    entry = placed(exact or Listed(name), config, first)
    if exact or entry.base_url or name == AUTO or (full := full_name(name, config.layers)) == name:
        return entry
    return look_up(full, config, first)


def beside(name: str, own: Json, config: Config) -> ModelChoice:
    """A model that works with the goal's `own`, and may be another one of the same server."""
    first = usual_model(config.layers)
    if own.get("base_url") and own["provider"] != "local":
        prefix = "" if own["provider"] == "compatible" else f"{own['provider']}:"
        first = ModelChoice(prefix + own["name"], as_of_today(own, config)["base_url"])
    return choice_of(look_up(name, config, first))


def placed(entry: Listed, config: Config, first: ModelChoice) -> Listed:
    """An address serves only models of the provider that it was given for."""
    if entry.base_url:
        return entry
    same = split_model(entry.model)[0] == split_model(first.model)[0]
    shared = first.base_url if same else None
    return entry._replace(base_url=shared or file_address(entry.model, config.layers))


def choice_of(entry: Listed) -> ModelChoice:
    return ModelChoice(**entry.options())
