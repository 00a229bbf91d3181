"""The setup commands against a real Ollama and a real llama-server."""

import json
import signal
import threading
from pathlib import Path

import pytest

from tests.models import test_real_servers as real
from tests.models.test_real_servers import llamacpp, weights
from tests.setup.fake_registry import FakeRegistry
from tests.support.command import until

__all__ = ["llamacpp", "weights"]
pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]
real_ollama = real.ollama


@pytest.mark.parametrize(("fixture", "provider"), [("llamacpp",) * 2, ("real_ollama", "ollama")])
def test_init_list_info_and_doctor(weights, llamacpp, real_ollama, rx, request, fixture, provider):
    root = request.getfixturevalue(fixture)
    (found,) = rx.json("init", "--dry-run")
    assert found["servers"] == []
    rx("init", env={"RX_DISCOVER": root}, expect=0)
    (model,) = rx.json("model", "list")
    assert (model["provider"], model["tools"]) == (provider, False)
    assert model["size"] == pytest.approx(weights.stat().st_size, rel=0.05)
    (described,) = rx.json("model", "info")
    assert (described["model"], described["window"]) == (model["model"], model["window"])
    findings = rx.json("doctor", "--call")
    assert any("no tool calls" in f["message"] for f in findings if f["check"] == "model")
    assert [f["status"] for f in findings if f["check"] == "call"] in (["ok"], ["warn"])


def test_an_interrupted_ollama_pull_resumes(weights: Path, real_ollama, rx):
    rx.env["RX_DISCOVER"], size = real_ollama, weights.stat().st_size
    # Padded, since Ollama already has the weights themselves.
    with FakeRegistry(weights.read_bytes() + bytes(32)) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        command = ["model", "pull", f"ollama:{registry.model}"]
        assert "add --insecure" in rx(*command, expect=4).stderr
        absent = rx(*command[:2], command[2].replace("pulled", "absent"), "--insecure", expect=4)
        assert "Check the name" in absent.stderr
        registry.stall_after = 1_000_000
        process = rx.start(*command, "--insecure")
        until(lambda: registry.sent > 2_000_000)
        process.send_signal(signal.SIGINT)
        assert rx.finish(process).returncode == 130
        registry.stall_after, registry.sent = None, 0
        registry.release.set()
        pulled = json.loads(rx(*command, "--insecure", "--json", expect=0).stdout)
        registry.shutdown()
    assert pulled["size"] == pytest.approx(size, abs=1000)
    assert registry.sent < size
