"""From what the user asked for to a provider, an address and, where it is known, a name."""

from collections.abc import Callable
from typing import NamedTuple

from rx.core.errors import UsageError
from rx.models.addresses import Address, address_for, is_usual, parse_address, usual_addresses
from rx.models.choice import ModelChoice
from rx.models.discovery import running_servers
from rx.models.providers import (
    ANY_SERVERS_KEY,
    COMPATIBLE,
    EMBEDDED,
    OLLAMA,
    PROVIDERS,
    Provider,
    provider_named,
    split_model,
)
from rx.models.spec import Spec


class Target(NamedTuple):
    provider: Provider
    name: str | None  # None: the server's, or the embedded default
    address: Address | None  # None: embedded
    key_env: str | None = None
    discovered: bool = False


def resolve(choice: ModelChoice, recorded: Spec | None, say: Callable[[str], None]) -> Target:
    provider, name = split_model(choice.model)
    if choice.base_url:
        return _at_address(provider, name, parse_address(choice.base_url), recorded)
    if recorded:
        before = provider_named(recorded.provider)
        address = _recorded_address(before, recorded)
        if not (provider or name):
            return Target(before, recorded.name, address, recorded.key_env)
        if provider == before or (not provider and before.name == COMPATIBLE):
            return Target(before, name or before.default_model, address, recorded.key_env)
    if provider:
        name = name or provider.default_model
        return Target(provider, name, _address_of(provider), provider.key_env)
    return _discover(name, say)


def _at_address(
    provider: Provider | None, name: str | None, address: Address, recorded: Spec | None
) -> Target:
    if provider and provider.name == EMBEDDED:
        raise UsageError(
            "The embedded model (-m local) has no address. Drop --base-url and RX_BASE_URL, "
            "or name the server's model with -m."
        )
    if recorded and not (provider or name):
        before = provider_named(recorded.provider)
        old, new = _recorded_address(before, recorded), address_for(before, address)
        if old and old.public == new.public:
            # Naming a server that rx had only come across gives it RX_API_KEY.
            shared = None if before.has_own_key else before.key_env
            return Target(before, recorded.name, new, recorded.key_env or shared)
        if old and before.key_env == ANY_SERVERS_KEY and not before.hosted:
            provider = before  # the server has moved
        elif old and not (before.hosted and is_usual(before, old)):
            # So has this one, but a provider's own key follows only where -m says so.
            return Target(before, recorded.name, new)
    provider = provider or PROVIDERS.get(COMPATIBLE)
    name = name or provider.default_model
    return Target(provider, name, address_for(provider, address), provider.key_env)


def _recorded_address(provider: Provider, recorded: Spec) -> Address | None:
    if not recorded.base_url:
        return None
    address = address_for(provider, parse_address(recorded.base_url))
    # The log has the address without its password, which the config may hold.
    configured = usual_addresses(provider) if provider.like else []
    return next((usual for usual in configured if usual.public == address.public), address)


def _address_of(provider: Provider) -> Address | None:
    usual = usual_addresses(provider)
    if provider.owner:
        return next((server.address for server in running_servers(provider)), usual[0])
    return usual[0] if usual else None


def _discover(name: str | None, say: Callable[[str], None]) -> Target:
    servers = running_servers(say=say)
    for provider, address, models in servers:
        for model in models:
            if name is None or model in (name, f"{name}:latest"):
                # RX_API_KEY was set for some other server than one that rx came across.
                return Target(provider, model, address, discovered=True)
    if name is None:
        return Target(PROVIDERS.get(EMBEDDED), None, None, discovered=True)
    served = [model for server in servers for model in server.models]
    others = f" (they have {', '.join(served[:5])})" if served else ""
    raise UsageError(
        f"No server on this machine has the model {name}{others}. Name its provider, as in "
        f"-m {_likely_provider(name)}:{name}, or its server with --base-url."
    )


def _likely_provider(name: str) -> str:
    """Only ever a suggestion: nothing goes to a cloud on a guess."""
    if name.endswith(".gguf") or "/" in name:
        return EMBEDDED
    for provider in PROVIDERS.list():
        family = (provider.default_model or "").partition("-")[0]
        if provider.hosted and name.startswith(f"{family}-") and ":" not in name:
            return provider.name
    return OLLAMA
