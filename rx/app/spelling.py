"""A call as a person reads it: in brief, or whole where an approval is to cover exactly this."""

import difflib
import os
from contextlib import suppress

import orjson

from rx.app.attendant import APPROVE, Question
from rx.core.events import Json
from rx.host.equivalents import git_command
from rx.host.masking import Masker
from rx.host.text import decode_text

UNCONFINED = "If approved, it runs OUTSIDE the sandbox, with your keys and all of your files."
_LARGEST_COMPARED = 2**20


def headline_of(call: Json) -> str:
    """Of a `tool.requested`. It is neither masked nor cut."""
    subject = (args := call["args"]).get("command", args.get("path"))
    if not isinstance(subject, str):
        subject = orjson.dumps(args).decode() if args else ""
    return f"{call['name']} {subject}"


def lines_of(question: Question, masker: Masker) -> tuple[list[str], bool]:
    """Also whether they are a diff."""
    name, args = question.call.name, question.call.args
    if question.review.tier == APPROVE:
        return masker.mask(args["about"]).splitlines(), False
    if name == "exec":
        return masker.mask(args["command"]).split("\n"), False
    if name == "edit_file":
        title = f"{args['path']}{' (every match)' if args.get('all') else ''}"
        return [title, *_diff(args["old"], args["new"], masker)], True
    if name == "write_file":
        before = _current(question.workspace, args["path"])
        return [args["path"], *_diff(before, args["content"], masker)], True
    # A program's own function may have one of these names, and more arguments to show.
    if name == "git" and args.keys() == {"args"} and isinstance(args["args"], str):
        with suppress(ValueError):
            return masker.mask(git_command(args["args"])).split("\n"), False
    if name == "python" and args.keys() - {"timeout_s"} == {"code"}:
        return masker.mask(str(args["code"])).split("\n"), False
    return [masker.mask(orjson.dumps(args).decode())], False


def _diff(before: str, after: str, masker: Masker) -> list[str]:
    old, new = (masker.mask(text).split("\n") if text else [] for text in (before, after))
    return list(difflib.unified_diff(old, new, lineterm=""))[2:]


def _current(workspace: str | None, given: str) -> str:
    path = os.path.join(workspace or "", os.path.expanduser(given))
    try:
        if workspace and os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_COMPARED:
            with open(path, "rb") as file:
                return decode_text(file.read())
    except (OSError, ValueError):
        pass
    return ""
