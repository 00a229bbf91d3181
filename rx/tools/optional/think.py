"""The `think` tool. The thought is in the log as the call's argument, which is all it is for."""

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.result import Result


def run(context: Context, args: Json) -> Result:
    return Result("Noted.")
