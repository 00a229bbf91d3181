"""Servers' addresses: checked, completed, and kept apart from the credentials in them."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from rx.core.errors import UsageError
from rx.host.proxies import is_loopback
from rx.models.providers import COMPATIBLE, OLLAMA, Provider

_SECRET_PARAMETER = re.compile(r"[^=]*(key|token|secret|sig|pass|auth|code)[^=]*=", re.IGNORECASE)


class Address(NamedTuple):
    origin: str  # scheme://host[:port]
    path: str = ""
    query: tuple[str, ...] = ()
    login: str = ""  # user:password

    @property
    def host(self) -> str:
        return urlsplit(self.origin).hostname or ""

    @property
    def root(self) -> "Address":
        """Where the server's own routes lie, beside its OpenAI-compatible ones."""
        return self._replace(path=self.path.removesuffix("/v1"))

    @property
    def public(self) -> str:
        """The address as it may be logged and shown."""
        shown = tuple(pair for pair in self.query if not _SECRET_PARAMETER.match(pair))
        return self._replace(query=shown).url("")

    @property
    def secrets(self) -> list[str]:
        values = [pair.partition("=")[2] for pair in self.query if _SECRET_PARAMETER.match(pair)]
        user, _, password = self.login.partition(":")
        return [*values, *map(unquote, values), password or user]

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    def url(self, route: str, *query: str) -> str:
        pairs = "&".join((*self.query, *query))
        return f"{self.origin}{self.path}{route}{'?' if pairs else ''}{pairs}"


def parse_address(url: str, source: str = "--base-url") -> Address:
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        # The text is left out of the message, since it may hold a password.
        raise UsageError(f"{source} is not a valid URL. Write it like http://127.0.0.1:8080/v1.")
    login, _, host = parts.netloc.rpartition("@")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    query = tuple(pair for pair in parts.query.split("&") if pair)
    return Address(f"{parts.scheme}://{host}", path, query, unquote(login))


def address_for(provider: Provider, address: Address) -> Address:
    """A named provider's routes are known, so its address may come with or without `/v1`."""
    if provider.wire == "ollama":
        return address._replace(path=address.root.path.removesuffix("/api"))
    path = address.path
    if provider.wire == "messages":
        path = path.removesuffix("/messages").removesuffix("/v1") + "/v1"
    elif provider.wire == "gemini":
        path = path.removesuffix("/openai")  # its compatible endpoint, which older logs name
        path += "" if re.search(r"/v1(alpha|beta)?$", path) else "/v1beta"
    elif provider.name != COMPATIBLE:
        path = path.removesuffix("/responses") or "/v1"
    return address._replace(path=path)


def usual_addresses(provider: Provider) -> list[Address]:
    host = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    if provider.name == OLLAMA and host:
        return [address_for(provider, _ollama_address(host))]
    return [address_for(provider, parse_address(url)) for url in provider.addresses]


def is_usual(provider: Provider, address: Address) -> bool:
    return any(address.public == usual.public for usual in usual_addresses(provider))


def follows_config(provider: Provider, url: str | None) -> bool:
    """Whether a configured provider is at its table's address, and so moves with the table."""
    return bool(provider.like and url and is_usual(provider, parse_address(url)))


def _ollama_address(text: str) -> Address:
    if "://" not in text:
        host, slash, path = text.partition("/")
        if host.count(":") > 1 and "[" not in host:
            host = f"[{host}]"
        port = "" if re.search(r":\d+$", host) else ":11434"
        text = f"http://{host}{port}{slash}{path}"
    # The variable also tells the server where to listen, so it often names every interface.
    text = re.sub(r"(?<=://)(0\.0\.0\.0|\[::\])?(?=:\d|/|$)", "127.0.0.1", text, count=1)
    return parse_address(text, "OLLAMA_HOST")
