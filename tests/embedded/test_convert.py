import json

import gguf
import httpx
import pytest

from rx.core.errors import UsageError
from rx.models.embedded.engine import Engine
from rx.models.embedded.fetch import obtain
from rx.models.embedded.shelf import Shelf
from tests.embedded import tiny_llama

LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 32,
}


@pytest.mark.parametrize(
    ("rope", "slowdown"),
    [(None, 1), (LLAMA_3_ROPE, [1, 1.4942, 3.317, 8, 8, 8, 8, 8])],
    ids=["plain", "llama3"],
)
def test_the_converted_model_computes_what_the_original_does(hub, rope, slowdown):
    hub.repos["test/tiny"] = tiny_llama.repository(rope_scaling=rope)
    request = {"prompt": "hi, a longer text to attend to", "n_predict": 1, "n_probs": 20}
    with Engine(obtain("test/tiny", print).path, None, print) as engine:
        reply = httpx.post(
            f"{engine.url}/completion",
            json=request | {"temperature": 0, "grammar": 'root ::= "a"'},
            headers={"authorization": f"Bearer {engine.key}"},
            trust_env=False,
        ).json()
    tokens = [256, *request["prompt"].removeprefix("hi").encode()]
    expected = tiny_llama.next_token_logprobs(tokens, slowdown)
    top = reply["completion_probabilities"][0]["top_logprobs"]
    assert [entry["logprob"] for entry in top] == pytest.approx(
        [expected[entry["id"]] for entry in top], abs=0.2
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (tiny_llama.repository(model_type="gemma"), "architecture is gemma"),
        (tiny_llama.repository(rope_scaling={"type": "yarn"}), "rope scaling, yarn"),
        (tiny_llama.repository(quantization_config={"bits": 4}), "already quantised"),
        ({"config.json": b'{"model_type": "llama"}'}, "lack 'num_attention_heads'"),
        ({"tokenizer.json": json.dumps({"model": {"type": "Unigram"}}).encode()}, "tokenizer"),
    ],
    ids=["architecture", "rope", "quantised", "config", "tokenizer"],
)
def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub, change, cause):
    hub.repos["test/tiny"] = tiny_llama.repository() | change
    with pytest.raises(UsageError, match=f"{cause}.*Name a GGUF repository"):
        obtain("test/tiny", print)
    assert "model.safetensors" not in dict(hub.downloads)


def test_damaged_weights_leave_nothing_behind(hub):
    files = hub.repos["test/tiny"] = tiny_llama.repository()
    files["model.safetensors"] = files["model.safetensors"][:-1000]
    with pytest.raises(UsageError, match="cannot convert"):
        obtain("test/tiny", print)
    assert list(Shelf("test/tiny").folder.iterdir()) == []


def test_an_interrupted_conversion_keeps_the_download_alone(hub, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    hub.repos["test/tiny"] = tiny_llama.repository()
    with monkeypatch.context() as patch:
        patch.setattr(gguf, "quantize", interrupt)
        with pytest.raises(KeyboardInterrupt):
            obtain("test/tiny", print)
    assert list(Shelf("test/tiny").folder.rglob("*.gguf")) == []

    hub.downloads.clear()
    assert len(gguf.GGUFReader(obtain("test/tiny", print).path).tensors) == len(tiny_llama.SHAPES)
    assert hub.downloads == []
