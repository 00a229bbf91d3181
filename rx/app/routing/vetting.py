"""What can be found wrong with a model without loading it, and without asking any cloud."""

import os

from rx.app.budgeting import unknown_price
from rx.app.config.layers import Config
from rx.app.prices import has_price
from rx.app.routing.chain import Chain, Link
from rx.app.wiring import Wiring
from rx.core.errors import UsageError
from rx.core.events import RunConfigured
from rx.models.addresses import parse_address
from rx.models.endpoint import Endpoint, key_in, require_key
from rx.models.probes import Prober
from rx.models.providers import OLLAMA, provider_named

_TIMEOUT_S = 1.5


def vet_chain(chain: Chain, settings: RunConfigured, wiring: Wiring) -> None:
    """So that a fault shows now, and not in the hour when a fallback is needed."""
    for number, link in enumerate(chain.links):
        if settings.options.get("max_cost") and not link.stuck:
            require_price(link, wiring.config)
        if link.is_fallback and number != chain.at and (doubt := _doubt_about(link)):
            wiring.say(doubt)


def vet(link: Link) -> None:
    if link.base_url:
        require_key(provider_named(link.provider), parse_address(link.base_url), link.key_env)
        return
    from rx.models.embedded import fetch

    if not fetch.engine_installed():
        raise UsageError("This rx has no embedded engine. Install it, or name another model.")
    if link.name and link.name.lower().endswith(".gguf"):
        if not os.path.isfile(link.name):
            raise UsageError(f"There is no file {link.name}. Check the path.")
    elif link.name and not fetch.HUB_NAME.fullmatch(link.name):
        raise UsageError("That is no hub repository or file. Use local:OWNER/REPO or FILE.gguf.")


def _doubt_about(link: Link) -> str | None:
    """Only a doubt: some servers answer to any name, and a model may be pulled in time."""
    provider = provider_named(link.provider)
    if provider.hosted or not (link.base_url and link.name):
        return None
    with Endpoint(parse_address(link.base_url), key_in(link.key_env), provider) as endpoint:
        prober = Prober(endpoint, timeout_s=_TIMEOUT_S)
        is_ollama = provider.kind == OLLAMA
        names = prober.ollama_models() if is_ollama else [m.name for m in prober.models()]
    if prober.unreachable:
        return f"The fallback {link.label} does not answer at {link.public_url}. Start its server."
    if not names or link.name in names or f"{link.name}:latest" in names:
        return None
    return (
        f"The server at {link.public_url} does not list the fallback {link.name}. "
        f"Check the name: it has {', '.join(names[:5])}."
    )


def require_price(link: Link, config: Config) -> None:
    """One whose name only its server knows is asked about again once it is open."""
    if link.name and not has_price(link.provider, link.name, config.prices):
        raise unknown_price(link.name)
