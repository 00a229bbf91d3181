"""Runs a goal on the smallest real model. The log must be valid; the model need not be clever."""

import json
import os
import subprocess
from pathlib import Path

from huggingface_hub import constants

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DONE, FAILED, LIMIT = 0, 1, 3


def hub_environment() -> dict[str, str]:
    """What a download needs from this environment, with the hub's cache where it already is."""
    return {"HF_HUB_CACHE": constants.HF_HUB_CACHE} | {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("HF_", "SSL_CERT_")) or name.lower().endswith("_proxy")
    }


def run_and_check_log(rx: Path, folder: Path, environment: dict[str, str]) -> str:
    """Returns all that rx printed for a person."""
    workspace, home = folder / "workspace", folder / "rx-home"
    workspace.mkdir()
    environment = hub_environment() | environment
    environment |= {
        "RX_HOME": str(home),
        "RX_DISCOVER": "off",
        # Empty, so that the conversion is part of the run.
        "XDG_CACHE_HOME": str(folder / "cache"),
        # Empty, so that whatever command the model makes up finds no program.
        "PATH": "",
    }

    def run(*args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [rx, *args], cwd=workspace, env=environment, input="", capture_output=True, text=True
        )

    goal = "Write hello into hello.txt."
    limits = ["--max-steps", "2", "--id", "real"]
    result = run(goal, "-m", f"local:{MODEL}", *limits)
    assert result.returncode in (DONE, FAILED, LIMIT), result.stderr

    events = [json.loads(line) for line in (home / "goals/real/events.jsonl").open("rb")]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[-1]["type"]) == ("goal.started", "run.stopped")

    def data(kind: str) -> list[dict]:
        return [event["data"] for event in events if event["type"] == kind]

    assert data("model.replied")
    for reply in data("model.replied"):
        assert (reply["provider"], reply["model"]) == ("local", MODEL)
        assert reply["usage"]["input_tokens"] > 0
        assert reply["usage"]["output_tokens"] > 0
    requested = [call["call"] for call in data("tool.requested")]
    assert requested == [call["call"] for call in data("tool.finished")]
    replay = run("replay", "real")
    assert replay.returncode == 0, replay.stderr
    return result.stdout + result.stderr
