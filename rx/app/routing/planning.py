"""Makes a goal's chain from its options, the config and its record. No model is opened."""

import os

from rx.app.config.layers import AUTO, Config, as_of_today, chosen_model, in_full, usual_model
from rx.app.config.listing import Listed
from rx.app.config.models import choice_of, look_up, placed, until_none
from rx.app.options import Options
from rx.app.routing.chain import Chain, Link, chain_of
from rx.app.routing.policies import require_router
from rx.app.routing.vetting import vet
from rx.core.errors import UsageError
from rx.core.events import Json, RunConfigured
from rx.core.ports import Say
from rx.models.addresses import address_for, parse_address
from rx.models.choice import ModelChoice
from rx.models.providers import COMPATIBLE, EMBEDDED, misspelt_provider, provider_named, split_model
from rx.models.resolve import resolve
from rx.models.spec import spec_of


def plan(settings: RunConfigured, options: Options, config: Config, say: Say) -> Chain:
    recorded = settings.options.get("routing")
    before = chain_of(recorded, config) if recorded else None
    if before is None and settings.model:
        before = Chain([_recorded_link(as_of_today(settings.model, config))])
    if options.model == AUTO and config.models:
        chain = Chain(_listed(options, config, say), "step" if config.route == "step" else "goal")
    elif options.model == AUTO:
        chain = Chain([_first(_usual(options, config), None, say)])
    elif options.model or before is None:
        choice = chosen_model(options)
        choice = choice._replace(effort=options.effort or settings.model.get("effort"))
        chain = Chain([_first(choice, _meant(options.model, before), say)])
    else:
        chain = _continued(before, options)
    links = [link for link in chain.links if not link.is_fallback]
    if options.fallback:
        links += _fallbacks(options, links[0], config, say)
    elif options.model and before:
        links += [link._replace(stuck=False) for link in before.links if link.is_fallback]
    else:
        links = chain.links
    current = chain.links[chain.at].identity
    links = _share_key(_without_repeats(links), options.base_url)
    at = next((n for n, link in enumerate(links) if link.identity == current), None)
    if at is None:  # the goal was with a fallback that has now been replaced
        at = next((n for n, link in enumerate(links) if not link.stuck), 0)
    router = options.router or (before.router if before else None)
    if options.router:
        require_router(options.router, config)
    return Chain(links, chain.by, at, router, None if options.router else chain.chosen_for)


def _recorded_link(model: Json) -> Link:
    spec = spec_of(model)
    return Link(spec.provider, spec.name, spec.base_url, spec.key_env, effort=spec.effort)


def _link(choice: ModelChoice, beside: Link | None, say: Say) -> tuple[Link, bool]:
    """Also whether rx came across it by itself."""
    if not (choice.model or "").strip().isprintable():
        raise UsageError("The model's name holds characters that can't be printed. Retype it.")
    recorded = spec_of(beside._asdict() | {"name": beside.label}) if beside else None
    target = resolve(choice, recorded, say)
    name, url = target.name, in_full(target.address) if target.address else None
    if name and target.provider.name == EMBEDDED and name.lower().endswith(".gguf"):
        name = os.path.abspath(os.path.expanduser(name))  # a resume may come from any folder
    link = Link(target.provider.name, name, url, target.key_env, choice.tool_mode)
    window = choice.context_window
    link = link._replace(context_window=window, window=window, effort=choice.effort)
    return link, target.discovered


def _first(choice: ModelChoice, beside: Link | None, say: Say) -> Link:
    link, discovered = _link(choice, beside, say)
    if discovered and link.base_url:
        say(f"Using {link.label}, at {link.public_url}.")
    return link


def _meant(model: str | None, before: Chain | None) -> Link | None:
    """On a resume, the recorded model whose address a new -m takes."""
    provider, _ = split_model(model)
    links = before.links if before else []
    same = [link for link in links if link.provider == (provider.name if provider else COMPATIBLE)]
    named = [link for link in links if link.label == model]
    return next(iter(named + same), None)


