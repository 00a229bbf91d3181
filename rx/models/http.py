"""HTTP messages as httpcore, httpx's engine, takes and gives them.

Importing httpx itself would add a fifth to every launch, so it is called on only for what is rare:
an address that needs encoding, and a compressed answer.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import httpcore

from rx.models.failures import Failure

FAULTS = (
    httpcore.NetworkError,
    httpcore.ProtocolError,
    httpcore.ProxyError,
    httpcore.TimeoutException,
    httpcore.UnsupportedProtocol,
)
_NAME_OR_IP = r"localhost|127\.0\.0\.1|(?:[a-z0-9-]+\.)+[a-z]+"
_AS_IT_IS_SENT = re.compile(
    rf"(https?)://({_NAME_OR_IP})(?::([1-9]\d*))?((?:/\w[\w.:%-]*)+(?:\?[\w.=&%-]+)?)", re.ASCII
)
_USUAL_PORTS = {b"http": 80, b"https": 443}


class Target(NamedTuple):
    url: httpcore.URL
    host_header: bytes


def target_of(url: str) -> Target:
    if plain := _AS_IT_IS_SENT.fullmatch(url):
        scheme, host, digits, path = (part.encode() for part in plain.groups(""))
        port = int(digits) if digits and int(digits) != _USUAL_PORTS[scheme] else None
        header = host + b":%d" % port if port else host
        return Target(httpcore.URL(scheme=scheme, host=host, port=port, target=path), header)
    from rx.host.lean_httpx import httpx

    try:
        odd = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise Failure("connection", str(error)) from error
    encoded = httpcore.URL(
        scheme=odd.raw_scheme, host=odd.raw_host, port=odd.port, target=odd.raw_path
    )
    return Target(encoded, odd.netloc)


def headers_of(response: httpcore.Response) -> dict[str, str]:
    return {
        name.decode().lower(): value.decode(errors="replace") for name, value in response.headers
    }


def body_of(response: httpcore.Response) -> Iterator[bytes]:
    """rx asks for no compression, but a gateway may add it all the same."""
    if not any(name.lower() == b"content-encoding" for name, _ in response.headers):
        yield from response.iter_stream()
        return
    from rx.host.lean_httpx import httpx

    packed = httpx.Response(200, headers=response.headers, content=response.iter_stream())
    try:
        yield from packed.iter_bytes()
    except httpx.DecodingError as error:
        raise httpcore.ReadError(str(error)) from error
