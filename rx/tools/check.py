"""The user's check: a command that counts only while the protected files are as they were."""

import json
import os

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.exec import run_to_end
from rx.tools.files.fingerprint import fingerprint
from rx.tools.result import Result

_NAMED = 20


def check(context: Context, args: Json) -> Result:
    globs = context.options.get("protect")
    if not globs:
        return _run(context, args["command"])
    baseline: dict[str, str] = context.options.get("protected") or {}
    record = os.path.join(context.scratch, "made-by-check.json")
    made = _load_names(record)
    before = fingerprint(context.workspace, globs, context.cancelled)
    if changes := _changes(baseline, before, tolerated=made):
        return Result(
            f"The check was not run, because protected files differ from the start:\n{changes}\n"
            "Put them back as they were, and meet the goal without touching them.",
            "error",
        )
    result = _run(context, args["command"])
    # Also after a cancelled check, or its files would count against the next one.
    after = fingerprint(context.workspace, globs)
    if new := after.keys() - before.keys() - made:
        made |= new
        _save_names(record, made)
    if result.status != "cancelled" and (changes := _changes(baseline, after, tolerated=made)):
        return result._replace(
            status="error" if result.status == "ok" else result.status,
            output=f"{result.output.rstrip()}\n"
            f"The check does not count, because protected files changed while it ran:\n{changes}\n"
            "Put them back. If the check always changes them, the user must narrow --protect.",
        )
    return result


def _run(context: Context, command: str) -> Result:
    timeout_s = context.options.get("check_timeout_s") or None
    # A check that holds a secret is logged with a mask, and comes whole beside the log.
    command = context.options.get("unmasked_checks", {}).get(command, command)
    return run_to_end(context, command, timeout_s, "Look for what hangs or is slow.")


def _changes(baseline: dict[str, str], now: dict[str, str], tolerated: set[str]) -> str:
    lines = [
        f"  {'changed' if name in now else 'removed'}: {name}"
        for name in sorted(baseline)
        if now.get(name) != baseline[name]
    ]
    lines += [f"  added: {name}" for name in sorted(now.keys() - baseline.keys() - tolerated)]
    if len(lines) > _NAMED:
        lines[_NAMED:] = [f"  and {len(lines) - _NAMED} more"]
    return "\n".join(lines)


def _load_names(path: str) -> set[str]:
    try:
        with open(path, "rb") as file:
            return set(json.load(file))
    except (OSError, ValueError):
        return set()


def _save_names(path: str, names: set[str]) -> None:
    with open(f"{path}.new", "w") as file:
        json.dump(sorted(names), file)
    os.replace(f"{path}.new", path)