def _usual(options: Options, config: Config) -> ModelChoice:
    usual = usual_model(config.layers, options.base_url, environment=True)
    return ModelChoice(
        usual.model,
        usual.base_url,
        options.tool_mode or usual.tool_mode,
        options.context_window or usual.context_window,
        options.effort or usual.effort,
    )


def _entry(entry: Listed, effort: str | None, say: Say) -> Link:
    link, _ = _link(choice_of(entry)._replace(effort=entry.effort or effort), None, say)
    return link._replace(good_for=entry.good_for, vision=entry.vision, tools=entry.tools)


def _listed(options: Options, config: Config, say: Say) -> list[Link]:
    """One that is missing today must not keep the others from working."""
    links = []
    for entry in config.models:
        entry = placed(entry, config, ModelChoice(None, options.base_url))
        entry = entry._replace(context_window=entry.context_window or options.context_window)
        try:
            link = _entry(entry, options.effort, say)
            vet(link)
        except UsageError as fault:
            say(f"Leaving out {entry.model}. {fault}")
            continue
        links.append(link._replace(tool_mode=options.tool_mode or link.tool_mode))
    if not links:
        raise UsageError("No model in `models` can be used. Mend the list, or name one with -m.")
    return links


def _fallbacks(options: Options, first: Link, config: Config, say: Say) -> list[Link]:
    beside = ModelChoice(None if first.provider == COMPATIBLE else first.provider, first.base_url)
    if options.model == AUTO and options.base_url:
        beside = ModelChoice(None, options.base_url)
    links = []
    for name in until_none(list(options.fallback)):
        if name == AUTO:
            raise UsageError("--fallback takes a model's name. To have rx choose, use -m auto.")
        try:
            link = _entry(look_up(name, config, beside), options.effort or first.effort, say)
            vet(link)
        except UsageError as fault:
            raise UsageError(f"--fallback {name!r}: {misspelt_provider(name) or fault}") from fault
        if (link.provider, link.public_url) == (first.provider, first.public_url):
            link = link._replace(key_env=first.key_env)
        links.append(link._replace(is_fallback=True))
    return links


def _continued(chain: Chain, options: Options) -> Chain:
    """A resume that names no model. What it says of one applies to the model at work."""
    if options.base_url:
        chain = _moved(chain, options.base_url)
    links = [link._replace(effort=options.effort or link.effort) for link in chain.links]
    current = links[chain.at]
    links[chain.at] = current._replace(
        tool_mode=options.tool_mode or current.tool_mode,
        context_window=options.context_window or current.context_window,
    )
    return chain._replace(links=links)


def _moved(chain: Chain, url: str) -> Chain:
    """The first model's server has moved, with every model on it."""
    at = 0 if chain.by == "order" else chain.at
    own = chain.links[at]
    provider = provider_named(own.provider)
    if provider.hosted or not own.base_url:
        raise UsageError(f"--base-url alone does not move {own.label}. Name the model with -m too.")
    address = address_for(provider, parse_address(url))
    key_env = provider.key_env
    if provider.has_own_key:
        key_env = own.key_env if address.public == own.public_url else None
    links = [
        link._replace(base_url=in_full(address), key_env=key_env)
        if (link.provider, link.public_url) == (own.provider, own.public_url)
        else link
        for link in chain.links
    ]
    return chain._replace(links=links, at=chain.at if own.stuck else at)


def _without_repeats(links: list[Link]) -> list[Link]:
    unique: dict[object, Link] = {}
    for link in links:
        unique.setdefault(link.identity, link)
    return list(unique.values())


def _share_key(links: list[Link], given_url: str | None) -> list[Link]:
    """Every server of one's own reads RX_API_KEY, but it was set for only one of them."""
    shared = provider_named(COMPATIBLE).key_env
    urls = [given_url, *(link.base_url for link in links if link.key_env == shared)]
    owner = next((parse_address(url).origin for url in urls if url), None)
    return [
        link._replace(key_env=None)
        if link.key_env == shared and link.base_url and parse_address(link.base_url).origin != owner
        else link
        for link in links
    ]
