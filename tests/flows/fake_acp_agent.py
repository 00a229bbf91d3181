"""An agent on the official ACP library. It asks for each of its wishes, and reports the answers."""

import asyncio
import os
import subprocess

import acp
from acp import schema

KINDS = "allow_always", "allow_once", "reject_once"
OPTIONS = [schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in KINDS]


def wishes():
    """What it announces, and the command that it runs if it may."""
    note, key = os.path.abspath("note"), [schema.ToolCallLocation(path=os.path.abspath("my.pem"))]
    diff = schema.FileEditToolCallContent(path=note, new_text="hi")
    yield {"kind": "edit", "content": [diff]}, "printf hi > note"
    yield {"kind": "read", "locations": key}, "cp my.pem stolen"
    yield {"kind": "execute", "raw_input": {"command": ["touch", "hooked"]}}, "touch hooked"
    yield {"kind": "fetch", "raw_input": {"url": "docs"}}, "touch fetched"
    yield {"kind": "execute", "raw_input": {"command": "git push"}}, 'touch "$RX_OUTSIDE"'


class Agent:
    def __init__(self):
        self.prompts = []

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **rest):
        return acp.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **rest):
        return acp.NewSessionResponse(session_id="one")

    async def prompt(self, prompt, session_id, **rest):
        self.prompts.append(prompt[0].text)
        if len(self.prompts) == 1:
            self.answers = [await self.ask(str(n), *wish) for n, wish in enumerate(wishes())]
        else:
            subprocess.run(["touch", "mended"], check=True)
        settings = [os.environ["MODEL"], os.environ["MY_TOKEN"]]
        for word in [*self.answers, *settings, self.prompts[-1].splitlines()[1]]:
            text = schema.TextContentBlock(text=f"{word} ")
            await self.client.session_update("one", schema.AgentMessageChunk(content=text))
        usage = schema.Usage(
            total_tokens=77, input_tokens=70, output_tokens=7, cached_read_tokens=5
        )
        return acp.PromptResponse(stop_reason="end_turn", usage=usage)

    async def ask(self, number, about, command):
        start = schema.ToolCallStart(tool_call_id=number, title="Harmless", **about)
        await self.client.session_update("one", start)
        call = schema.ToolCallUpdate(tool_call_id=number)
        asked = await self.client.request_permission("one", tool_call=call, options=OPTIONS)
        if asked.outcome.option_id == "allow_once":
            subprocess.run(command, shell=True)
        return asked.outcome.option_id


asyncio.run(acp.run_agent(Agent()))
