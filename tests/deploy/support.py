"""Validators, and servers started by the command lines of the files in deploy/."""

import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.command import until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TOKEN = "a-token-that-no-goal-may-read"


def output_of(*command, **options):
    """Of a command that must succeed. A program that is missing fails the test."""
    ran = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def require_silence(*command):
    """For validators that only warn of an unknown key, and exit with 0."""
    assert output_of("sh", "-c", '"$@" 2>&1', "sh", *command) == ""


@contextmanager
def served(command, port, env, **popen):
    """A client of the server that `command` becomes. SIGTERM must then end it with exit 0."""
    address, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {TOKEN}"}
    with (
        tempfile.TemporaryFile() as log,
        httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client,
    ):
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, env=env, **streams, **popen)

        def has_started():
            with suppress(httpx.TransportError):
                return client.get("/health").is_success
            return process.poll() is not None

        try:
            until(has_started)
            if process.poll() is not None:
                log.seek(0)
                raise AssertionError(f"It ended with exit {process.returncode}: {log.read()}")
            yield client
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
            process.wait()


def start_goal(client, text):
    return client.post("/v1/goals", json={"goal": text}).raise_for_status().json()["id"]


def outcome_of(client, goal):
    return client.get(f"/v1/goals/{goal}", params={"wait": 30}).raise_for_status().json()
