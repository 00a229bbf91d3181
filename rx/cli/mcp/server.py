"""Speaks MCP: lists the tools, checks their arguments, and turns faults into tool errors."""

import os
import signal
import sys
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from rx import __version__
from rx.app.serving.service import Service
from rx.cli.mcp.tools import INSTRUCTIONS, TOOLS, Progress, ResumeGoal, StartGoal, Tool
from rx.cli.output.screen import say
from rx.core.errors import RxError, UsageError


def serve(service: Service) -> None:
    """Returns when the client closes standard input."""
    if sys.stdin is None or sys.__stdout__ is None:
        raise UsageError("`rx mcp` needs its standard input and output. Have a client start it.")
    if os.isatty(0):
        say("Waiting for an MCP client on standard input. Ctrl-C ends this.")
    # The thread that reads the input can't be cancelled, and there is nothing to tidy up.
    signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    try:
        anyio.run(_serve, _server(service))
    except* (BrokenPipeError, ConnectionResetError):
        pass  # the client has gone


async def _serve(server: Server[Any]) -> None:
    # The transport takes the descriptor of `sys.stdout` for itself, and points 1 at standard error.
    printing, sys.stdout = sys.stdout, sys.__stdout__
    async with stdio_server() as (reading, writing):
        sys.stdout = printing
        await server.run(reading, writing, server.create_initialization_options())


def _server(service: Service) -> Server[Any]:
    listed = [_listed(name, tool, service) for name, tool in TOOLS.items()]

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            raise MCPError(
                types.INVALID_PARAMS,
                f"Unknown tool: {params.name:.100}. There are {', '.join(TOOLS)}.",
            )
        progress = context.session.report_progress
        return await _call(TOOLS[params.name], params.arguments or {}, service, progress)

    return Server(
        "rx",
        version=__version__,
        instructions=INSTRUCTIONS.format(workspace=service.rights.workspace),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _call(
    tool: type[Tool], arguments: dict[str, Any], service: Service, progress: Progress
) -> types.CallToolResult:
    try:
        result = await _checked(tool, arguments, service).answer(service, progress)
    except Exception as error:
        if os.environ.get("RX_DEBUG") == "1":
            sys.excepthook(type(error), error, error.__traceback__)
        unexpected = f"Something unexpected went wrong: {error!r}. RX_DEBUG=1 shows where."
        message = service.writer.cut(str(error) if isinstance(error, RxError) else unexpected)
        return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
    return types.CallToolResult(
        content=[types.TextContent(text=result.model_dump_json())],
        structured_content=result.model_dump(),
    )


def _checked(tool: type[Tool], arguments: dict[str, Any], service: Service) -> Tool:
    if unknown := ", ".join(sorted(arguments.keys() - tool.model_fields.keys())):
        known = ", ".join(_arguments(tool, service)["properties"])
        whose = " The folder, the model and the permissions are the user's to set."
        raise UsageError(
            f"There is no argument {unknown:.200}. The tool takes {known}."
            + whose * (tool in (StartGoal, ResumeGoal))
        )
    try:
        return tool.model_validate(arguments)
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors())
        raise UsageError(" ".join(faults)) from error


def _listed(name: str, tool: type[Tool], service: Service) -> types.Tool:
    arguments = _arguments(tool, service)
    return types.Tool(
        name=name,
        title=name.replace("_", " ").capitalize(),
        description=" ".join(arguments.pop("description").split()),
        input_schema=arguments,
        output_schema=_schema(tool.returns),
        annotations=tool.hints,
    )


def _arguments(tool: type[Tool], service: Service) -> dict[str, Any]:
    schema = _schema(tool)
    if tool is StartGoal and not service.rights.checks:
        del schema["properties"]["check"]
    # Some models' APIs refuse a union, and leaving an argument out says the same as null.
    for argument in schema["properties"].values():
        if "anyOf" in argument:
            argument |= argument.pop("anyOf")[0]
            del argument["default"]
    return schema


class _Untitled(GenerateJsonSchema):
    """A title that repeats a field's name only costs the client's model tokens."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_Untitled)
    del schema["title"]
    return schema
