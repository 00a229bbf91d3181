"""Reads a server's list of tools, page by page, forgiving what the `mcp` package would not."""

import json
from typing import Any

from mcp import Client
from mcp.client import MCPMessage, SendNext
from mcp_types import PaginatedRequestParams

from rx.core.events import Json

MOST_PAGES, MOST_LISTED, LONGEST_LISTING = 200, 2000, 16_000_000
_KEPT = ("name", "title", "description", "inputSchema", "annotations")


class Fault(Exception):
    """What a server did wrong, in words that follow its name."""


class Listing:
    """The client must have `intercept` as its middleware."""

    def __init__(self) -> None:
        self._page: list[Json] = []

    async def intercept(self, message: MCPMessage[Any], send: SendNext) -> Json:
        """The package refuses a whole page for one odd tool, so it sees only what it needs."""
        answer = await send(message)
        if message.method != "tools/list" or not isinstance(answer.get("tools"), list):
            return answer
        named = (t for t in answer["tools"] if isinstance(t, dict) and type(t.get("name")) is str)
        self._page = [{key: tool[key] for key in _KEPT if key in tool} for tool in named]
        return answer | {"tools": [_bare(tool) for tool in self._page]}

    async def read(self, client: Client) -> list[Json]:
        if client.server_capabilities.tools is None:
            return []
        tools: list[Json] = []
        cursor, size = None, 0
        for _ in range(MOST_PAGES):
            params = None if cursor is None else PaginatedRequestParams(cursor=cursor)
            page = await client.session.list_tools(params=params)
            callable_names = {tool.name for tool in page.tools}
            text = json.dumps([tool for tool in self._page if tool["name"] in callable_names])
            tools += json.loads(text, parse_constant=lambda _: None)  # no log can hold a NaN
            size += len(text)
            if len(tools) > MOST_LISTED or size > LONGEST_LISTING:
                raise Fault(f"lists over {MOST_LISTED:,} tools, or {LONGEST_LISTING // 10**6} MB")
            if not (cursor := page.next_cursor):
                return tools
        raise Fault(f"has a list of tools that does not end within {MOST_PAGES} pages")


def _bare(tool: Json) -> Json:
    """The arguments stay, since they say which are sent as HTTP headers too."""
    schema = tool.get("inputSchema")
    given = schema.get("properties") if isinstance(schema, dict) else None
    pairs = given.items() if isinstance(given, dict) else ()
    arguments = {name: inner for name, inner in pairs if isinstance(inner, dict)}
    return {"name": tool["name"], "inputSchema": {"type": "object", "properties": arguments}}
