"""The servers that the user has chosen, which alone may be in a cloud or be sent a key."""

import os
from collections.abc import Callable, Sequence

from rx.app.config.layers import AUTO, Config, chosen_model, usual_model, with_config
from rx.app.config.models import configured_models
from rx.app.options import Options
from rx.models.choice import ModelChoice
from rx.models.inventory.listing import Listing, Source, list_models
from rx.models.providers import EMBEDDED, PROVIDERS, Provider, split_model
from rx.models.resolve import resolve

CHOOSING_KEYS = ("model", "base_url", "models")  # a config with one of them has its model


def usual_choice(flags: Options, config: Config) -> ModelChoice | None:
    """What a goal with these flags would ask for, if that is one model."""
    options = with_config(flags, config)
    if options.model == AUTO and not config.models:
        usual = usual_model(config.layers, options.base_url, environment=True)
        options = options._replace(model=usual.model, base_url=usual.base_url)
    if options.model == AUTO or not (options.model or options.base_url):
        return None
    return chosen_model(options)


def every_choice(config: Config) -> list[ModelChoice]:
    """The usual model, the config's others, and the config's providers that none of them names."""
    choices = [*filter(None, [usual_choice(Options(), config)]), *configured_models(config)]
    named = [split_model(choice.model)[0] for choice in choices]
    choices += [ModelChoice(p.name) for p in PROVIDERS.list() if p.like and p not in named]
    unique: dict[object, ModelChoice] = {}
    for choice in choices:
        unique.setdefault((choice.model, choice.base_url), choice)
    return list(unique.values())


def is_embedded(choice: ModelChoice) -> bool:
    provider = split_model(choice.model)[0]
    return provider is not None and provider.name == EMBEDDED and not choice.base_url


def is_bare(choice: ModelChoice) -> bool:
    """A name with neither a provider nor an address: some running server has to know it."""
    return not (split_model(choice.model)[0] or choice.base_url)


def source_of(choice: ModelChoice) -> tuple[Source, str | None]:
    """The server and the model's name there, as a goal finds them. Not for an embedded model."""
    target = resolve(choice, None, lambda _: None)
    assert target.address
    return Source(target.provider, target.address, target.key_env), target.name


def listing_for(
    choice: ModelChoice, running: Callable[[], Sequence[Listing]]
) -> tuple[Listing | None, str | None]:
    """No listing where no running server knows a bare name."""
    if is_bare(choice):
        name = split_model(choice.model)[1] or ""
        return next((listing for listing in running() if listing.find(name)), None), name
    source, known = source_of(choice)
    return list_models(source, known), known


def same_server(one: Source, other: Source) -> bool:
    return one.address.root.public == other.address.root.public


def unused_keys(choices: Sequence[ModelChoice]) -> list[Provider]:
    """The cloud providers whose key is set although nothing names them."""
    named = [split_model(choice.model)[0] for choice in choices]
    hosted = [p for p in PROVIDERS.list() if p.hosted and p not in named]
    return [p for p in hosted if os.environ.get(p.key_env or "", "").strip()]
