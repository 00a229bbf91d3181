"""OpenHands, through its SDK. `openhands.pysrc` is the other end, and runs in the SDK's Python."""

from pathlib import Path

from rx.core.events import Json
from rx.tools.agents import reports
from rx.tools.agents.process import Process
from rx.tools.agents.reports import FINISHED, AgentFailed
from rx.tools.agents.session import Session

# Unless told otherwise, LiteLLM fetches its price list at every start.
_QUIET = {"OPENHANDS_SUPPRESS_BANNER": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
_QUIET |= {"ANONYMIZED_TELEMETRY": "false", "OTEL_SDK_DISABLED": "true", "LOG_LEVEL": "CRITICAL"}


class Agent(Session):
    def prompt(self, text: str) -> Json:
        process = self.process or self._start()
        process.send({"prompt": text})
        return self._listen(process)

    def answer(self, refusal: str | None) -> Json:
        assert self.process
        self.process.send({"refusal": refusal})
        return self._listen(self.process)

    def _start(self) -> Process:
        bridge = self.write("bridge.py", Path(__file__).with_suffix(".pysrc").read_text())
        process = self.start([bridge], _QUIET)
        process.send(self.model)
        process.receive()
        process.deadline = None
        return process

    def _listen(self, process: Process) -> Json:
        while True:
            match process.receive():
                case {"show": text}:
                    self.show(text)
                case {"usage": tokens}:
                    self.count(*tokens)
                case {"tool": tool, "action": action, "folder": folder}:
                    return _request(tool, action, folder)
                case {"said": said}:
                    return reports.report(FINISHED, said=said)
                case {"error": error}:
                    raise AgentFailed(f"failed: {error}")


def _request(tool: str, action: Json, folder: str) -> Json:
    match tool, action:
        case "terminal", {"is_input": False}:
            return reports.asks_to_run(action["command"], folder)
        case "file_editor", {"command": "view"}:
            return reports.asks_for("read_file", path=action["path"])
        case "file_editor", {"command": "create"}:
            content = action["file_text"] or ""
            return reports.asks_for("write_file", path=action["path"], content=content)
        case "file_editor", _:
            old, new = action["old_str"] or "", action["new_str"] or ""
            return reports.asks_for("edit_file", path=action["path"], old=old, new=new)
    return reports.asks_for_other(tool, action)
