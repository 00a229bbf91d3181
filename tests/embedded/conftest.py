import threading

import pytest
from huggingface_hub import constants

from rx.models.embedded import fetch
from tests.embedded import tiny_llama
from tests.embedded.fake_hub import FakeHub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty hub and empty caches, for this process and its children, and ample memory."""
    with FakeHub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        # The library reads its variables once, when it is imported.
        for variable, constant, value in [
            ("HF_ENDPOINT", "ENDPOINT", hub.url),
            ("HF_HUB_CACHE", "HF_HUB_CACHE", str(tmp_path / "hub-cache")),
            ("HF_HUB_OFFLINE", "HF_HUB_OFFLINE", ""),
            ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "1"),
            ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"),
        ]:
            monkeypatch.setenv(variable, value)
            monkeypatch.setattr(constants, constant, value)
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(fetch, "usable_memory", lambda: 16_000_000_000)
        yield hub
        hub.release.set()
        hub.shutdown()


@pytest.fixture
def tiny_model(hub):
    hub.repos["test/tiny"] = tiny_llama.repository()
    return fetch.obtain("test/tiny", lambda _: None).path
