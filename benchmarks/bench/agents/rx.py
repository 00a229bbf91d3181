"""rx as a user gets it. The checkout's .venv is no such thing: it holds every extra and tool."""

import hashlib
from importlib.metadata import version
from pathlib import Path

from benchmarks.bench import cache, model
from benchmarks.bench.agents.agent import Agent
from benchmarks.bench.trial import new_scratch, run_to_end, rx_subject
from benchmarks.scratch import ROOT
from tests.support.command import RX

INSTALLED, EXECUTABLE = "rx", "rx executable"


def installed(program: str) -> Agent:
    """The checkout as it is now, with no extras, unless `program` is some other rx."""
    if program != RX:
        return at(program, INSTALLED)
    pins = ROOT / "requirements/run.txt"
    wanted = ["--constraints", str(pins), str(ROOT)]
    needs = hashlib.sha256(pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    environment = cache.from_pypi("rx", *wanted, key=needs)
    cache.add_to(environment, "--reinstall-package", "rx-agent", *wanted)
    return at(str(environment / "bin/rx"), INSTALLED, environment)


def executable(program: str) -> Agent:
    return at(program, EXECUTABLE, Path(program).resolve())


def at(program: str, name: str, files: Path | None = None) -> Agent:
    with new_scratch() as scratch:
        run_to_end(scratch, [program, "--version"])
        its_version = scratch.last_words().removeprefix("rx ")
    start = rx_subject(program)
    return Agent(name, its_version, files, model.RX_DIALECT, start, lambda *_: [program, "resume"])


def python_with_only_httpx() -> str:
    """Alone, since httpx also imports click, pygments and rich where it finds them."""
    return str(cache.from_pypi("httpx", f"httpx=={version('httpx')}") / "bin/python")
