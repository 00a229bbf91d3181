"""Faults in how a pool is named, which show before any broker is asked."""

import pytest

from rx.core.errors import UsageError
from rx.workers.nats.address import PoolAddress

NOWHERE = "nats://127.0.0.1:1/pool"


@pytest.mark.parametrize(
    ("text", "public", "user", "password"),
    [
        ("nats://host/p", "nats://host:4222/p", None, None),
        ("tls://token@[::1]:1,b/p/n/", "tls://[::1]:1,b:4222/p/n", "token", None),
        ("nats://me:a/b?c#d@e%40@h:2/p?dir=x/y", "nats://h:2/p?dir=x/y", "me", "a/b?c#d@e@"),
    ],
)
def test_an_address_is_split_from_its_credentials(text, public, user, password):
    address = PoolAddress.parse(text)
    assert (address.public, address.user, address.password) == (public, user, password)
    assert PoolAddress.parse(public).public == public
    assert (password or user or "\0") not in repr(address)


@pytest.mark.parametrize(
    "rest",
    ["me:hunter2@h", "me:hunter2/p", "h:0/p", "h:99999/p", "h/a.b", "h/p/n/x", "h/p?hunter2", "/p"],
)
def test_a_wrong_address_is_not_quoted(rest):
    with pytest.raises(UsageError, match="nats://HOST:PORT/POOL") as raised:
        PoolAddress.parse(f"nats://{rest}")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["--name", "n"], "Add its address"),
        ([NOWHERE, "--push"], "Add --clone"),
        ([NOWHERE, "--name", "a.b"], "--name takes"),
        ([NOWHERE, "-C", "missing"], "Create it"),
        ([NOWHERE, "--clone", "https://hunter2@127.0.0.1:1/r"], "credential helper"),
    ],
)
def test_rx_worker_says_what_is_wrong(rx, args, advice):
    said = rx("worker", *args, expect=2).stderr
    assert advice in said
    assert "hunter2" not in said


def test_without_nats_py_rx_says_what_to_install(rx, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['nats'] = None")
    for args in (["worker", NOWHERE], ["Do it.", "--worker", NOWHERE]):
        assert "[nats]'" in rx(*args, env={"PYTHONPATH": tmp_path}, expect=2).stderr
