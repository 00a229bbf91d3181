"""pi in print mode. It saves its session, and has no sandbox."""

import json

from benchmarks.bench import cache, model
from benchmarks.bench.agents.agent import GO_ON, Agent
from benchmarks.bench.trial import Subject
from benchmarks.scratch import Scratch
from tests.support.server import MODEL
from tests.support.turns import reply

VERSION = "0.73.1"
_OFFLINE = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}


def install() -> Agent:
    modules = cache.from_npm("pi", f"@mariozechner/pi-coding-agent@{VERSION}")
    pi = str(modules / ".bin/pi")
    dialect = model.Dialect("bash", "command", reply("Done."), "chat stream")
    start, resume = _subject(pi, "-p", model.GOAL), _subject(pi, "--continue", "-p", GO_ON)
    return Agent("pi", VERSION, modules, dialect, start, resume)


def _subject(pi: str, *arguments: str) -> Subject:
    def command(scratch: Scratch, url: str, steps: int) -> list[str]:
        config = scratch.home / ".pi/agent"
        config.mkdir(parents=True, exist_ok=True)
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none"}
        providers = {"bench": provider | {"models": [{"id": MODEL}]}}
        (config / "models.json").write_text(json.dumps({"providers": providers}))
        scratch.env |= _OFFLINE
        return [pi, "--offline", "--provider", "bench", "--model", MODEL, *arguments]

    return command
