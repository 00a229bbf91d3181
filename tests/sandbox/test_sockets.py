"""The network and Unix sockets, against listeners that the tests open."""

import os
import socket
from contextlib import ExitStack

import pytest

from rx.guards.sandbox import landlock
from tests.sandbox.machine import as_one_user, kernel_like

ALL_OR_NONE = min(landlock.abi(), landlock.ABI_SOCKETS - 1)


@pytest.fixture
def listen():
    with ExitStack() as stack:

        def listen(address, kind=socket.SOCK_STREAM):
            family = socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX
            server = stack.enter_context(socket.socket(family, kind))
            server.bind(address if isinstance(address, tuple | str) else str(address))
            if isinstance(address, os.PathLike):
                os.chmod(address, 0o777)
            if kind == socket.SOCK_STREAM:
                server.listen()
            return server

        yield listen


def connect(machine, server):
    kind = f"{int(server.family)}, {int(server.type)}"
    code = f"import _socket; s = _socket.socket({kind}); s.connect({server.getsockname()!r})"
    return machine.python(f"{code}; s.send(b'x')")


@pytest.mark.parametrize(("mode", "abi"), [("workspace", None), ("off", None), ("workspace", 0)])
def test_no_net_stops_tcp_and_udp(machine, listen, mode, abi):
    machine.setup = "" if abi is None else kernel_like(abi)
    servers = [listen(("127.0.0.1", 0), kind) for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)]
    machine.configure(sandbox=mode, no_net=True)
    assert machine.protection()["no_net"]
    for server in servers:
        assert "dropping --no-net" in machine.fails(connect(machine, server))
    machine.fails(machine.python("import _socket; _socket.socket(_socket.AF_INET6)"))
    machine.ok(machine.python("import _socket; _socket.socketpair()"))
    machine.configure(sandbox=mode)
    for server in servers:
        machine.ok(connect(machine, server))


@as_one_user
def test_no_net_without_seccomp_is_reported_and_runs_nothing(machine):
    machine.setup = "from rx.guards.sandbox import seccomp; seccomp.available = lambda: False"
    machine.configure(no_net=True)
    assert machine.protection()["no_net"] is False
    assert "Not run" in machine.fails("true")


@pytest.mark.parametrize("abi", [landlock.abi(), ALL_OR_NONE])
def test_the_workers_socket_and_the_users_are_out_of_reach(machine, listen, abi):
    machine.setup = kernel_like(abi)
    worker = listen(machine.folder(machine.scratch.parent) / "socket")
    agent = listen(machine.outside / "agent")
    for server in (worker, agent, listen(f"\0{machine.root}")):
        machine.fails(connect(machine, server))
    log = listen(machine.outside / "log", socket.SOCK_DGRAM).getsockname()
    pair = "import _socket as s; s.socketpair(s.AF_UNIX, s.SOCK_DGRAM)[0]"
    machine.fails(machine.python(f"{pair}.sendto(b'x', {log!r})"))
    assert machine.protection()["warnings"] == []

    machine.configure(allow_write=[agent.getsockname()])
    machine.ok(connect(machine, agent))
    if abi >= landlock.ABI_SOCKETS:
        machine.fails(connect(machine, worker))
    else:
        assert "every Unix socket" in machine.protection()["warnings"][0]


@pytest.mark.parametrize("abi", [landlock.abi(), ALL_OR_NONE])
@as_one_user
def test_a_goals_own_unix_sockets_work_or_the_flag_is_named(machine, abi):
    machine.setup = kernel_like(abi)
    manager = machine.python("import multiprocessing as m; print(m.Manager().list([1]))")
    if abi < landlock.ABI_SOCKETS:
        assert "--allow-write any.sock" in machine.fails(manager)
        machine.configure(allow_write=["any.sock"])
    assert machine.ok(manager) == "[1]"
    assert not any(machine.workspace.iterdir())


@as_one_user
def test_passing_the_agents_variable_opens_its_socket(machine, listen):
    agent = listen(machine.outside / "agent")
    machine.env["SSH_AUTH_SOCK"] = agent.getsockname()
    machine.configure(pass_env=["SSH_AUTH_SOCK"])
    assert machine.ok(f"{connect(machine, agent)}; echo $SSH_AUTH_SOCK") == agent.getsockname()
