"""Stands in for `pi`, for `openclaw`, or for an ACP agent that misbehaves, as $FAKE says.

It does what the last line of its prompt says. `run COMMAND` is the only way to succeed.
"""

import json
import os
import subprocess
import sys
import time


def send(**message):
    print(json.dumps(message), flush=True)


def hear():
    return json.loads(sys.stdin.readline() or sys.exit())


def misbehave(prompt):
    word = prompt.splitlines()[-1]
    if word == "crash":
        print("Out of cheese.", file=sys.stderr, flush=True)
        subprocess.Popen(["sleep", "60"])  # it keeps the pipes open
        os._exit(3)
    if word == "hang":
        time.sleep(60)
    for _ in range(100 * word.startswith("flood")):
        os.write(
            2 if word == "flood-errors" else 1, (b"y\n" if "lines" in word else b"xx") * 500_000
        )
    return word


def command_in(prompt):
    return [line[4:] for line in prompt.splitlines() if line.startswith("run ")][-1]


def pi():
    hear()
    send(type="response", command="get_commands", data={"commands": [{"name": "rx-gate"}]})
    while True:
        reply = {"stopReason": "error", "errorMessage": "No such model.", "content": []}
        if misbehave(prompt := hear()["message"]) != "model-error":
            call = json.dumps({"toolName": "bash", "input": {"command": command_in(prompt)}})
            send(type="extension_ui_request", id="1", method="input", title="rx", placeholder=call)
            if (text := hear()["value"]) == "allow":
                text = subprocess.getoutput(command_in(prompt))
            reply = {"stopReason": "stop", "content": [{"type": "text", "text": text}]}
        send(type="message_end", message={"role": "assistant", "usage": {"input": 60}, **reply})
        send(type="agent_end")
        hear()
        send(type="response", command="get_state", data={"isStreaming": False})


def openclaw():
    with open(sys.argv[sys.argv.index("--message-file") + 1]) as file:
        if misbehave(prompt := file.read()) == "model-error":
            return send(ok=False, error={"message": "No such model."})
    return send(ok=True, final=subprocess.getoutput(command_in(prompt)))


def acp():
    for result in ({"protocolVersion": 1}, {"sessionId": "one"}):
        send(jsonrpc="2.0", id=hear()["id"], result=result)
    request = hear()
    word = misbehave(request["params"]["prompt"][0]["text"])
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"text": "x" * 1_000_000}}
    for _ in range(100 * (word == "chatter")):
        send(jsonrpc="2.0", method="session/update", params={"update": chunk})
    if word == "model-error":
        send(jsonrpc="2.0", id=request["id"], error={"code": -32603, "message": "No such model."})
    send(jsonrpc="2.0", id=request["id"], result={"stopReason": word} if word == "refusal" else 7)
    hear()


{"pi": pi, "openclaw": openclaw, "acp": acp}[os.environ["FAKE"]]()
