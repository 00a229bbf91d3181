"""A one-layer Llama with random weights, and what Transformers' arithmetic makes of it."""

import json
from typing import Any

import numpy as np
from gguf.vocab import bytes_to_unicode

WIDTH, HEADS, KV_HEADS, HEAD, VOCABULARY, ROPE_BASE = 64, 4, 2, 16, 260, 100.0
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "intermediate_size": 96,
    "num_hidden_layers": 1,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-5,
    "rope_theta": ROPE_BASE,
    "vocab_size": VOCABULARY,
    "bos_token_id": 257,
    "eos_token_id": 257,
}
TOKENIZER = {
    "model": {
        "type": "BPE",
        "vocab": {text: byte for byte, text in bytes_to_unicode().items()} | {"hi": 256},
        "merges": ["h i"],
    },
    "added_tokens": [{"id": 257, "content": "<|im_end|>", "special": True}],
    "pre_tokenizer": {"type": "ByteLevel", "use_regex": True, "add_prefix_space": False},
}
LAYER = "model.layers.0."
SHAPES = {
    "model.embed_tokens": (VOCABULARY, WIDTH),
    "model.norm": (WIDTH,),
    f"{LAYER}input_layernorm": (WIDTH,),
    f"{LAYER}post_attention_layernorm": (WIDTH,),
    f"{LAYER}self_attn.q_proj": (WIDTH, WIDTH),
    f"{LAYER}self_attn.k_proj": (KV_HEADS * HEAD, WIDTH),
    f"{LAYER}self_attn.v_proj": (KV_HEADS * HEAD, WIDTH),
    f"{LAYER}self_attn.o_proj": (WIDTH, WIDTH),
    f"{LAYER}mlp.gate_proj": (96, WIDTH),
    f"{LAYER}mlp.up_proj": (96, WIDTH),
    f"{LAYER}mlp.down_proj": (WIDTH, 96),
}
_random = np.random.default_rng(0)
WEIGHTS = {
    name: _random.normal(float(len(shape) == 1), 0.2, shape).astype(np.float32)
    for name, shape in SHAPES.items()
}


def repository(**config: Any) -> dict[str, bytes]:
    header, data = {}, b""
    for name, weight in WEIGHTS.items():
        bfloat16 = (weight.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(bfloat16)]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": weight.shape, "data_offsets": offsets}
        data += bfloat16
    encoded = json.dumps(header).encode()
    return {
        "config.json": json.dumps(CONFIG | config).encode(),
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "model.safetensors": len(encoded).to_bytes(8, "little") + encoded + data,
    }


def next_token_logprobs(tokens: list[int], slowdown: Any) -> np.ndarray:
    """`slowdown` divides the rotary frequencies."""
    angles = np.outer(range(len(tokens)), ROPE_BASE ** -(np.arange(0, HEAD, 2) / HEAD) / slowdown)
    cos, sin = np.cos(angles), np.sin(angles)

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * WEIGHTS[name]

    def project(x, name):
        return x @ WEIGHTS[LAYER + name].T

    def heads(x, name):
        split = project(x, f"self_attn.{name}").reshape(len(tokens), -1, HEAD).swapaxes(0, 1)
        return split.repeat(HEADS // len(split), axis=0)

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

    stream = WEIGHTS["model.embed_tokens"][tokens]
    x = norm(stream, f"{LAYER}input_layernorm")
    query, keys = rotate(heads(x, "q_proj"))[:, -1:], rotate(heads(x, "k_proj"))
    attention = np.exp(query @ keys.swapaxes(1, 2) / HEAD**0.5)
    attended = attention / attention.sum(-1, keepdims=True) @ heads(x, "v_proj")
    last = stream[-1] + project(attended.reshape(-1), "self_attn.o_proj")
    x = norm(last, f"{LAYER}post_attention_layernorm")
    gate = project(x, "mlp.gate_proj")
    last += project(gate / (1 + np.exp(-gate)) * project(x, "mlp.up_proj"), "mlp.down_proj")
    logits = norm(last, "model.norm") @ WEIGHTS["model.embed_tokens"].T
    return logits - np.log(np.exp(logits).sum())
