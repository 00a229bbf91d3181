"""OpenClaw, through `agent exec`: one process a turn, which asks nothing and remembers nothing."""

import os
import re

import orjson

from rx.core.events import Json
from rx.tools.agents.reports import FINISHED, AgentFailed, report
from rx.tools.agents.session import KEY, Session

_NO_TIME_LIMIT = "0"  # rx keeps the time


class Agent(Session):
    def prompt(self, text: str) -> Json:
        config = {
            "update": {"checkOnStart": False},
            "plugins": {"enabled": False},  # channels, a browser and the like, all slow to load
            "telemetry": {"enabled": False},
            "models": {
                "mode": "replace",
                "catalogRefresh": {"enabled": False},
                "providers": {"rx": self.provider(f"${{{KEY}}}")},
            },
        }
        args = ["agent", "exec", "--json", "--cwd", os.getcwd(), "--timeout", _NO_TIME_LIMIT]
        args += ["--config", self.write("openclaw.json", config)]
        args += ["--message-file", self.write("message.md", text)]
        args += ["--model", f"rx/{self.model['name']}"]
        env = {"OPENCLAW_NO_AUTO_UPDATE": "1", "OPENCLAW_HOME": str(self.home)}
        process = self.start(args, env | {"OPENCLAW_STATE_DIR": str(self.home / "state")})
        process.deadline = None  # it is silent until its end
        output = process.everything()
        try:
            result = orjson.loads(output)
        except ValueError as error:
            process.remark(output)
            raise process.ended() from error
        self.count(
            *map(result.get("usage", {}).get, ("input", "cacheRead", "cacheWrite", "output"))
        )
        if result["ok"] is not True:
            process.remarks = b""  # its diagnostics only repeat the error
            raise AgentFailed(f"failed: {_with_advice(result['error']['message'])}")
        if tools := result.get("toolSummary", {}).get("tools"):
            self.show(f"It used: {', '.join(tools)}")
        self.show(said := result.get("final") or "")
        return report(FINISHED, said=said)


def _with_advice(error: str) -> str:
    """Its locks have a fixed place, which the sandbox closes if rx's own files lie beside it."""
    locks = re.search(r"(?:EACCES|EROFS|EPERM).*?(/[\w/]*openclaw-state-locks-\d+)", error)
    return f"{error}. Allow that with --allow-write {locks[1]}" if locks else error
