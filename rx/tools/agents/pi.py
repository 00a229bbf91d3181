"""pi, in its RPC mode. An extension of rx's makes it ask before each of its tools runs."""

import orjson

from rx.core.events import Json
from rx.tools.agents import reports
from rx.tools.agents.process import Process
from rx.tools.agents.reports import FINISHED, AgentFailed
from rx.tools.agents.session import KEY, Session

_ALLOW = "allow"
_ROOMY_WINDOW = 65_536  # in a much smaller one, pi's usual reserve has it compact at every turn
_GATE = """export default (pi) => {
  pi.registerCommand("rx-gate", { description: "Shows that rx's gate is in.", handler() {} });
  pi.on("tool_call", async ({ toolName, input }, { ui }) => {
    const verdict = await ui.input("rx", JSON.stringify({ toolName, input }));
    if (verdict !== "allow") return { block: true, reason: verdict };
  });
};
"""
_QUIET = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}


class Agent(Session):
    _asked = ""
    _reply: Json

    def prompt(self, text: str) -> Json:
        process, self._reply = self.process or self._start(), {}
        # After a leading slash, pi would read a command.
        process.send({"type": "prompt", "message": " " * text.startswith("/") + text})
        return self._listen(process)

    def answer(self, refusal: str | None) -> Json:
        assert self.process
        verdict = _ALLOW if refusal is None else refusal
        self.process.send({"type": "extension_ui_response", "id": self._asked, "value": verdict})
        return self._listen(self.process)

    def _start(self) -> Process:
        self.write("models.json", {"providers": {"rx": self.provider(KEY)}})
        settings: Json = {"shellCommandPrefix": f"unset {KEY}"}
        if (window := self.model["window"]) and window < _ROOMY_WINDOW:
            settings["compaction"] = {"reserveTokens": window // 4, "keepRecentTokens": window // 4}
        self.write("settings.json", settings)
        args = ["--mode", "rpc", "--offline", "--no-session", "--no-extensions"]
        args += ["--extension", self.write("gate.js", _GATE)]
        args += ["--provider", "rx", "--model", self.model["name"]]
        process = self.start(args, _QUIET | {"PI_CODING_AGENT_DIR": str(self.home)})
        process.send({"type": "get_commands"})
        while (event := process.receive()).get("command") != "get_commands":
            pass
        if not any(command["name"] == "rx-gate" for command in event["data"]["commands"]):
            raise AgentFailed("did not load rx's gate, so it was given no work. Check its version")
        process.deadline = None
        return process

    def _listen(self, process: Process) -> Json:
        is_over = False
        while True:
            match event := process.receive():
                case {"type": "extension_ui_request", "method": "input", "title": "rx"}:
                    self._asked = event["id"]
                    return _request(**orjson.loads(event["placeholder"]))
                case {"type": "extension_ui_request"}:
                    dismissal = {"type": "extension_ui_response", "cancelled": True}
                    process.send(dismissal | {"id": event["id"]})
                case {"type": "message_end", "message": {"role": "assistant", "usage": usage}}:
                    self._reply = event["message"]
                    self.count(*map(usage.get, ("input", "cacheRead", "cacheWrite", "output")))
                    self.show(_text_of(self._reply))
                case {"type": "tool_execution_end"}:
                    self.show(_text_of(event["result"]))
                case {"type": "response", "success": False}:
                    raise AgentFailed(f"refused the work: {event.get('error')}")
                case {"type": "agent_end"} | {"type": "compaction_end", "willRetry": False}:
                    # It may yet retry or compact, and says so before it answers this.
                    is_over = True
                    process.send({"type": "get_state"})
                case {"type": "agent_start" | "auto_retry_start" | "compaction_start"}:
                    is_over = False
                case {"command": "get_state", "data": {"isStreaming": False}} if is_over:
                    return self._ending()

    def _ending(self) -> Json:
        if (reason := self._reply.get("stopReason")) == "stop":
            return reports.report(FINISHED, said=_text_of(self._reply))
        why = self._reply.get("errorMessage") or f"its last reply ended with `{reason}`"
        raise AgentFailed(f"failed: {why}")


def _text_of(message: Json) -> str:
    return "\n".join(part["text"] for part in message["content"] if part["type"] == "text")


def _request(toolName: str, input: Json) -> Json:
    path = str(input.get("path", "")).removeprefix("@")  # as pi reads it
    match toolName:
        case "bash":
            return reports.asks_to_run(input["command"])
        case "read":
            return reports.asks_for("read_file", path=path)
        case "ls":
            return reports.asks_for("list_dir", path=path)
        case "write":
            return reports.asks_for("write_file", path=path, content=input["content"])
        case "edit":
            old, new = ("\n".join(e[key] for e in input["edits"]) for key in ("oldText", "newText"))
            return reports.asks_for("edit_file", path=path, old=old, new=new)
    return reports.asks_for_other(toolName, input)
