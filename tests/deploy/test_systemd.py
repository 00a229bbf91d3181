import subprocess

import pytest

from tests.deploy.support import output_of, require_silence, served
from tests.deploy.units import INSTALLED_RX, UNITS, command_of, filter_of, service_of
from tests.support.broker import Broker
from tests.support.command import RX, Rx, until
from tests.support.serving import TOKEN
from tests.support.sshd import free_port
from tests.support.turns import call, done

pytestmark = pytest.mark.real

SERVER, WORKER = "rx-server.service", "rx-worker@.service"


def example_options(file):
    (line,) = [line for line in (UNITS / file).read_text().splitlines() if "RX_OPTIONS=" in line]
    return line.partition("=")[2]


@pytest.mark.parametrize("unit", [SERVER, WORKER])
def test_systemd_accepts_the_unit_and_rates_it_as_hardened(unit, tmp_path):
    copy = tmp_path / unit
    copy.write_text((UNITS / unit).read_text().replace(INSTALLED_RX, RX))
    require_silence("systemd-analyze", "verify", "--recursive-errors=no", copy)
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=35", copy)


@pytest.mark.parametrize("unit", [SERVER, WORKER])
def test_a_stop_takes_nothing_from_the_processes_that_outlive_it(unit):
    service = service_of(unit)
    assert service["KillMode"] == "process"
    assert not {"PrivateTmp", "DynamicUser", "RuntimeDirectory", "RemoveIPC"} & set(service)


def test_each_user_is_at_home_in_the_state_folder_of_its_unit(tmp_path):
    (tmp_path / "etc").mkdir()
    output_of("systemd-sysusers", f"--root={tmp_path}", UNITS / "sysusers.conf")
    users = [line.split(":") for line in (tmp_path / "etc/passwd").read_text().splitlines()]
    assert {user[0]: user[5] for user in users} == {
        service["User"]: f"/var/lib/{service['StateDirectory']}"
        for service in map(service_of, [SERVER, WORKER])
    }


def test_a_goal_is_sandboxed_under_the_filter_and_outlives_the_server(rx, server, workspace):
    service, port = service_of(SERVER), free_port()
    options = f"{example_options('server.env')} --port {port} --sandbox workspace"
    command = command_of(service, workspace, {"RX_OPTIONS": options})
    launch = command, port, rx.env | {"RX_SERVE_TOKEN": TOKEN}
    # In a file, where the gate does not look.
    (workspace / "try.sh").write_text(f"touch {rx.home}/escaped; echo $RX_SERVE_TOKEN >seen")
    server.script(call("exec", command="sh try.sh; until [ -e go ]; do sleep 0.05; done"), done())

    with served(*launch, preexec_fn=filter_of(service)) as client:
        goal = client.start("wait for a restart")["id"]
        until((workspace / "seen").exists)
    with served(*launch, preexec_fn=filter_of(service)) as client:
        (workspace / "go").touch()
        assert client.at_rest(goal)["state"] == "done"

    assert not rx.data("goal.resumed")
    assert not (rx.home / "escaped").exists()
    assert (workspace / "seen").read_text() == "\n"


def test_a_worker_serves_its_pool_under_the_filter_and_stops_cleanly(rx, server, tmp_path):
    service, clones, origin = service_of(WORKER, "builds"), tmp_path / "clones", tmp_path / "origin"
    clones.mkdir()
    output_of("git", "init", origin)
    author = "-c", "user.name=A", "-c", "user.email=a@example.com"
    output_of("git", *author, "commit", "--allow-empty", "-m", "Start", cwd=origin)
    options = example_options("worker.env").replace("git@example.com:team/app.git", str(origin))

    with Broker(tmp_path / "broker") as broker, Rx(tmp_path / "far", clones, server.url) as far:
        variables = {"RX_BROKER": f"nats://127.0.0.1:{broker.port}", "RX_OPTIONS": options}
        _, *arguments = command_of(service, clones, variables)
        worker = far.start(
            *arguments,
            env={"HOME": rx.env["HOME"]},
            stderr=subprocess.STDOUT,
            preexec_fn=filter_of(service),
        )
        assert "is serving" in worker.stdout.readline()
        server.script(call("exec", command=f"touch {far.home}/escaped made"), done())
        rx("make it", "--worker", broker.address("builds"), "--sandbox", "workspace", expect=0)
        worker.terminate()
        assert str(worker.wait(30)) == service["SuccessExitStatus"]

    assert "made" in output_of("git", "log", "--all", "--name-only", cwd=origin).split()
    assert not (far.home / "escaped").exists()
