"""A pool's address: `nats://[CREDENTIALS@]HOST[:PORT][,HOST...]/POOL[/NODE][?dir=DIR&ref=REF]`.

No error here quotes the address, because a mistyped one may hold a password anywhere.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode

from rx.core.errors import UsageError

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")  # fits a subject's token and a stream's name
_SERVER = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?")
_DEFAULT_PORT = 4222


@dataclass(frozen=True)
class PoolAddress:
    scheme: str
    servers: tuple[str, ...]
    pool: str
    node: str | None
    wishes: dict[str, str]  # which part of the worker's offer the goal wants: `dir` and `ref`
    user: str | None = field(repr=False)  # a token, if there is no password
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "PoolAddress":
        scheme, _, rest = text.partition("://")
        secret, _, rest = rest.rpartition("@")
        rest, _, query = rest.partition("?")
        servers, *names = rest.removesuffix("/").split("/")
        if not 1 <= len(names) <= 2:
            raise _invalid("it names no pool" if not names else "its path is too long")
        if not all(NAME.fullmatch(name) for name in names):
            raise _invalid("a name takes up to 64 letters, digits, `-` and `_`")
        wishes = dict(parse_qsl(query, keep_blank_values=True))
        if not (wishes.keys() <= {"dir", "ref"} and all(wishes.values())):
            raise _invalid("only `dir=DIR` and `ref=REF` may follow the `?`")
        user, colon, password = secret.partition(":")
        return cls(
            scheme,
            tuple(_server(server) for server in servers.split(",")),
            pool=names[0],
            node=names[1] if names[1:] else None,
            wishes=wishes,
            user=unquote(user) or None,
            password=unquote(password) if colon else None,
        )

    @property
    def broker(self) -> str:
        return ",".join(self.servers)

    @property
    def public(self) -> str:
        """The address without its credentials."""
        node = f"/{self.node}" if self.node else ""
        query = f"?{urlencode(self.wishes, safe='/')}" if self.wishes else ""
        return f"{self.scheme}://{self.broker}/{self.pool}{node}{query}"


def _server(text: str) -> str:
    match = _SERVER.fullmatch(text)
    if not match or not 0 < (port := int(match[2] or _DEFAULT_PORT)) < 2**16:
        raise _invalid("it has no valid host and port")
    return f"{match[1]}:{port}"


def _invalid(why: str) -> UsageError:
    return UsageError(f"The pool's address is not valid: {why}. Write it as nats://HOST:PORT/POOL.")
