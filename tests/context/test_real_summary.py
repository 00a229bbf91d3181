"""The summariser against a real, tiny model. Its notes need not be wise, but the run goes on."""

import os

import pytest

from rx.models.embedded.fetch import obtain
from tests.context.support import GOAL, Limited, compactions, printing
from tests.models.test_real_servers import MODEL, free_port, program, serving

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

WINDOW, STEPS = 1536, 9


@pytest.fixture
def llama(tmp_path):
    port, weights = free_port(), obtain(MODEL, print).path
    command = [program("llama-server"), "-m", str(weights), "--port", str(port), "-c", str(WINDOW)]
    root, env = f"http://127.0.0.1:{port}", {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    with serving([*command, "-np", "1", "-t", "1", "--seed", "1"], f"{root}/health", tmp_path, env):
        yield f"{root}/v1"


def test_a_real_model_sums_up_a_run_that_is_too_long_for_it(rx, server, llama):
    Limited(server, 10**6, printing(3), STEPS)
    rx(GOAL, "--id", "g", "--approvals", "deny", "--max-steps", STEPS, expect=3)
    result = rx("resume", "g", "-m", "llamacpp", "--base-url", llama, "--max-steps", STEPS + 1)
    assert result.returncode in (0, 1, 3), result
    assert rx.data("model.failed") == []

    *_, notes, step = (event for event in rx.events() if event["type"] == "model.replied")
    assert (notes["run"].startswith("aside-"), step["run"]) == (True, "main")
    written, (compaction,) = notes["data"]["text"].strip(), compactions(rx)
    assert written
    # A model of this size often rambles, and is then broken off and done without.
    assert ("-> ok: step-" if notes["data"]["cut_off"] else written[:40]) in compaction["summary"]
    rx("replay", "g", expect=0)
