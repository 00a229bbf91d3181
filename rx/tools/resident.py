"""`rx _resident`: the other end of `hosting.run_hosted`."""

import json
import os
import sys
from contextlib import suppress
from pkgutil import resolve_name

from rx.tools.result import Result, ToolError


def serve(requests: int, replies: int) -> None:
    for descriptor in (requests, replies):
        os.set_inheritable(descriptor, False)
    # A tool may close or replace standard output.
    with (
        open(os.dup(1), "w", encoding="utf-8", errors="replace") as output,
        open(requests, "rb") as lines,
        open(replies, "w") as answers,
    ):
        for line in lines:
            text, status, details, blocks = _carry_out(**json.loads(line))
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):
                    stream.flush()
            print(text, end="", file=output, flush=True)
            reply = {"status": status, "details": details or {}, "blocks": blocks}
            print(json.dumps(reply), file=answers, flush=True)
    import atexit

    atexit._run_exitfuncs()
    os._exit(0)  # a tool's thread must not keep it alive


def _carry_out(function: str, payload: object) -> Result:
    try:
        result: Result = resolve_name(function)(payload)
    except ToolError as error:
        return Result(str(error), "error")
    except Exception as error:
        return Result(f"The tool failed inside rx: {error!r:.300}. Try another way.", "error")
    return result
