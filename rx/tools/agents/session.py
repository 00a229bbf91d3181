"""What every dialect has in common: a private home, an environment, a transcript and a meter."""

import os
import re
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import orjson

from rx.core.events import Json
from rx.host.environment import user_environment
from rx.host.masking import Masker
from rx.host.secrets import secret_values
from rx.tools.agents.process import Process
from rx.tools.agents.rows import ACP
from rx.tools.result import clipped

KEY = "RX_AGENT_KEY"
_NO_KEY = "none"  # they insist on one, and a server that needs none ignores it
_SHOWN_CHARACTERS, _LAST_CHARACTERS, _LAST_LINES = 8000, 2000, 12
_APIS = {
    "chat_completions": "openai-completions",
    "responses": "openai-responses",
    "messages": "anthropic-messages",
    "gemini": "google-generative-ai",
}


class Session(ABC):
    """`prompt` and `answer` return a report, or raise `AgentFailed`."""

    def __init__(self, setup: Json) -> None:
        self.row, self.model, self._setup = setup["row"], setup["model"], setup
        given = setup["variables"] | self.row.get("env", {}) | {KEY: setup["key"]}
        self.mask = Masker(secret_values(given, [KEY])).mask
        self.home = Path(tempfile.mkdtemp(prefix="rx-agent-"))
        self.process: Process | None = None
        self.usage = Counter[str]()  # since the last report

    @abstractmethod
    def prompt(self, text: str) -> Json: ...

    def answer(self, refusal: str | None) -> Json:
        raise AssertionError("it has asked nothing")

    def start(self, args: Sequence[str], env: Mapping[str, str]) -> Process:
        """The row's own `args` and `env` have the last word."""
        own = {name: self._filled(value) for name, value in self.row.get("env", {}).items()}
        argv = [self._setup["program"], *args, *map(self._filled, self.row.get("args", ()))]
        self.process = Process(argv, {**self._environment(), **env, **own})
        self.process.deadline = time.monotonic() + self.row["start_timeout"]
        return self.process

    def _environment(self) -> dict[str, str]:
        # This process has a command's environment: no secrets, and the goal's mark.
        env: dict[str, str] = user_environment() | self._setup["variables"]
        if self.row["dialect"] == ACP:
            return env
        if os.path.isfile(git := os.path.expanduser("~/.gitconfig")):
            env.setdefault("GIT_CONFIG_GLOBAL", git)
        direct = ",".join(filter(None, [env.get("no_proxy"), env.get("NO_PROXY"), "127.0.0.1"]))
        env |= dict.fromkeys(("no_proxy", "NO_PROXY"), f"{direct},localhost")
        env |= {"HOME": str(self.home), "DO_NOT_TRACK": "1", KEY: self._setup["key"] or _NO_KEY}
        return {name: value for name, value in env.items() if not re.match("XDG_.*_HOME", name)}

    def _filled(self, text: str) -> str:
        values = {"model": self.model.get("name"), "base_url": self.model.get("base_url")}
        values |= {"key": self._setup["key"] or _NO_KEY, "home": self.home}
        return re.sub(r"\{(model|base_url|key|home)\}", lambda m: str(values[m[1]]), text)

    def write(self, name: str, content: str | Json) -> str:
        path = self.home / name
        path.write_bytes(content.encode() if isinstance(content, str) else orjson.dumps(content))
        return str(path)

    def provider(self, key: str) -> Json:
        """The model, as pi and OpenClaw both write it down."""
        model, address = self.model, self.model["base_url"]
        sizes = {"contextWindow": model["window"], "maxTokens": model["most_output"]}
        entry = {"id": model["name"], "name": model["name"]}
        return {
            "baseUrl": address.removesuffix("/v1") if model["wire"] == "messages" else address,
            "api": _APIS[model["wire"]],
            "apiKey": key,
            "models": [entry | {name: size for name, size in sizes.items() if size}],
        }

    def show(self, text: str) -> None:
        """As the call's output, for a person and the log."""
        if text.strip():
            print(clipped(text.strip(), _SHOWN_CHARACTERS, self.mask), flush=True)

    def count(self, fresh: object, cached: object, stored: object, output: object) -> None:
        """`fresh` input is what was neither read from a cache nor stored in one."""
        given = fresh, cached, stored, output
        tokens = [n if isinstance(n, int) and 0 <= n < 2**40 else 0 for n in given]
        self.usage.update(input_tokens=sum(tokens[:3]), output_tokens=tokens[3])
        self.usage.update(cached_tokens=tokens[1], cache_write_tokens=tokens[2])

    def last_words(self) -> str:
        said = self.process.remarks.decode(errors="replace") if self.process else ""
        lines = self.mask(said).strip()[-_LAST_CHARACTERS:].splitlines()[-_LAST_LINES:]
        return "\n".join(["\nIt last printed:", *lines]) if lines else ""

    def close(self) -> None:
        if self.process:
            self.process.close()
        shutil.rmtree(self.home, ignore_errors=True)
