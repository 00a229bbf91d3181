"""smolagents' ToolCallingAgent with one shell tool. It keeps its steps only in memory."""

from pathlib import Path

from benchmarks.bench import cache, model
from benchmarks.bench.agents.agent import Agent
from benchmarks.scratch import Scratch
from tests.support.server import MODEL
from tests.support.turns import call

VERSION = "1.26.0"
_PROGRAM = str(Path(__file__).with_name("smolagents_program.py"))


def install() -> Agent:
    environment = cache.from_pypi("smolagents", f"smolagents[openai]=={VERSION}", "openai==3.76.1")

    def start(scratch: Scratch, url: str, steps: int) -> list[str]:
        scratch.env |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        python = str(environment / "bin/python")
        return [python, "-P", _PROGRAM, url, MODEL, str(steps + 1), model.GOAL]

    dialect = model.Dialect("bash", "command", call("final_answer", answer="Done."), "chat")
    return Agent("smolagents", VERSION, environment, dialect, start)
