"""Proxies and certificate authorities."""

import ssl
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from rx.core.errors import UsageError
from rx.host.network import open_transport
from rx.host.proxies import proxy_for
from rx.models.choice import ModelChoice
from tests.models.support import chatting, choice_for
from tests.support.server import ScriptedServer, reply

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
def test_a_broken_setting_is_named(
    monkeypatch: pytest.MonkeyPatch, variable: str, value: str, hint: str
) -> None:
    monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=hint):
        open_transport("https://models.invalid")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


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
