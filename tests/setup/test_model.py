import json
import signal

import pytest

from tests.models.support import dead_url
from tests.support.command import until
from tests.support.server import ScriptedServer, http_error, raw
from tests.support.terminal import Terminal

LAYER = {"status": "pulling 1", "digest": "sha256:1", "total": 8_000_000}
CHUNK = 10 << 20  # the hub's library writes this much at a time


def reports(*objects):
    return raw(*(json.dumps(one).encode() + b"\n" for one in objects))


def test_list_gathers_servers_and_downloads_and_one_that_is_down_hides_nothing(
    rx, config, ollama, tiny_model
):
    tags = [
        {"name": "big:1b", "size": 2 * 10**9, "details": {"quantization_level": "Q4_0"}},
        {"name": "far:cloud", "remote_host": "https://ollama.com"},
        {"name": "evil\x1b[2J"},
        "junk",
    ]
    ollama.pages["/api/tags"] = {"models": tags}
    config.write_text(f'[providers.down]\nbase_url = "{dead_url()}"')
    result = rx("model", "list", env={"GEMINI_API_KEY": "lies-around"}, expect=0)
    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        ["ollama:big:1b", "2.0", "GB", "Q4_0", "32,768", "yes", ollama.root],
        ["ollama:far:cloud", "-", "-", "32,768", "yes", ollama.root, "(cloud)"],
        ["local:test/tiny", "1", "MB", "Q8_0", "512", "no", "embedded"],
    ]
    assert "Cannot reach down" in result.stderr
    assert "`rx model list gemini` asks that cloud" in result.stderr


@pytest.mark.parametrize(
    ("provider", "flavor"),
    [("anthropic",) * 2, ("gemini",) * 2, ("llamacpp",) * 2, ("openai", "responses")],
)
def test_each_protocols_listing_is_read_with_its_key(rx, provider, flavor):
    variable = "RX_API_KEY" if provider == "llamacpp" else f"{provider.upper()}_API_KEY"
    rx.env[variable] = "the-right-key"
    with ScriptedServer(flavor, key="the-right-key", window=5000) as server:
        (model,) = rx.json("model", "list", provider, "--base-url", server.root)
    window = None if provider == "openai" else 5000
    assert (model["model"], model["window"]) == (f"{provider}:scripted", window)


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ({"data": [{"id": "a"}], "has_more": True, "last_id": "a"}, "after_id=a"),
        ({"models": [{"name": "models/a"}], "nextPageToken": "x&y"}, "pageToken=x%26y"),
    ],
)
def test_pages_are_followed_but_not_in_a_circle(rx, server, page, query):
    server.pages["/v1/models"] = page
    assert [m["model"] for m in rx.json("model", "list", "--base-url", server.url)] == ["a"]
    assert [visit.path for visit in server.visits[:2]] == ["/v1/models", f"/v1/models?{query}"]


def test_a_listing_that_was_asked_for_fails_with_its_cause(rx):
    assert "Set OPENAI_API_KEY" in rx("model", "list", "openai", expect=2).stderr
    assert "Unknown model provider: olama" in rx("model", "list", "olama", expect=2).stderr
    down = rx("model", "list", "ollama", "--base-url", dead_url(), expect=4)
    assert "ollama serve" in down.stderr


def test_the_catalogue_needs_no_engine_and_no_network(rx, slim, hub):
    table = rx("model", "list", "--catalogue", expect=0).stdout
    assert "qwen3.5-4b" in table
    assert "are estimates" in table
    (found,) = rx.json("model", "info", "gpt-oss-20b")
    assert (found["window"], found["available"]) == (131_072, False)
    assert all(build["estimated_memory"] > build["size"] for build in found["builds"])
    assert "pip install" in rx("model", "pull", "qwen3.5-4b", expect=4).stderr
    assert hub.requests == []


def test_info_describes_a_served_model_and_suggests_for_a_typo(rx, ollama):
    output = rx("model", "info", "scripted", expect=0).stdout
    assert all(part in output for part in ("ollama:scripted", ollama.root, "32,768 tokens"))
    assert "Did you mean qwen3.5-4b?" in rx("model", "info", "qwen3.5-4", expect=2).stderr


def test_a_hub_pull_resumes_after_ctrl_c(rx, hub):
    weights = bytes(range(256)) * 48_000
    hub.repos["Test/M"] = {"m-Q4_K_M.gguf": weights, "m-Q8_0.gguf": b"eight"}
    (found,) = rx.json("model", "info", "Test/M")
    assert [(b["quantisation"], b["size"]) for b in found["builds"]] == [
        ("Q8_0", 5),
        ("Q4_K_M", len(weights)),
    ]
    hub.stall_after = CHUNK + 1
    process = rx.start("model", "pull", "Test/M")
    cache = rx.home.parent / "cache"
    until(lambda: any(path.stat().st_size >= CHUNK for path in cache.rglob("*.partial")))
    process.send_signal(signal.SIGINT)
    stopped = rx.finish(process)
    assert (stopped.returncode, "goes on from here" in stopped.stderr) == (130, True)
    hub.stall_after = None
    (pulled,) = rx.json("model", "pull", "Test/M")
    assert (pulled["model"], pulled["size"]) == ("local:Test/M:Q4_K_M", len(weights))
    assert [start for _, start in hub.downloads] == [0, CHUNK]
    assert [model["model"] for model in rx.json("model", "list", "local")] == [pulled["model"]]


def test_a_catalogue_name_goes_to_a_running_ollama_with_a_bar(rx, ollama, slim):
    ollama.pages["/api/pull"] = reports(
        LAYER, LAYER | {"completed": 2_000_000}, {"status": "success"}
    )
    text, code = Terminal(rx, "model", "pull", "qwen3.5-2b").finish()
    assert code == 0
    assert "] 25% of 8 MB" in text
    assert f"-m ollama:qwen3.5:2b --base-url {ollama.root}" in text


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (reports({"error": "pull model manifest: file does not exist\x1b[2J"}), "Check the name"),
        (reports(LAYER | {"completed": 5}, [], {"total": "x"}), "the download resumes"),
        (http_error(500, "no space left on device"), "Make room"),
    ],
)
def test_a_pull_that_fails_says_why(rx, ollama, answer, text):
    ollama.pages["/api/pull"] = answer
    result = rx("model", "pull", "ollama:x", "--json", expect=4)
    assert (result.stdout, text in result.stderr, "\x1b" in result.stderr) == ("", True, False)


def test_what_cannot_be_pulled_is_refused(rx):
    assert "manages its own models" in rx("model", "pull", "anthropic:x", expect=2).stderr
    assert "no Ollama is running" in rx("model", "pull", "llama9", expect=2).stderr
