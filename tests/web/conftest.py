import os
import ssl
import subprocess

import pytest

from rx.host.network import BUNDLE_VARIABLES
from tests.support.server import call, calls, done
from tests.web.support import Site


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    """The machine's own proxies and authorities play no part."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name in BUNDLE_VARIABLES:
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """A company's certificate authority, beside a certificate that it signed."""
    folder = tmp_path_factory.mktemp("tls")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    for rest in (
        "-subj /CN=company -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE "
        "-addext subjectAltName=DNS:localhost,DNS:docs.invalid,DNS:html.duckduckgo.com",
    ):
        subprocess.run(f"{new} {rest}".split(), cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem"


@pytest.fixture
def site(authority):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority.with_name("site.pem"), authority.with_name("site.key"))
    with Site(tls) as site:
        yield site


@pytest.fixture
def configure(rx):
    def write(config):
        rx.home.mkdir(exist_ok=True)
        (rx.home / "config.toml").write_text(config)

    return write


@pytest.fixture
def use(rx, server):
    """Each call's status and output, in one goal that calls a tool with each of `arguments`."""

    def run(tool, arguments, *flags, env=None):
        goal = f"g{len(server.requests)}"
        server.script(calls(*(call(tool, **args) for args in arguments)), done())
        rx("look it up", "--id", goal, "--tool", tool, *flags, env=env, expect=0)
        return [(status, output) for name, status, output in rx.results(goal) if name == tool]

    return run
