"""Proxies and certificate authorities."""

import base64
import gzip
import random
import ssl
import subprocess
from collections.abc import Callable
from pathlib import Path

import httpx
import pytest

from rx.core.errors import UsageError
from rx.host.network import open_pool, open_transport, trusting_context
from rx.host.proxies import proxy_for
from rx.models.choice import ModelChoice
from rx.models.http import target_of
from tests.models.support import chatting, choice_for
from tests.support.server import ScriptedServer, http_error, reply

Start = Callable[..., ScriptedServer]
BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
pytestmark = pytest.mark.usefixtures("no_proxies")


@pytest.mark.parametrize(("flavor", "model"), [("openai", "m"), ("ollama", "ollama:m")])
def test_a_proxy_carries_all_but_loopback(
    start: Start, monkeypatch: pytest.MonkeyPatch, flavor: str, model: str
) -> None:
    proxy, near = start(flavor), start(flavor)
    monkeypatch.setenv("HTTP_PROXY", proxy.root)
    proxy.script(reply("Far."))
    near.script(reply("Near."))
    with chatting(ModelChoice(model, "http://models.invalid/v1")) as chat:
        assert chat.replied().text == "Far."
    with chatting(choice_for(near)) as chat:
        assert chat.replied().text == "Near."
    assert all(visit.path.startswith("http://models.invalid/") for visit in proxy.visits)


@pytest.mark.parametrize(
    ("url", "proxied"),
    [
        ("https://api.example", True),
        ("http://11.0.0.1", True),
        ("http://gpu.corp.example:8000", False),
        ("http://10.1.2.3:8000", False),
        ("http://localhost:1", False),
        ("http://127.9.9.9", False),
        ("http://[::1]:1", False),
    ],
)
def test_no_proxy_takes_names_and_ranges(
    monkeypatch: pytest.MonkeyPatch, url: str, proxied: bool
) -> None:
    monkeypatch.setenv("all_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", ".corp.example, 10.0.0.0/8")
    assert proxy_for(url) == ("http://proxy.invalid:3128" if proxied else None)


@pytest.mark.parametrize(
    ("variable", "value", "hint"),
    [("HTTPS_PROXY", "ftp://proxy.invalid", "HTTPS_PROXY"), ("CURL_CA_BUNDLE", "/none", "/none")],
)
@pytest.mark.parametrize("opener", [open_pool, open_transport])
def test_a_broken_setting_is_named(monkeypatch, opener, variable, value, hint):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=hint):
        opener("https://models.invalid")


def test_a_proxy_gets_its_login(start, monkeypatch):
    proxy = start()
    monkeypatch.setenv("HTTP_PROXY", proxy.root.replace("//", "//me:p%40ss@"))
    proxy.script(reply("Far."))
    with chatting(ModelChoice("m", "http://bücher.invalid:80/v1")) as chat:
        assert chat.replied().text == "Far."
    headers = proxy.visits[-1].headers
    assert headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert headers["host"] == "xn--bcher-kva.invalid"


def test_an_address_is_sent_as_httpx_would_send_it():
    chance = random.Random(5)
    hosts = ["localhost", "127.0.0.1", "api.example.com", "API.example.com", "[::1]", "bü.example"]
    pieces = ["/v1", "/..", "/.", "/a.b", "/m:x", "/%2F", "/%", "/é", "/", "?a=b", "&c=%41", "#f"]
    for _ in range(3000):
        origin = f"http{chance.choice(['', 's'])}://{chance.choice(hosts)}"
        port = chance.choice(["", ":80", ":443", ":8080", ":080"])
        url = f"{origin}{port}/v1{''.join(chance.choices(pieces, k=chance.randrange(4)))}"
        (sent, host), wanted = target_of(url), httpx.URL(url)
        assert (sent.host, sent.port, host) == (wanted.raw_host, wanted.port, wanted.netloc), url
        assert (sent.scheme, sent.target) == (wanted.raw_scheme, wanted.raw_path), url


def test_an_answer_that_was_compressed_unasked_is_read(start):
    server = start()
    whole = b'{"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}'
    packed = {"Content-Encoding": "gzip"}
    server.script(http_error(200, gzip.compress(whole), packed), http_error(200, whole, packed))
    with chatting(choice_for(server)) as chat:
        assert chat.replied().text == "Hi."
        assert chat.failed().kind == "stream"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


def test_the_executable_finds_the_systems_authorities(monkeypatch, certificate):
    for name in BUNDLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("sys.frozen", True, raising=False)
    monkeypatch.setattr("rx.host.network._SYSTEM_BUNDLES", ("/absent", str(certificate)))
    subjects = [each["subject"] for each in trusting_context().get_ca_certs()]
    assert ((("commonName", "test"),),) in subjects


@pytest.mark.parametrize("variable", [*BUNDLES, None])
def test_a_companys_authority_is_trusted_once_named(
    start: Start, monkeypatch: pytest.MonkeyPatch, certificate: Path, variable: str | None
) -> None:
    for name in BUNDLES:
        monkeypatch.delenv(name, raising=False)
    if variable:
        monkeypatch.setenv(variable, str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    server = start(tls=context)
    server.script(reply("Hi."))
    with chatting(ModelChoice("openai:m", server.url)) as chat:
        if variable:
            assert chat.replied().text == "Hi."
        else:
            assert "SSL_CERT_FILE" in chat.failed().error
