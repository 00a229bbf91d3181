"""The least that an agent on httpx can do in a step: no log, guard, worker or output.

Run as a script, with the server's URL.
"""

import json
import subprocess
import sys
from typing import Any

import httpx

_TOOLS = [{"type": "function", "function": {"name": "exec", "parameters": {"type": "object"}}}]


def next_call(client: httpx.Client, url: str, messages: list[Any]) -> dict[str, str]:
    call = {"id": "", "name": "", "arguments": ""}
    body = {"model": "scripted", "stream": True, "tools": _TOOLS, "messages": messages}
    with client.stream("POST", f"{url}/chat/completions", json=body) as response:
        chunks = (json.loads(line[6:]) for line in response.iter_lines() if line[:7] == "data: {")
        for choice in (choice for chunk in chunks for choice in chunk["choices"]):
            for piece in choice["delta"].get("tool_calls", ()):
                for field in call:
                    call[field] += (piece | piece["function"]).get(field, "")
    return call


def main(url: str) -> None:
    messages: list[Any] = [{"role": role, "content": "Go."} for role in ("system", "user")]
    with httpx.Client(trust_env=False) as client:
        while (call := next_call(client, url, messages))["name"] == "exec":
            command = ["bash", "-c", json.loads(call["arguments"])["command"]]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            made = {"id": call.pop("id"), "type": "function", "function": call}
            messages.append({"role": "assistant", "content": None, "tool_calls": [made]})
            messages.append({"role": "tool", "tool_call_id": made["id"], "content": output})


if __name__ == "__main__":
    main(sys.argv[1])
