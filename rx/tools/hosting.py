"""Runs a tool's code in a resident process, where it may hang, crash or print at no cost to rx."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from rx.core.events import Json
from rx.host.confinement import Unconfined
from rx.host.relaunch import rx_command
from rx.tools.context import Context
from rx.tools.exec import describe_exit
from rx.tools.result import Result
from rx.tools.shell.residents import Program

_RIGHTS = ("sandbox", "no_net", "allow_write", "allow_read", "pass_env", "copy")


class Hosted(NamedTuple):
    result: Result
    is_new: bool  # the resident was started for this call
    is_gone: bool  # and it, with all that it held, ended during the call


def ask_resident(
    context: Context,
    name: str,
    argv: Sequence[str],
    request: Json,
    timeout_s: float,
    *,
    confined: bool = True,
    env: Mapping[str, str] | None = None,
) -> Hosted:
    """The resident's reply may hold a `status`, `details` and `blocks`."""
    confinement = context.confinement if confined else Unconfined()
    rights = confined and [type(confinement), *map(context.options.get, _RIGHTS)]
    ran, line, is_new = context.commands.ask(
        context.call_id,
        Program(name, argv, env or {}, (context.workspace, rights)),
        json.dumps(request).encode() + b"\n",
        confinement,
        timeout_s,
        context.on_output,
        context.cancelled,
    )
    text = context.commands.excerpt(ran.output, context.output_limit).removesuffix("\n")
    reply = _reply_in(line)
    status = ran.ending or ("ok" if line and reply.get("status", "ok") == "ok" else "error")
    notes, details = [], reply.get("details", {})
    if ran.ending == "timeout":
        notes.append(f"[Timed out after {timeout_s:g} s, and was stopped.]")
    elif ran.ending:
        notes.append("[Cancelled, and was stopped.]")
    elif not line:
        notes.append(f"[Its process ended with no result: {describe_exit(ran.code or 0)}.]")
    if status == "error" and (advice := confinement.explain(text)):
        notes.append(f"[{advice}]")
        details["sandbox"] = context.masker.mask(advice)
    output = "\n".join([*filter(str.strip, [text]), *notes]) or "(no output)"
    return Hosted(Result(output, status, details, reply.get("blocks", ())), is_new, not line)


def _reply_in(line: bytes) -> Json:
    """Other people's code has had the descriptor, and a result goes into the log for good."""
    import orjson

    with suppress(ValueError):
        if isinstance(reply := orjson.loads(line), dict):
            kinds = {"status": str, "details": dict, "blocks": list}
            return {k: reply[k] for k, kind in kinds.items() if isinstance(reply.get(k), kind)}
    return {"status": "error"}


def run_hosted(
    context: Context,
    name: str,
    function: str,
    payload: Json,
    timeout_s: float,
    *,
    confined: bool = True,
    env: Mapping[str, str] | None = None,
) -> Result:
    """`function` is rx's own, as MODULE:NAME. It takes the payload, and returns a `Result`."""
    request = {"function": function, "payload": payload}
    argv = rx_command("_resident")
    return ask_resident(context, name, argv, request, timeout_s, confined=confined, env=env).result
