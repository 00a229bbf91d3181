import shlex

import pytest

from tests.support.broker import Broker, PoolWorker
from tests.support.command import RX, Rx
from tests.support.sshd import Sshd
from tests.workers.sites import Site

_REAL = ("ssh", "nats")


def pytest_generate_tests(metafunc):
    """A test with a `site` runs on the transports in its own or its module's `kinds`."""
    if "site" in metafunc.fixturenames:
        kinds = getattr(metafunc.function, "kinds", None) or metafunc.module.KINDS
        params = [pytest.param(k, marks=[pytest.mark.real] if k in _REAL else []) for k in kinds]
        metafunc.parametrize("kind", params)


@pytest.fixture
def far(tmp_path, server):
    """rx on another machine: its own home, and a workspace whose name needs quoting."""
    workspace = tmp_path / "far 'work'"
    workspace.mkdir()
    with Rx(tmp_path / "far-home", workspace, server.url) as far:
        yield far


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")) as sshd:
        yield sshd


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def far_env():
    """Variables for the process that runs the tools."""
    return {}


@pytest.fixture
def site(kind, rx, far, far_env, request):
    far_env = {name: str(value) for name, value in far_env.items()}
    if kind in ("local", "inline"):
        rx.env |= far_env
        return Site(kind, rx, rx, kind)
    far_env["RX_HOME"] = str(far.home)
    if kind == "cmd":
        words = ["env", *(f"{k}={v}" for k, v in far_env.items()), RX, "worker"]
        return Site(kind, rx, far, f"cmd:cd {shlex.quote(str(far.workspace))}; {shlex.join(words)}")
    if kind == "ssh":
        sshd = request.getfixturevalue("sshd")
        rx.env |= sshd.environment(**far_env)
        return Site(kind, rx, far, sshd.address(far.workspace))
    site = Site(kind, rx, far, request.getfixturevalue("broker").address())
    site.pool_worker = PoolWorker(far, site.address, env=far_env).start()
    return site
