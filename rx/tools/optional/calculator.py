"""The `calculator` tool. It works in a resident, since nothing can interrupt a long power."""

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.hosting import run_hosted
from rx.tools.result import Result


def run(context: Context, args: Json) -> Result:
    payload = {"expression": args["expression"], "room": context.output_limit}
    function = "rx.tools.optional.arithmetic:calculate"
    return run_hosted(context, "calculator", function, payload, context.tool["timeout_s"])
