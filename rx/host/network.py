"""The way to a server: proxies, certificate authorities and socket options."""

import os
import socket
import ssl
import sys

from rx.core.errors import UsageError
from rx.host.proxies import proxy_for

# httpx imports its own command line, and rich with it, wherever rich is installed: 55 ms.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402

__all__ = ["BUNDLE_VARIABLES", "httpx", "open_transport", "trusting_context"]

BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_IDLE_S = 60
# A local model may be silent for any length of time, so only TCP can tell that its host has gone.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}


def open_transport(origin: str) -> httpx.HTTPTransport:
    """`origin` is scheme://host[:port]."""
    proxy = proxy_for(origin)
    options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]
    options += [
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in _KEEPALIVE.items()
        if hasattr(socket, name)
    ]
    # Loading the authorities is slow, and httpx does it even for plain HTTP unless given a context.
    secure = origin.startswith("https:")
    context = trusting_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.HTTPTransport(
            verify=context,
            proxy=_proxy(proxy) if proxy else None,
            limits=httpx.Limits(keepalive_expiry=_IDLE_S),
            socket_options=options,
        )
    except ImportError:
        raise UsageError(
            "A SOCKS proxy needs the socksio package. Install it, or set HTTPS_PROXY to an "
            "HTTP proxy."
        ) from None
    except (ValueError, httpx.InvalidURL):
        raise UsageError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a valid URL. "
            "Write it like http://proxy.example:3128."
        ) from None


def _proxy(url: str) -> httpx.Proxy:
    return httpx.Proxy(url, ssl_context=trusting_context() if url.startswith("https:") else None)


def trusting_context() -> ssl.SSLContext:
    """The system's authorities, and those of every bundle that the environment names."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not os.environ.get("SSL_CERT_FILE"):  # else that bundle would be parsed twice
        context.load_default_certs()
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
