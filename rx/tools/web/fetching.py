"""One GET, with its redirects. Each hop is judged, and connects only to an address that was."""

import socket
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import NamedTuple

from rx import __version__
from rx.core.errors import UsageError
from rx.host.lean_httpx import httpx
from rx.host.network import open_transport
from rx.host.proxies import is_loopback, proxy_for
from rx.tools.result import ToolError
from rx.tools.web import addresses
from rx.tools.web.addresses import IP, Allowance
from rx.tools.web.bodies import ENCODINGS, Cut, read_body

MOST_REDIRECTS = 10
_CONNECT_S = 10


class Denied(ToolError):
    """The user's settings forbid the URL."""


class NotPublic(Denied):
    def __init__(self, url: httpx.URL, ip: IP | None) -> None:
        host = url.raw_host.decode()
        where = f"{host} is" if ip is None or str(ip) == host else f"{host} is at {ip}, which is"
        entry = f"{f'[{host}]' if ':' in host else host}:{_port(url)}"
        super().__init__(
            f"{where} not a public address. The user can allow it in the config: "
            f'[tools.http] allow = ["{entry}"]'
        )


class Fetched(NamedTuple):
    url: str  # the last, without a login
    status: int
    headers: httpx.Headers
    body: bytes
    cut: str  # why the body is not whole

    @property
    def status_line(self) -> str:
        return f"HTTP {self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()


def fetch(
    given: str,
    accept: str,
    allowances: Sequence[Allowance],
    timeout_s: float,
    vet: Callable[[str], None] = lambda url: None,
) -> Fetched:
    """`vet` may raise `Denied` for a hop's URL."""
    # A body that starts to stall at the deadline still ends in time to be shown.
    deadline, silence_s = time.monotonic() + timeout_s / 2, timeout_s / 3
    url, cookies = parse_url(given), httpx.Cookies()
    for hop in range(MOST_REDIRECTS + 1):
        try:
            url = parse_url(given, url) if hop else url
            vet(shown(url))
            request = _request(url, accept, silence_s)
            with suppress(UnicodeError):  # httpx can send only a cookie in ASCII
                cookies.set_cookie_header(request)
            with open_transport(_origin(url)) as transport:
                with closing(_send(transport, request, allowances)) as response:
                    if not response.has_redirect_location:
                        encoding = response.headers.get("content-encoding", "")
                        body, cut = read_body(_chunks(response), encoding, deadline)
                        return Fetched(
                            shown(url), response.status_code, response.headers, body, cut
                        )
                response.request = request
                cookies.extract_cookies(response)
                given = response.headers["location"]
        except ToolError as error:
            kind = Denied if isinstance(error, Denied) else ToolError
            raise kind(f"After a redirect: {error}" if hop else str(error)) from error
        except UsageError as error:
            raise ToolError(f"The user's environment needs a change. {error}") from error
        except httpx.TransportError as error:
            raise ToolError(_explain(error, url, silence_s)) from error
    raise ToolError(f"Gave up after {MOST_REDIRECTS} redirects. Try another source.")


def parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text.strip()) if base else httpx.URL(text.strip())
        if url.scheme not in ("http", "https"):
            raise ToolError("Only a URL that starts with http:// or https:// can be fetched.")
        if not 0 < _port(url) < 65536:
            raise ValueError("there is no such port")
        if not url.host:  # this also decodes an xn-- name, which httpx would fail on later
            raise ValueError("it has no host")
        host = addresses.canonical_host(url.raw_host.decode())
        return url.copy_with(host=host, raw_path=url.raw_path, fragment=None)
    except (ValueError, httpx.InvalidURL) as error:
        raise ToolError(f"The URL is not valid: {str(error).rstrip('.')}.") from error


def shown(url: httpx.URL) -> str:
    return _origin(url) + url.raw_path.decode()


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _port(url: httpx.URL) -> int:
    return (443 if url.scheme == "https" else 80) if url.port is None else url.port


