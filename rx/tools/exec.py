"""The `exec` tool."""

import re
import shlex
import signal

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.result import Result, ToolError

DEFAULT_TIMEOUT_S = 600
TIMEOUT_ADVICE = "Raise `timeout_s`, or set `background` for a server."


def exec_command(context: Context, args: Json) -> Result:
    command = args["command"]
    if not command.strip():
        raise ToolError("`command` is empty. Give a shell command to run.")
    refuse_masks(context, command)
    if args.get("background"):
        return _start_in_background(context, command)
    return run_to_end(context, command, args.get("timeout_s", DEFAULT_TIMEOUT_S), TIMEOUT_ADVICE)


def refuse_masks(context: Context, command: str) -> None:
    if masks := context.masker.masks_in(command):
        raise ToolError(
            f"Not run: {masks[0]} stands for a secret that is hidden from you, and a command would "
            "get only that text. Use the variable or file that holds it; edit_file keeps it too."
        )


def run_to_end(context: Context, command: str, timeout_s: float | None, advice: str) -> Result:
    ran = context.commands.run(
        context.call_id,
        command,
        context.confinement,
        timeout_s,
        context.on_output,
        context.cancelled,
    )
    details: Json = {}
    notes = []
    if ran.ending == "timeout":
        notes.append(f"[Timed out after {timeout_s:g} s, and was stopped. {advice}]")
    elif ran.ending == "cancelled":
        notes.append("[Cancelled, and was stopped.]")
    elif ran.code:
        notes.append(f"[{describe_exit(ran.code)}]")
    if ran.code is not None:
        details = {"exit_code": ran.code} if ran.code >= 0 else {"signal": _signal_name(-ran.code)}
    if ran.later_log:
        notes.append(f"[It left a process running, whose output goes to {ran.later_log}]")
    text = context.commands.excerpt(ran.output, context.output_limit)
    # A pipe or a `;` hides a refused command's exit code.
    is_suspect = ran.code or ": Permission denied" in text or ": Read-only file system" in text
    if is_suspect and (advice_on_sandbox := context.confinement.explain(text)):
        notes.append(f"[{advice_on_sandbox}]")
        details["sandbox"] = context.masker.mask(advice_on_sandbox)
    mentions = command + text * bool(ran.code)
    if names := [n for n in context.commands.withheld if n in mentions and _names(n, mentions)]:
        flags = " ".join(f"--pass-env {name}" for name in names)
        notes.append(f"[Secret-looking variables are withheld. The user can pass them: {flags}]")
    text = text if text.strip() else "(no output)"
    if notes:
        text = "\n".join([text.removesuffix("\n"), *notes])
    return Result(text, ran.ending or ("error" if ran.code else "ok"), details)


def _names(variable: str, text: str) -> bool:
    return re.search(rf"(?<!secret:)\b{re.escape(variable)}\b", text) is not None


def describe_exit(code: int) -> str:
    if code < 0:
        return f"killed by signal {_signal_name(-code)}"
    if 128 < code < 160:
        # A shell reports its child's death this way, but a program may also choose the number.
        return f"exit code {code}, which usually means {_signal_name(code - 128)}"
    return f"exit code {code}"


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return str(number)


def _start_in_background(context: Context, command: str) -> Result:
    job = context.commands.start(context.call_id, command, context.confinement)
    log, ended = shlex.quote(job.log), shlex.quote(job.end_mark)
    return Result(
        f"Started in the background as process {job.pid}. It runs until the goal ends.\n"
        f"Log: {job.log}\n"
        f"To wait for its end, exec: until [ -e {ended} ]; do sleep 0.2; done; tail {log}\n"
        f"To stop it, exec: kill -TERM -{job.pid}",
        details={"pid": job.pid, "log": job.log},
    )
