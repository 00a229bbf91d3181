"""llama.cpp must take every rule that rx writes. The model need not be clever."""

import pytest

from rx.models.embedded.fetch import obtain
from tests.embedded.real_goal import MODEL

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]


def test_the_engine_takes_a_grammar_made_from_odd_files_and_keeps_to_it(rx, lay_out):
    lay_out({'my "é" notes.md': "````\n```sh\n\\x ☃\t[]\n", "long.py": "value = 1234567\n" * 100})
    goal, model = "Tidy long.py", f"local:{obtain(MODEL, print).path}"
    ran = rx(goal, "-m", model, "--max-steps", 1, "--no-net", env={"RX_BASE_URL": ""})

    (reply,) = rx.data("model.replied")
    assert "notes.md" in ran.stdout
    assert '"grammar"' in rx("replay", "--request", 1, expect=0).stdout
    assert reply["cut_off"] or (reply["calls"] and not reply["text"])
