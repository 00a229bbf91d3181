"""The way to a server: proxies, certificate authorities and socket options."""

import os
import socket
import ssl
import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

import httpcore

from rx.core.errors import UsageError
from rx.host.proxies import proxy_for

if TYPE_CHECKING:
    import httpx

BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_IDLE_S = 60
# A local model may be silent for any length of time, so only TCP can tell that its host has gone.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}
_SOCKET_OPTIONS = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), value)
    for name, value in _KEEPALIVE.items()
    if hasattr(socket, name)
]


def open_pool(origin: str) -> httpcore.ConnectionPool:
    """For models, whose path can't afford to import httpx. `origin` is scheme://host[:port]."""
    through = None
    if proxy := _proxy(origin):
        url = str(proxy.url)
        through = httpcore.Proxy(url, proxy.raw_auth, ssl_context=proxy.ssl_context)
    return httpcore.ConnectionPool(
        ssl_context=trusting_context() if origin.startswith("https:") else None,
        proxy=through,
        keepalive_expiry=_IDLE_S,
        socket_options=_SOCKET_OPTIONS,
    )


def open_transport(origin: str) -> "httpx.HTTPTransport":
    from rx.host.lean_httpx import httpx

    # Loading the authorities is slow, and httpx does it even for plain HTTP unless given a context.
    secure = origin.startswith("https:")
    return httpx.HTTPTransport(
        verify=trusting_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        proxy=_proxy(origin),
        limits=httpx.Limits(keepalive_expiry=_IDLE_S),
        socket_options=_SOCKET_OPTIONS,
    )


def _proxy(origin: str) -> "httpx.Proxy | None":
    if not (url := proxy_for(origin)):
        return None
    from rx.host.lean_httpx import httpx

    try:
        proxy = httpx.Proxy(url, ssl_context=trusting_context() if url[:6] == "https:" else None)
    except (ValueError, httpx.InvalidURL):
        raise UsageError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a valid URL. "
            "Write it like http://proxy.example:3128."
        ) from None
    if proxy.url.scheme.startswith("socks") and not find_spec("socksio"):
        raise UsageError(
            "A SOCKS proxy needs the socksio package. Install it, or set HTTPS_PROXY to an "
            "HTTP proxy."
        )
    return proxy


def _load_the_systems(context: ssl.SSLContext) -> None:
    context.load_default_certs()
    # The executable's OpenSSL looks where the machine that built it kept them.
    if getattr(sys, "frozen", False):
        with suppress(OSError, StopIteration):
            context.load_verify_locations(next(filter(os.path.isfile, _SYSTEM_BUNDLES)))


def trusting_context() -> ssl.SSLContext:
    """The system's authorities, and those of every bundle that the environment names."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not os.environ.get("SSL_CERT_FILE"):  # else that bundle would be parsed twice
        _load_the_systems(context)
    elif folder := os.environ.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=folder)
    bundles = {os.environ[name]: name for name in BUNDLE_VARIABLES if os.environ.get(name)}
    for path, variable in bundles.items():
        try:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
        except OSError as error:
            raise UsageError(
                f"Cannot load the certificates in {variable} ({path}): {error.strerror}. "
                "Correct or unset it."
            ) from error
    if not bundles:
        # A portable Python may look for the system's bundle in the wrong place.
        import certifi

        context.load_verify_locations(certifi.where())
    return context
