import os
import subprocess
import sys

import httpx
import psutil
import pytest

from rx.core.errors import ModelUnavailable
from rx.models.embedded import engine as engine_module
from rx.models.embedded.engine import Engine
from tests.support.command import is_alive, until


def engine_child(parent=None):
    [child] = [c for c in psutil.Process(parent).children() if "_engine" in c.cmdline()]
    return child


def test_engine_serves_one_private_slot_and_ends_with_its_block(tiny_model, capfd):
    said = []
    with (
        Engine(tiny_model, 100_000, said.append) as engine,
        httpx.Client(base_url=engine.url, trust_env=False) as client,
    ):
        child = engine_child()
        assert engine.url.startswith("http://127.0.0.1:")
        assert client.get("/props").status_code == 401
        assert client.get("/").status_code == 404
        props = client.get("/props", headers={"authorization": f"Bearer {engine.key}"}).json()
        assert props["total_slots"] == 1
        assert props["default_generation_settings"]["n_ctx"] == engine.context_window == 512
        assert engine.key not in str([child.cmdline(), child.environ()])
        assert os.getsid(child.pid) == child.pid
        assert engine.failure() is None
    assert said == ["This model's window ends at 512 tokens, so rx uses that."]
    assert not is_alive(child.pid)
    assert capfd.readouterr() == ("", "")


def test_engine_ends_when_its_parent_is_killed(tiny_model):
    code = (
        "import sys; from rx.models.embedded.engine import Engine\n"
        "with Engine(sys.argv[1], 256, print) as e: print(e.context_window, flush=True); input()"
    )
    command = [sys.executable, "-c", code, tiny_model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"256\n"
        child = engine_child(parent.pid)
        parent.kill()
    until(lambda: not is_alive(child.pid))


def test_a_file_cut_short_is_explained(tiny_model):
    os.truncate(tiny_model, tiny_model.stat().st_size - 1000)
    with pytest.raises(ModelUnavailable, match=r"cannot load .*incomplete.*fetch it again"):
        Engine(tiny_model, None, print).__enter__()


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"GGUF" + b"\xff" * 100])
def test_a_file_that_is_no_model_is_explained(tmp_path, content):
    (tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(ModelUnavailable, match="damaged or is no GGUF file"):
        Engine(tmp_path / "bad.gguf", None, print).__enter__()


@pytest.mark.parametrize(
    ("death", "message"),
    [
        ("ulimit -c 0; kill -ILL $$", "instructions that this processor lacks"),
        ("kill -KILL $$", "lack of memory.*--context-window"),
        ("echo 'ggml: failed to allocate buffer' >&2; exit 1", "ran out of memory"),
        ("echo first >&2; echo 'last words' >&2; exit 3", r"ended \(exit 3\): last words\."),
    ],
)
def test_a_death_at_the_start_is_explained(tiny_model, monkeypatch, death, message):
    monkeypatch.setattr(engine_module, "rx_command", lambda _: ["sh", "-c", death])
    with pytest.raises(ModelUnavailable, match=message):
        Engine(tiny_model, None, print).__enter__()
