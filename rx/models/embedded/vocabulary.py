"""Restates a Hugging Face byte-level BPE tokenizer in GGUF's terms."""

import json
from pathlib import Path
from typing import Any

import gguf

LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows each way of splitting text by a name. A wrong one loads, and quietly makes the
# model worse, so a tokenizer that matches no row is refused.
PRE_TOKENIZERS: dict[str, list[dict[str, Any]]] = {
    "gpt-2": [{"type": "ByteLevel", "use_regex": True, "add_prefix_space": False}],
    "smollm": [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "use_regex": True, "add_prefix_space": False},
    ],
    "llama-bpe": [
        {"type": "Split", "pattern": {"Regex": LLAMA_3_SPLIT}},
        {"type": "ByteLevel", "use_regex": False, "add_prefix_space": False},
    ],
}


class Vocabulary:
    def __init__(self, folder: Path, size: int) -> None:
        tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        self._pre_tokenizer = _pre_tokenizer_name(tokenizer)
        # The embedding matrix may have more rows than the tokenizer has tokens.
        self._tokens = [f"[PAD{number}]" for number in range(size)]
        self._kinds = [gguf.TokenType.UNUSED] * size
        for text, number in tokenizer["model"]["vocab"].items():
            self._tokens[number], self._kinds[number] = text, gguf.TokenType.NORMAL
        for added in tokenizer.get("added_tokens", []):
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            self._tokens[added["id"]], self._kinds[added["id"]] = added["content"], kind
        self._special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
        self._special.add_special_token.setdefault("bos", False)

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self._pre_tokenizer)
        writer.add_token_list(self._tokens)
        writer.add_token_types(self._kinds)
        self._special.add_to_gguf(writer, quiet=True)


def _pre_tokenizer_name(tokenizer: dict[str, Any]) -> str:
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    if tokenizer["model"]["type"] == "BPE" and not tokenizer.get("normalizer"):
        for name, expected in PRE_TOKENIZERS.items():
            if len(steps) == len(expected) and all(
                wanted.items() <= step.items() for wanted, step in zip(expected, steps, strict=True)
            ):
                return name
    raise ValueError("its tokenizer is not that of SmolLM, Llama 3 or GPT-2")
