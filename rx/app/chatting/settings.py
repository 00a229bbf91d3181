"""The options that a chat gives its goals, and the model that it talks with."""

import os
from collections.abc import Sequence
from contextlib import suppress

from rx.app.chatting.log import CONFIGURED, Entry
from rx.app.config.layers import AUTO, Config, chosen_model, load_config, with_config, with_profile
from rx.app.config.models import choice_of, configured_models, placed
from rx.app.inputs import STDIN
from rx.app.options import LISTS, OPTIONS, Options, flag_of, options_of, resolve_folder
from rx.app.setup.sources import is_bare, is_embedded, listing_for, usual_choice
from rx.app.starting import prepare_goal
from rx.core.errors import RxError, UsageError
from rx.core.events import Json
from rx.core.ports import Say
from rx.host.masking import Masker
from rx.memory.reading.secrets import masked
from rx.models.choice import ModelChoice
from rx.models.providers import split_model

NOT_FOR_A_CHAT = ("detach", "json", "quiet")
_OF_ONE_MODEL = ("base_url", "tool_mode", "context_window", "router")


def anchored(flags: Options) -> Options:
    """With paths that hold from any folder, since a chat can be resumed from there."""
    if STDIN in flags.attach:
        raise UsageError("A chat reads its messages from standard input. Give --attach a file.")
    flow = os.path.abspath(flags.flow) if flags.flow and os.path.isfile(flags.flow) else flags.flow
    return flags._replace(attach=tuple(map(os.path.abspath, flags.attach)), flow=flow)


def vetted_config(flags: Options, say: Say) -> Config:
    """Options that no goal would take are refused before the chat begins."""
    return prepare_goal("(a goal of the chat)", None, flags, "goal", say).config


def config_of(flags: Options) -> Config:
    quietly = load_config(resolve_folder(flags.workspace), lambda text: None)
    return with_profile(quietly, flags.profile)


def given(flags: Options) -> Json:
    return {name: value for name, value in flags._asdict().items() if value not in (None, ())}


def as_recorded(flags: Options, masker: Masker) -> Json:
    def hidden(value: object) -> object:
        if isinstance(value, tuple):
            return list(map(hidden, value))
        return masked(value, masker) if isinstance(value, str) else value

    return {name: hidden(value) for name, value in given(flags).items()}


def overridden(below: Options, above: Options) -> Options:
    """As on a goal's resume: a value replaces the earlier one, and a list adds to it."""
    if above.model:
        below = for_model(below, above.model)
    lists: Json = {n: tuple(dict.fromkeys(getattr(below, n) + getattr(above, n))) for n in LISTS}
    return below._replace(**given(above) | lists)


def resumed(entries: Sequence[Entry], flags: Options, masker: Masker) -> Options:
    recorded: Json = next(
        (e.data["options"] for e in reversed(entries) if e.type == CONFIGURED), {}
    )
    known = {"workspace": entries[0].data["workspace"]}
    known |= {name: value for name, value in recorded.items() if name in OPTIONS}
    for name, again in as_recorded(flags, masker).items():
        if name in LISTS and isinstance(known.get(name), list):
            known[name] = [item for item in known[name] if item not in again]
    merged = overridden(options_of(known, lambda name: f"The chat's {flag_of(name)}"), flags)
    for name, value in given(merged).items():
        if "[secret:" in str(value) and value != getattr(flags, name):
            raise UsageError(
                f"This chat's {flag_of(name)} held a secret, which was not stored. Give it again."
            )
    return merged


def for_model(flags: Options, model: str) -> Options:
    """An address serves only the provider that it was given for: no other's key may go there."""
    if model == flags.model:
        return flags
    is_beside = split_model(model)[0] == split_model(flags.model)[0]
    cleared: Json = dict.fromkeys(_OF_ONE_MODEL)
    return flags._replace(**cleared)._replace(
        model=model, base_url=flags.base_url if is_beside else None
    )


def has_a_model(flags: Options, config: Config) -> bool:
    options = with_config(flags, config)
    return bool(options.model or options.base_url)


def routers_model(flags: Options, config: Config) -> ModelChoice:
    """That of its goals. Where those are routed, the first of the config's `models`."""
    options = with_config(flags, config)
    if options.model == AUTO and config.models:
        return choice_of(placed(config.models[0], config, ModelChoice(None, options.base_url)))
    unnamed = options._replace(model=None, base_url=None)
    return usual_choice(flags, config) or chosen_model(unnamed)


def model_names(flags: Options, config: Config) -> list[str]:
    """For completion. It asks the servers, so it may take seconds."""
    from rx.app.setup.browsing import all_models

    names = [choice.model for choice in configured_models(config)]
    with suppress(RxError):
        current = routers_model(flags, config)
        if not (is_bare(current) or is_embedded(current)):
            listing, _ = listing_for(current, tuple)
            names += [model.model for model in listing.models if model.chat] if listing else []
        names += [model.model for model in all_models(config, lambda text: None) if model.chat]
    return list(dict.fromkeys(filter(None, names)))
