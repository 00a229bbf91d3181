"""The exports, as `datasets`, real chat templates and TRL's own helpers read them."""

from pathlib import Path

import pytest

from tests.insight.family import TEXT, family
from tests.insight.support import lines

__all__ = ["family"]
pytestmark = [pytest.mark.real, pytest.mark.torch]


@pytest.fixture
def load(family, tmp_path):
    from datasets import load_dataset

    def load(*flags):
        result = family("trace", "export", "--labels", "user", *flags, expect=0)
        (file := tmp_path / "rows.jsonl").write_text(result.stdout)
        rows = load_dataset(
            "json", data_files=str(file), split="train", cache_dir=tmp_path / "cache"
        )
        assert rows.to_list() == lines(result) != []
        return rows

    return load


@pytest.fixture
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.mark.parametrize("template", ["qwen2_5", "qwen3"])
@pytest.mark.parametrize("form", ["sft", "dpo", "grpo"])
def test_a_template_with_tools_renders_every_row(load, tokenizer, form, template):
    import trl
    from trl.data_utils import apply_chat_template, is_conversational

    tokenizer.chat_template = (
        Path(trl.__file__).parent / f"chat_templates/{template}.jinja"
    ).read_text()
    rows = load("--format", form)
    assert all(map(is_conversational, rows))
    row = rows[1]
    rendered = apply_chat_template(row, tokenizer, tools=row["tools"])
    assert TEXT in rendered["text" if form == "sft" else "prompt"]
    if form != "grpo":
        assert '{"name": "write_file", "arguments": {"path": "x"' in rendered.get(
            "chosen", rendered.get("text")
        )


def test_inline_calls_survive_a_template_that_knows_no_tools(load, tokenizer):
    text = tokenizer.apply_chat_template(load("--inline-calls")[1]["messages"], tokenize=False)
    assert '<|im_start|>assistant\n<tool_call>\n{"name":"write_file"' in text
