"""No engine is needed: these read the files, and run their commands on this machine."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.deploy.support import DEPLOY, ROOT, output_of, require_silence, served
from tests.support.command import RX
from tests.support.serving import TOKEN
from tests.support.sshd import free_port

pytestmark = pytest.mark.real

DOCKER = DEPLOY / "docker"
REQUIRED = {
    "RX_SERVE_TOKEN": TOKEN,
    "RX_WORKSPACE": "/srv/project",
    "WEBUI_ADMIN_EMAIL": "me@example.com",
    "WEBUI_ADMIN_PASSWORD": "a-long-password",
}


def compose(variables, *files):
    command = ["docker-compose", "--env-file", "example.env"]
    command += [f"--file={file}" for file in ("compose.yaml", *files)]
    return subprocess.run(
        [*command, "config", "--format=json"],
        cwd=DOCKER,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def services_of(*files):
    ran = compose(REQUIRED, *files)
    assert (ran.returncode, ran.stderr) == (0, "")
    return json.loads(ran.stdout)["services"]


def last_list_after(instruction):
    lists = re.findall(rf"^ *{instruction} (\[.*\])$", (DOCKER / "Dockerfile").read_text(), re.M)
    return json.loads(lists[-1])


def on_this_machine(arguments, workspace, port):
    moved = {"0.0.0.0": "127.0.0.1", "/workspace": str(workspace)}
    return [*(moved.get(word, word) for word in arguments), "--port", str(port)]


def test_the_linters_accept_the_dockerfile_and_the_installer():
    require_silence("dockerfile-utils", "lint", DOCKER / "Dockerfile")
    require_silence("shellcheck", DEPLOY / "install")


def test_the_build_context_installs_a_server_at_the_pinned_versions(rx, workspace, tmp_path):
    source, prefix, port = tmp_path / "source", tmp_path / "opt", free_port()
    for kept in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M):
        (source / kept).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / kept).is_dir() else shutil.copy)(ROOT / kept, source / kept)
    output_of(source / "deploy/install", prefix, "server")
    shutil.rmtree(source)

    installed = output_of(prefix / "bin/pip", "freeze", "--exclude", "rx-agent").lower().split()
    pins = (ROOT / "requirements/dev.txt").read_text().split()
    assert {pin.replace("_", "-") for pin in installed} <= set(pins)
    command = [prefix / "bin/rx", *on_this_machine(last_list_after("CMD"), workspace, port)]
    with served(command, port, rx.env | {"RX_SERVE_TOKEN": TOKEN}) as client:
        assert "<title>" in client.http.get("/").text
        health_check = re.search(r'CMD (\["curl".*)', (DOCKER / "Dockerfile").read_text())[1]
        output_of(*json.loads(health_check.replace("8740", str(port))))


@pytest.mark.parametrize("name", REQUIRED)
def test_compose_has_no_default_for(name):
    ran = compose({other: value for other, value in REQUIRED.items() if other != name})
    assert ran.returncode != 0
    assert f"required variable {name} is missing" in ran.stderr


def test_compose_publishes_only_rx_and_open_webui_and_only_on_loopback():
    services = services_of("compose.gpu.yaml")
    published = {
        (name, port.get("host_ip"), port["target"])
        for name, service in services.items()
        for port in service.get("ports", ())
    }
    assert published == {("rx", "127.0.0.1", 8740), ("open-webui", "127.0.0.1", 8080)}
    (gpu,) = services["ollama"]["deploy"]["resources"]["reservations"]["devices"]
    assert gpu["capabilities"] == ["gpu"]


def test_rx_answers_open_webui_with_the_model_that_is_pulled(rx, server, workspace):
    services, port = services_of(), free_port()
    ours, theirs = services["rx"], services["open-webui"]["environment"]
    assert (ROOT / "deploy/docker/Dockerfile").samefile(
        f"{ours['build']['context']}/{ours['build']['dockerfile']}"
    )
    env = rx.env | ours["environment"] | {"OLLAMA_HOST": server.url.removesuffix("/v1")}
    del env["RX_BASE_URL"]
    host, path = re.fullmatch("http://([^/]+)(.*)", theirs["OPENAI_API_BASE_URL"]).groups()
    headers = {"Host": host, "Authorization": f"Bearer {theirs['OPENAI_API_KEY']}"}

    with served([RX, *on_this_machine(ours["command"], workspace, port)], port, env) as client:
        models = (
            client.http.get(f"{path}/models", headers=headers).raise_for_status().json()["data"]
        )

    pulled = services["model"]["environment"]["MODEL"]
    assert {"rx/agent", f"ollama:{pulled}"} <= {model["id"] for model in models}
