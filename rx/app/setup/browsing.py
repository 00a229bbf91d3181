"""`rx model list` and `info`: what is known of models, from wherever they are."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from rx.app.config.layers import Config
from rx.app.setup.sources import (
    every_choice,
    is_bare,
    is_embedded,
    listing_for,
    same_server,
    unused_keys,
)
from rx.core.errors import ModelUnavailable, RxError, UsageError
from rx.core.ports import Say
from rx.host.phrases import did_you_mean
from rx.models.choice import ModelChoice
from rx.models.embedded import fetch
from rx.models.inventory.catalogue import CATALOGUE, Build, Entry, entry_named, entry_of
from rx.models.inventory.embedded import describe, downloaded, on_the_hub
from rx.models.inventory.listing import Listing, Offered, running_engines
from rx.models.inventory.threads import start
from rx.models.providers import EMBEDDED, OLLAMA, split_model

_PATIENCE_S = 30


class Description(NamedTuple):
    name: str
    offered: Offered | None = None  # where it is ready for a goal
    entry: Entry | None = None
    builds: Sequence[Build] = ()
    path: str | None = None


def all_models(config: Config, say: Say) -> list[Offered]:
    """A server that fails is named, and hides no other. Of a cloud, only the chosen models."""
    choices, running = every_choice(config), start(running_engines)
    served = [choice for choice in choices if not (is_embedded(choice) or is_bare(choice))]
    answers = [start(partial(listing_for, choice, running), _PATIENCE_S) for choice in served]
    on_disk, listings, found = downloaded(), list[Listing](), list[Offered]()
    for choice, answer in zip(served, answers, strict=True):
        try:
            listing, name = answer()
        except (RxError, TimeoutError) as error:
            say(f"{choice.model or 'The server'} is left out: {error}")
            continue
        assert listing
        if listing.source.provider.hosted and not listing.trouble:
            found += filter(None, [listing.find(name or "")])
        if listing.source not in [earlier.source for earlier in listings]:
            listings.append(listing)
    listings += [r for r in running() if not any(same_server(r.source, s.source) for s in listings)]
    for (provider, *_), models, trouble in listings:
        if trouble:
            say(f"{trouble.cause}\n{trouble.step}".strip())
        elif provider.hosted:
            say(f"`rx model list {provider.name}` lists all {len(models):,} of its models.")
        else:
            found += models
    for provider in unused_keys(choices):
        say(f"{provider.key_env} is set: `rx model list {provider.name}` asks that cloud.")
    return [*dict.fromkeys(found), *on_disk]


def models_of(choice: ModelChoice) -> Sequence[Offered]:
    if is_embedded(choice):
        return downloaded()
    listing, _ = listing_for(choice, running_engines)
    return _answered(listing).models if listing else ()


def describe_model(choice: ModelChoice, say: Say) -> Description:
    name = split_model(choice.model)[1]
    if is_embedded(choice):
        return _embedded(name, say)
    if is_bare(choice) and name and (entry := entry_named(name)):
        return Description(entry.name, None, entry, entry.builds)
    listing, name = listing_for(choice, running_engines)
    if listing is None:
        return _unserved(name or "", say)
    provider = listing.source.provider
    entry = entry_of(provider.kind, name or "")
    if entry and listing.trouble:
        say(listing.trouble.cause)
        return Description(f"{provider.name}:{name}", None, entry, entry.builds)
    models = _answered(listing).models
    if offered := listing.find(name) if name else next(iter(models), None):
        entry = entry_of(provider.kind, offered.name)
        return Description(offered.model, offered, entry, entry.builds if entry else ())
    if entry:
        return Description(f"{provider.name}:{name}", None, entry, entry.builds)
    step = did_you_mean(name or "", [model.name for model in models])
    if provider.kind == OLLAMA:
        step += f"`rx model pull {provider.name}:{name or 'NAME'}` downloads it."
    wanted = f"no model {name}" if name else "no model"
    raise UsageError(
        f"The server at {listing.source.address.public} has {wanted}. "
        f"{step or '`rx model list` shows what there is.'}".strip()
    )


def is_file_or_repository(name: str) -> bool:
    return name.lower().endswith(".gguf") or bool(fetch.HUB_NAME.fullmatch(name))


def _answered(listing: Listing) -> Listing:
    if trouble := listing.trouble:
        error = UsageError if trouble.kind in ("no_key", "settings") else ModelUnavailable
        raise error(f"{trouble.cause}\n{trouble.step}".strip())
    return listing


def _unserved(name: str, say: Say) -> Description:
    if is_file_or_repository(name):
        return _embedded(name, say)
    if entry := entry_of(OLLAMA, name):
        return Description(f"{OLLAMA}:{name}", None, entry, entry.builds)
    raise UsageError(
        f"Neither the catalogue nor a running server has {name}. "
        f"{did_you_mean(name, [entry.name for entry in CATALOGUE])}"
        "Name its provider, as in ollama:NAME or local:OWNER/REPO."
    )


def _embedded(name: str | None, say: Say) -> Description:
    local = fetch.on_this_machine(name)
    name = local.name if local else name or fetch.default_offer()[0]
    entry = entry_of(EMBEDDED, name)
    known = Description(f"{EMBEDDED}:{name}", None, entry, entry.builds if entry else ())
    if local:
        return known._replace(offered=describe(local), path=str(local.path))
    try:
        return known._replace(builds=on_the_hub(fetch.split_hub_name(name)[0]))
    except ModelUnavailable as error:
        if not entry:
            raise
        say(f"{str(error).partition('. ')[0]}. These figures are the catalogue's.")
        return known
