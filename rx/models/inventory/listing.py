"""The models that a server offers, or why it does not tell. Nothing here makes one load or run."""

import re
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rx.core.errors import UsageError
from rx.core.events import Json
from rx.host.phrases import label_of
from rx.models.addresses import Address
from rx.models.discovery import discovery_addresses, identify
from rx.models.endpoint import Endpoint, MissingKey, require_key
from rx.models.explain import cause, next_step
from rx.models.facts import of_listing
from rx.models.failures import Failure
from rx.models.inventory.threads import start
from rx.models.probes import NOT_FOR_CHAT, Prober, can_generate, entries_of, ollama_tags
from rx.models.providers import COMPATIBLE, OLLAMA, PROVIDERS, Provider
from rx.models.spec import Spec
from rx.models.values import as_count, as_object, as_text

_TIMEOUT_S, _CLOUD_TIMEOUT_S = 3.0, 10.0
_DETAILS_S = 3.0  # for the questions about single models, each of which makes Ollama read a file


class Offered(NamedTuple):
    """None means that the server did not say."""

    provider: str
    name: str
    base_url: str | None = None
    size: int | None = None
    quantisation: str | None = None
    window: int | None = None
    tools: bool | None = None
    loaded: bool = False
    chat: bool = True
    cloud: bool = False

    @property
    def model(self) -> str:
        """What to give -m."""
        return label_of(self.provider, self.name)


class Source(NamedTuple):
    provider: Provider
    address: Address
    key_env: str | None = None


class Trouble(NamedTuple):
    kind: str  # a failure's, or `loading`, `no_key` or `settings`
    cause: str
    step: str


class Listing(NamedTuple):
    source: Source
    models: tuple[Offered, ...] = ()
    trouble: Trouble | None = None

    def find(self, name: str) -> Offered | None:
        spellings = [name]
        if self.source.provider.kind == OLLAMA:
            spellings += [name.lower(), f"{name}:latest", f"{name}:latest".lower()]
        elif self.source.provider.wire == "gemini":
            spellings += [name.removeprefix("models/")]
        return next((model for model in self.models if model.name in spellings), None)


def connect_to(source: Source) -> Endpoint:
    return Endpoint(source.address, require_key(*source), source.provider)


def trouble_of(failure: Failure, source: Source, endpoint: Endpoint) -> Trouble:
    spec = Spec(source.provider.name, "NAME", source.address.public, source.key_env)
    what = cause(failure, spec, endpoint)
    if failure.status == 503 and "loading" in failure.message.lower():
        return Trouble("loading", what, "Wait until it has loaded its model.")
    if failure.kind == "not_found":  # no model was named, so it is the route that is missing
        if source.address.path.endswith("/v1"):
            step = "It may serve a model without listing any. `rx doctor --call` tries a request."
            return Trouble(failure.kind, what, step)
        hint = ": it usually ends in /v1" if source.provider.kind == COMPATIBLE else ""
        return Trouble(failure.kind, what, f"Check the server's address{hint}.")
    return Trouble(failure.kind, what, next_step(failure, spec))


def list_models(source: Source, first: str | None = None) -> Listing:
    """`first` names the model whose details matter most."""
    try:
        endpoint = connect_to(source)
    except MissingKey as error:
        what, _, step = str(error).partition(". ")
        return Listing(source, trouble=Trouble("no_key", f"{what}.", step))
    except UsageError as error:
        return Listing(source, trouble=Trouble("settings", str(error), ""))
    with endpoint:
        try:
            return _list(source, endpoint, first)
        except Failure as failure:
            return Listing(source, trouble=trouble_of(failure, source, endpoint))


def running_engines() -> list[Listing]:
    """Like discovery, it sends no key. Unlike it, it also finds an Ollama that has no model yet."""
    addresses = dict.fromkeys(discovery_addresses(PROVIDERS.list()))
    answers = [start(partial(_look, address), 4 * _TIMEOUT_S) for address in addresses]
    found = []
    for answer in answers:
        try:
            found.append(answer())
        except (TimeoutError, UsageError):
            continue  # what hangs, or lies behind a broken proxy, must not hide the others
    return [listing for listing in found if listing]


def _look(address: Address) -> Listing | None:
    server = identify(address)
    return list_models(Source(server.provider, server.address)) if server else None


def _list(source: Source, endpoint: Endpoint, first: str | None) -> Listing:
    provider, address = source.provider, source.address
    timeout_s = _CLOUD_TIMEOUT_S if provider.hosted else _TIMEOUT_S
    blank = Offered(provider.name, "", address.public, cloud=provider.hosted)

    def ask(url: str) -> Json:
        return as_object(endpoint.fetch(url, timeout_s=timeout_s))

    if provider.kind == OLLAMA:
        found = [_read_tag(tag, blank) for tag in ollama_tags(address.root, ask)]
    else:
        found = [_read_entry(entry, blank) for entry in entries_of(address, provider, ask)]
    models = {model.name: model for model in found if model.name}
    if not provider.hosted:
        wanted = Listing(source, tuple(models.values())).find(first or "")
        order = dict.fromkeys([*([wanted.name] if wanted else []), *models])
        models |= {m.name: m for m in _in_detail([models[name] for name in order], endpoint)}
    ranked = sorted(models.values(), key=lambda model: (not model.chat, not model.loaded))
    window = provider.context_window
    return Listing(source, tuple(m._replace(window=window or m.window) for m in ranked))


def _in_detail(models: list[Offered], endpoint: Endpoint) -> Iterator[Offered]:
    provider, prober = endpoint.provider, Prober(endpoint, None, _TIMEOUT_S)
    deadline = time.monotonic() + _DETAILS_S
    for model in models:
        facts = prober.facts(provider.name, model.name)
        if provider.kind == OLLAMA and not (model.cloud or prober.ollama_can_chat(model.name)):
            model = model._replace(chat=False)
        tools = model.tools if facts.has_tools is None else facts.has_tools
        yield model._replace(window=facts.window or model.window, tools=tools)
        has_more_to_tell = facts.is_ollama or facts.self_hosted
        if time.monotonic() > deadline or not has_more_to_tell:
            return


def _read_tag(tag: Json, blank: Offered) -> Offered:
    return blank._replace(
        name=tag["name"],
        size=None if tag.get("remote_host") else as_count(tag.get("size")),
        quantisation=_word(as_object(tag.get("details")).get("quantization_level")),
        loaded=tag["loaded"],
        cloud=blank.cloud or bool(tag.get("remote_host")),
    )


def _read_entry(entry: Json, blank: Offered) -> Offered:
    name, facts = entry["id"], of_listing(entry)
    return blank._replace(
        name=name,
        size=as_count(as_object(entry.get("meta")).get("size")),
        window=facts.window,
        tools=facts.has_tools,
        loaded=as_object(entry.get("status")).get("value") == "loaded",
        chat=can_generate(entry) and not re.search(NOT_FOR_CHAT, name),
    )


def _word(value: object) -> str | None:
    text = as_text(value)
    return text if re.fullmatch(r"[\w.-]{1,20}", text, re.ASCII) and text != "unknown" else None
