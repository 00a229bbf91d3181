"""The models that are at hand when the user has named none. No key is sent while looking."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rx.core.errors import UsageError
from rx.models.addresses import Address, address_for, parse_address, usual_addresses
from rx.models.endpoint import Endpoint
from rx.models.probes import Prober
from rx.models.providers import COMPATIBLE, EMBEDDED, OLLAMA, PROVIDERS, Provider

TIMEOUT_S = 1.5
_MAX_OFFERS_A_SERVER = 5


class Server(NamedTuple):
    provider: Provider
    address: Address
    models: Sequence[str]  # the likeliest first; none while it loads, or in an empty Ollama


class Offer(NamedTuple):
    label: str
    model: str  # for -m
    base_url: str | None = None


def offers() -> list[Offer]:
    """Running servers' models, then providers that are set up, then the embedded model."""
    from rx.models.embedded import fetch

    found = []
    for provider, address, models in running_servers():
        bare = provider.name == COMPATIBLE
        for name in models[:_MAX_OFFERS_A_SERVER]:
            label = f"{name}, on {'the server' if bare else provider.name} at {address.public}"
            found.append(Offer(label, name if bare else f"{provider.name}:{name}", address.public))
    for provider in PROVIDERS.list():
        has_key = bool(os.environ.get(provider.key_env or "", "").strip())
        name = provider.default_model or ""
        model = f"{provider.name}:{name}".removesuffix(":")
        if provider.like and (has_key or not provider.key_env):
            found.append(Offer(f"{model}, from the config", model))
        elif provider.hosted and has_key:
            found.append(Offer(f"{name}, in {provider.name}'s cloud ({provider.key_env})", model))
    if fetch.engine_installed():
        name, size = fetch.default_offer()
        download = f"a download of {size / 1e9:.1f} GB" if size else "already downloaded"
        # No name is saved, so that the default can still fall back to a smaller model.
        found.append(Offer(f"{name}, embedded ({download})", EMBEDDED))
    return found


def discovery_addresses(providers: Sequence[Provider]) -> list[Address]:
    setting = os.environ.get("RX_DISCOVER", "").strip()
    if setting.lower() == "off":
        return []
    if setting:
        return [parse_address(url, "RX_DISCOVER") for url in setting.split(",") if url.strip()]
    # One from the config may be anywhere, and is used only where it is named.
    own = [provider for provider in providers if not (provider.hosted or provider.like)]
    return list(dict.fromkeys(address for row in own for address in usual_addresses(row)))


def running_servers(
    only: Provider | None = None, say: Callable[[str], None] | None = None
) -> list[Server]:
    """In the order of their addresses. With `say`, a server that is loading is waited for."""
    addresses = discovery_addresses([only] if only else PROVIDERS.list())
    answers: dict[Address, Server | None] = {}

    def look(address: Address) -> None:
        answers[address] = identify(address)

    threads = [threading.Thread(target=look, args=(a,), daemon=True) for a in addresses]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + 4 * TIMEOUT_S
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    servers = [server for address in addresses if (server := answers.get(address))]
    loading = [server for server in servers if server.provider.name != OLLAMA]
    if say and loading and not any(server.models for server in servers):
        servers = list(filter(None, [identify(loading[0].address, say)]))
    return [server for server in servers if server.models and only in (None, server.provider)]


def identify(address: Address, say: Callable[[str], None] | None = None) -> Server | None:
    address = address if address.path else address._replace(path="/v1")
    try:
        endpoint = Endpoint(address)
    except UsageError:
        return None  # a broken proxy setting must not hide the other servers
    with endpoint:
        prober = Prober(endpoint, say, TIMEOUT_S)
        if prober.is_ollama():
            ollama = PROVIDERS.get(OLLAMA)
            return Server(ollama, address_for(ollama, address), usable_ollama_models(prober))
        listed = prober.models()
        if not (listed or prober.loading):
            return None
    owner = listed[0].owner if listed else ""
    known = next((row for row in PROVIDERS.list() if owner and row.owner == owner), None)
    return Server(known or PROVIDERS.get(COMPATIBLE), address, [m.name for m in listed])


def usable_ollama_models(prober: Prober) -> list[str]:
    """Each question costs Ollama a read of the model's file, so only the first few are vetted."""
    usable: list[str] = []
    for name in prober.ollama_models():
        if len(usable) >= _MAX_OFFERS_A_SERVER or prober.ollama_can_chat(name):
            usable.append(name)
    return usable