def _request(url: httpx.URL, accept: str, silence_s: float) -> httpx.Request:
    headers = {"User-Agent": f"rx/{__version__}", "Accept": accept, "Accept-Encoding": ENCODINGS}
    if url.userinfo:
        login = b64encode(f"{url.username}:{url.password}".encode()).decode()
        headers["Authorization"] = f"Basic {login}"
    timeouts = {"connect": min(_CONNECT_S, silence_s), "read": silence_s, "write": silence_s}
    return httpx.Request("GET", shown(url), headers=headers, extensions={"timeout": timeouts})


def _send(
    transport: httpx.HTTPTransport, request: httpx.Request, allowances: Sequence[Allowance]
) -> httpx.Response:
    url = request.url
    if proxy_for(_origin(url)):
        _judge_for_proxy(url, allowances)
        return transport.handle_request(request)
    # The name stays in the Host header and in TLS, so that nothing looks it up a second time.
    extensions = {**request.extensions, "sni_hostname": url.raw_host.decode()}

    def at(ip: IP) -> httpx.Response:
        pinned = url.copy_with(host=str(ip))
        return transport.handle_request(
            httpx.Request("GET", pinned, headers=request.headers, extensions=extensions)
        )

    *others, last = _reachable(url, allowances)
    for ip in others:
        try:
            return at(ip)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "SSL" in str(error):  # it did connect, and the next one's fault would hide this
                raise
    return at(last)


def _reachable(url: httpx.URL, allowances: Sequence[Allowance]) -> list[IP]:
    host, port = url.raw_host.decode(), _port(url)
    try:
        found = _look_up(host, port)
    except OSError as error:
        raise ToolError(f"Could not find {host}: {error.strerror}. Check the URL.") from error
    if addresses.is_allowed(allowances, host, port):
        return found
    if passed := [ip for ip in found if _may_reach(ip, port, allowances)]:
        return passed
    raise NotPublic(url, found[0])


def _judge_for_proxy(url: httpx.URL, allowances: Sequence[Allowance]) -> None:
    """A proxy picks the address itself, and may know names that this machine doesn't."""
    host, port = url.raw_host.decode(), _port(url)
    if addresses.is_allowed(allowances, host, port):
        return
    try:
        found = _look_up(host, port)
    except OSError:
        if addresses.is_local_name(host):
            raise NotPublic(url, None) from None
        return
    for ip in found:
        if not _may_reach(ip, port, allowances):
            raise NotPublic(url, ip)


def _may_reach(ip: IP, port: int, allowances: Sequence[Allowance]) -> bool:
    return addresses.is_public(ip) or addresses.is_allowed(allowances, ip, port)


def _look_up(host: str, port: int) -> list[IP]:
    if ip := addresses.as_ip(host):
        return [ip]
    if is_loopback(host):
        return [ip_address("127.0.0.1"), ip_address("::1")]
    texts = [str(row[4][0]) for row in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    return list(dict.fromkeys(addresses.as_ip(text) or ip_address(text) for text in texts))


def _chunks(response: httpx.Response) -> Iterator[bytes]:
    try:
        yield from response.iter_raw()
    except httpx.TimeoutException:
        raise Cut("the server was too slow") from None
    except httpx.TransportError:
        raise Cut("the connection broke") from None


def _explain(error: httpx.TransportError, url: httpx.URL, silence_s: float) -> str:
    server, cause = url.netloc.decode(), f"{error!s:.200}".rstrip(".") or "the connection closed"
    if isinstance(error, httpx.ProxyError):
        return f"The proxy would not connect to {server}: {cause}."
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return (
            f"The certificate of {server} is not trusted: {cause}. "
            "The user can name a company's authority in SSL_CERT_FILE."
        )
    server += " through the proxy" * bool(proxy_for(_origin(url)))
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return f"Could not connect to {server}: {cause}. Check the address, or try later."
    if isinstance(error, httpx.TimeoutException):
        return f"No answer from {server} in {silence_s:.3g} s. Try later."
    return f"No valid answer from {server}: {cause}. Try later, or another source."
