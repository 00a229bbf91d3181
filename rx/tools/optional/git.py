"""The `git` tool."""

from rx.core.events import Json
from rx.host.equivalents import git_command
from rx.tools.context import Context
from rx.tools.exec import refuse_masks, run_to_end
from rx.tools.result import Result, ToolError


def run(context: Context, args: Json) -> Result:
    try:
        command = git_command(args["args"])
    except ValueError as error:
        raise ToolError(str(error)) from error
    refuse_masks(context, command)
    advice = "The user can raise `timeout` under [tools.git] in the config."
    return run_to_end(context, command, context.tool["timeout_s"], advice)
