"""Schemathesis sends what the OpenAPI document allows and what it forbids, to a real server."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.serving import Served
from tests.support.turns import done

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]

# A schema cannot say which models, folders and steps exist, so a valid request may be refused.
NOT_CHECKED = "positive_data_acceptance"
# With `follow` a stream never ends, and a made-up model is refused before anything else is read.
CONFIG = """
[[operations]]
include-operation-id = "stream_events"
parameters = { "query.follow" = false }

[[operations]]
include-operation-id = "complete_chat"
parameters = { "body.model" = "scripted" }
"""


def test_every_answer_is_as_the_document_says(rx, server, tmp_path):
    server.respond = lambda request: done()
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    # Without a check of the server's own, a client's made-up one would be run.
    with Served(rx, "--check", "true", "--max-goals", 2) as served:
        served.at_rest(served.start("Be there")["id"])
        ran = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                *(f"{served.url}/openapi.json", "-H", f"Authorization: Bearer {served.token}"),
                *("--checks", "all", "--exclude-checks", NOT_CHECKED),
                *("--max-examples", "30", "--seed", "1", "--request-timeout", "60"),
            ],
            cwd=tmp_path,
            env={"NO_COLOR": "1", "HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert any("tools" not in request for request in server.requests), "Nothing passed through."
    server.rejections.clear()  # a client's own messages pass as they are, for the model to refuse
