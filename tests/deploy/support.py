"""Validators, and servers started by the command lines of the files in deploy/."""

import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.command import until
from tests.support.serving import Client

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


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
    client = Client(f"http://127.0.0.1:{port}")
    with tempfile.TemporaryFile() as log, closing(client.http):
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, env=env, **streams, **popen)

        def has_started():
            with suppress(httpx.TransportError):
                return client.http.get("/health").is_success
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
