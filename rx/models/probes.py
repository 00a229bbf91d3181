"""What a server says about itself. Any answer is tolerated, and an odd one means "unknown"."""

import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from rx.core.events import Json
from rx.models.addresses import Address, is_usual
from rx.models.endpoint import Endpoint
from rx.models.facts import Facts, completed, of_family, of_listing
from rx.models.failures import Failure
from rx.models.providers import (
    CLOUD_WIRES,
    COMPATIBLE,
    EMBEDDED,
    LLAMACPP,
    LMSTUDIO,
    OLLAMA,
    Provider,
    provider_named,
)
from rx.models.values import as_count, as_object, as_objects, as_text, scrub

TIMEOUT_S = 3.0
LOADING_POLL_S, MAX_LOADING_S = 0.25, 600.0
_UNCONFIGURED_WINDOW = 4096  # of Ollama and LM Studio, on a machine with little memory
_MAX_PAGES = 50
_PAGE_SIZES = {"messages": ("limit=1000",), "gemini": ("pageSize=1000",)}
NOT_FOR_CHAT = r"(?i)embed|rerank|whisper|(^|[-/])tts|dall-e|moderation"


class Listed(NamedTuple):
    name: str
    owner: str = ""
    window: int | None = None


class Prober:
    """Asks one server. Once that has proved absent or silent, it is not waited for again."""

    def __init__(
        self,
        endpoint: Endpoint,
        say: Callable[[str], None] | None = None,  # given one, it waits for a model that loads
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        self.failure: Failure | None = None
        self._endpoint, self._say, self._timeout_s = endpoint, say, timeout_s
        self._base, self._root = endpoint.address, endpoint.address.root
        self._answers: dict[str, Json] = {}

    @property
    def unreachable(self) -> bool:
        kinds = ("connection", "certificate", "proxy", "timeout")
        return self.failure is not None and self.failure.kind in kinds

    @property
    def loading(self) -> bool:
        failure = self.failure
        return bool(failure and failure.status == 503 and "loading" in failure.message.lower())

    def models(self) -> list[Listed]:
        """The chat models in the server's listing, those in memory first."""
        entries = self._entries()
        entries.sort(key=lambda entry: as_object(entry.get("status")).get("value") != "loaded")
        listed = [
            Listed(e["id"], as_text(e.get("owned_by")), of_listing(e).window) for e in entries
        ]
        named = [model for model in listed if model.name]
        return sorted(named, key=lambda model: bool(re.search(NOT_FOR_CHAT, model.name)))

    def is_ollama(self) -> bool:
        tags = self._ask(self._root.url("/api/tags"))
        return isinstance(tags.get("models"), list) and "data" not in tags  # llama-server has both

    def ollama_models(self) -> list[str]:
        """The models that run on the server's own machine, those in memory first."""
        tags = sorted(ollama_tags(self._root, self._ask), key=lambda tag: not tag["loaded"])
        return [tag["name"] for tag in tags if tag["name"] and not tag.get("remote_host")]

    def ollama_can_chat(self, name: str) -> bool:
        shown = self._show(name)
        capabilities = shown.get("capabilities")
        can_chat = not isinstance(capabilities, list) or "completion" in capabilities
        return can_chat and not shown.get("remote_host")

    def facts(self, provider: str, name: str) -> Facts:
        """What the server says of the model, and for the rest what its family is known for."""
        row = provider_named(provider)
        as_a_cloud = row.hosted or row.wire in CLOUD_WIRES
        facts = self._cloud_facts(row, name) if as_a_cloud else self._server_facts(row.kind, name)
        if row.kind in (OLLAMA, LLAMACPP, EMBEDDED) or facts.is_ollama:
            return facts  # a name says nothing of the window that these were started with
        facts = completed(facts, of_family(name))
        return completed(facts, Facts(preferred_window=row.usual_window))

    def _cloud_facts(self, row: Provider, name: str) -> Facts:
        if row.wire == "ollama":
            return self._ollama_facts(name)
        if row.wire == "chat_completions":
            return self._listed_facts(name)
        facts = Facts()
        if row.wire != "responses":  # whose listing has nothing but names
            page = f"/models/{quote(name.removeprefix('models/'), safe='')}"
            facts = of_listing(self._ask(self._base.url(page)))
        if facts.window or row.wire == "gemini" or is_usual(provider_named(row.kind), self._base):
            return facts
        return self._server_facts(COMPATIBLE, name)  # local servers speak these protocols too

    def _server_facts(self, kind: str, name: str) -> Facts:
        if kind == OLLAMA:
            return self._ollama_facts(name)
        if kind in (COMPATIBLE, LLAMACPP, EMBEDDED):
            facts = self._llama_server_facts(name)
            if facts != Facts() or kind != COMPATIBLE:
                return facts._replace(self_hosted=True)
        facts = self._listed_facts(name)
        if facts.window:
            return facts
        owners = {model.owner for model in self.models()}
        if kind == LMSTUDIO or provider_named(LMSTUDIO).owner in owners:
            return self._lm_studio_facts(name)
        if kind == COMPATIBLE and self.is_ollama():
            facts = self._ollama_facts(name)
            # Only Ollama's own API can set the window.
            window = facts.preferred_window or self._loaded_window(name) or _UNCONFIGURED_WINDOW
            return facts._replace(preferred_window=window, self_hosted=True)
        return facts

    def _entries(self) -> list[Json]:
        try:
            entries = entries_of(self._base, self._endpoint.provider, self._ask)
            return list(filter(can_generate, entries))
        except Failure:
            return []

    def _listed_facts(self, name: str) -> Facts:
        return of_listing(next((e for e in self._entries() if e.get("id") == name), {}))

    def _lm_studio_facts(self, name: str) -> Facts:
        entries = as_objects(self._ask(self._root.url("/api/v0/models")).get("data"))
        if not (entry := next((e for e in entries if e.get("id") == name), None)):
            return Facts()
        loaded = as_count(entry.get("loaded_context_length"))
        return Facts(
            window=loaded or as_count(entry.get("max_context_length")) or None,
            preferred_window=loaded or _UNCONFIGURED_WINDOW,
            can_see={"vlm": True, "llm": False}.get(as_text(entry.get("type"))),
            self_hosted=True,
        )

    def _loaded_window(self, name: str) -> int | None:
        running = as_objects(self._ask(self._root.url("/api/ps")).get("models"))
        own = (model for model in running if model.get("name") in (name, f"{name}:latest"))
        return as_count(next(own, {}).get("context_length"))

    def _llama_server_facts(self, name: str) -> Facts:
        # Without `autoload`, asking a server in router mode would load the model.
        url = self._root.url("/props", f"model={quote(name, safe='')}", "autoload=false")
        props = self._ask(url)
        has_tools = as_object(props.get("chat_template_caps")).get("supports_tools")
        window = as_count(as_object(props.get("default_generation_settings")).get("n_ctx"))
        can_see = as_object(props.get("modalities")).get("vision")
        return Facts(
            has_tools if isinstance(has_tools, bool) else None,
            window or None,
            can_see=can_see if isinstance(can_see, bool) else None,
        )

    def _ollama_facts(self, name: str) -> Facts:
        shown = self._show(name)
        info, capabilities = as_object(shown.get("model_info")), shown.get("capabilities")
        trained = as_count(info.get(f"{as_text(info.get('general.architecture'))}.context_length"))
        configured = re.search(r"(?m)^num_ctx\s+(\d{1,9})$", as_text(shown.get("parameters")))
        preferred = int(configured[1]) if configured else None
        facts = Facts(None, trained or None, preferred, is_ollama=True)
        if not isinstance(capabilities, list):
            return facts
        return facts._replace(
            has_tools="tools" in capabilities,
            can_think="thinking" in capabilities,
            can_see="vision" in capabilities,
        )

    def _show(self, name: str) -> Json:
        return self._ask(self._root.url("/api/show"), {"model": name})

    def _ask(self, url: str, body: Json | None = None) -> Json:
        question = f"{url} {body}"
        if question not in self._answers and not self.unreachable:
            self._answers[question] = self._fetch(url, body)
            if self.loading and self._say:
                self._say("Waiting for the server to load its model.")
                self._say, deadline = None, time.monotonic() + MAX_LOADING_S
                while self.loading and time.monotonic() < deadline:
                    time.sleep(LOADING_POLL_S)
                    self._answers[question] = self._fetch(url, body)
        return self._answers.get(question, {})

    def _fetch(self, url: str, body: Json | None) -> Json:
        self.failure = None
        try:
            return as_object(self._endpoint.fetch(url, body, timeout_s=self._timeout_s))
        except Failure as failure:
            self.failure = failure
            return {}


def entries_of(base: Address, provider: Provider, ask: Callable[[str], Json]) -> Iterator[Json]:
    """OpenAI's listing, and Anthropic's and Gemini's, which come in pages. Each has an `id`."""
    queries: list[tuple[str, ...]] = [()]
    while len(queries) <= _MAX_PAGES:
        page = ask(base.url("/models", *_PAGE_SIZES.get(provider.wire, ()), *queries[-1]))
        if not page.keys() & {"data", "models"}:
            raise Failure("not_api", "its answer is no list of models")
        for entry in as_objects(page.get("data", page.get("models"))):
            name = as_text(entry.get("id")) or as_text(entry.get("name")).removeprefix("models/")
            yield entry | {"id": _name(name)}
        if token := scrub(as_text(page.get("nextPageToken"))):
            query = (f"pageToken={quote(token, safe='')}",)
        elif page.get("has_more") and (token := scrub(as_text(page.get("last_id")))):
            query = (f"after_id={quote(token, safe='')}",)
        else:
            return
        if query in queries:
            return
        queries.append(query)


def ollama_tags(root: Address, ask: Callable[[str], Json]) -> list[Json]:
    """Ollama's listing. Each has a `name`, and says if it is `loaded`."""
    tags = as_objects(ask(root.url("/api/tags")).get("models"))
    try:
        running = as_objects(ask(root.url("/api/ps")).get("models")) if tags else []
    except Failure:
        running = []
    loaded = {_name(model.get("name")) for model in running}
    return [tag | {"name": (n := _name(tag.get("name"))), "loaded": n in loaded} for tag in tags]


def can_generate(entry: Json) -> bool:
    methods = entry.get("supportedGenerationMethods")
    return not isinstance(methods, list) or "generateContent" in methods


def _name(value: object) -> str:
    """A model's name goes to the log and the terminal."""
    name = as_text(value)
    return name if name.isprintable() and len(name) <= 1000 else ""
