"""LangGraph's ready-made agent with one shell tool and the SQLite checkpointer."""

from pathlib import Path

from benchmarks.bench import cache, model
from benchmarks.bench.agents.agent import Agent
from benchmarks.bench.trial import Subject
from benchmarks.scratch import Scratch
from tests.support.server import MODEL
from tests.support.turns import reply

VERSION = "1.3.6"
_BESIDE = (
    "langgraph-checkpoint-sqlite==3.2.0",
    "langgraph-checkpoint==4.4.2",
    "langchain==1.7.1",
    "langchain-core==1.9.7",
    "langchain-openai==1.8.11",
    "openai==3.76.1",
)
_PROGRAM = str(Path(__file__).with_name("langgraph_program.py"))


def install() -> Agent:
    environment = cache.from_pypi("langgraph", f"langgraph=={VERSION}", *_BESIDE)
    python = str(environment / "bin/python")
    dialect = model.Dialect("bash", "command", reply("Done."), "chat")
    start, resume = _subject(python, model.GOAL), _subject(python)
    return Agent("LangGraph", VERSION, environment, dialect, start, resume)


def _subject(python: str, *goal: str) -> Subject:
    def command(scratch: Scratch, url: str, steps: int) -> list[str]:
        scratch.env["LANGSMITH_TRACING"] = "false"
        return [python, "-P", _PROGRAM, url, MODEL, str(scratch.home / "checkpoints.db"), *goal]

    return command
