import os

import pytest

from tests.embedded.conftest import hub, tiny_model
from tests.support.server import ScriptedServer

__all__ = ["hub", "tiny_model"]


@pytest.fixture
def programs(tmp_path):
    """Writes a stand-in for a program. Their folder is all of rx's PATH."""
    folder = tmp_path / "programs"
    folder.mkdir()

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    write.folder = folder
    return write


@pytest.fixture
def rx(rx, hub, programs):
    """As a new user has it: no model chosen, no GPU, an empty cache and an empty hub."""
    for name in ("RX_MODEL", "RX_BASE_URL", "CUDA_VISIBLE_DEVICES"):
        rx.env.pop(name, None)
    rx.env |= {name: value for name, value in os.environ.items() if name.startswith("HF_")}
    rx.env |= {"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"], "PATH": programs.folder}
    rx.env["no_proxy"] = "127.0.0.1"
    return rx


@pytest.fixture
def config(rx):
    rx.home.mkdir(mode=0o700)
    return rx.home / "config.toml"


@pytest.fixture
def ollama(rx):
    with ScriptedServer("ollama") as server:
        rx.env["RX_DISCOVER"] = server.root
        yield server


@pytest.fixture
def site(rx, tmp_path):
    """Writes a module that rx and its engine import before any installed one."""
    folder = tmp_path / "site"
    folder.mkdir()
    rx.env["PYTHONPATH"] = folder
    return lambda name, code: (folder / f"{name}.py").write_text(code)


@pytest.fixture
def slim(site):
    extras = ["gguf", "huggingface_hub", "numpy", "psutil", "tqdm", "xllamacpp"]
    site("sitecustomize", f"import sys\nsys.modules.update(dict.fromkeys({extras}))")
