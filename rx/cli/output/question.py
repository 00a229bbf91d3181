"""Shows a call that waits for approval: all of it, since the answer covers exactly this."""

import difflib
import os
from contextlib import suppress

import orjson

from rx.app.attendant import APPROVE, Question
from rx.app.lineage import FLOW
from rx.cli.output.screen import Screen, Style, masker
from rx.host.equivalents import git_command
from rx.host.text import decode_text

_LARGEST_COMPARED = 2**20
_STYLES: dict[str, Style] = {"+": "green", "-": "red"}


def show_question(screen: Screen, question: Question) -> None:
    call, review, _ = question
    if question.wants_words:
        who = "The flow" if review.gate == FLOW else "The model"
        screen.line(screen.paint(f"{who} asks: {review.reason}", "yellow"))
        return
    if review.tier == APPROVE:
        screen.line(screen.paint(review.reason, "yellow"))
        for line in masker().mask(call.args["about"]).splitlines():
            screen.line(f"  {screen.paint('|', 'dim')} {screen.paint(line)}")
        return
    screen.line(screen.paint(f"{call.name} needs approval. {review.reason}", "yellow"))
    lines, is_diff = _lines(question)
    for line in lines:
        style = _STYLES.get(line[:1]) if is_diff else "bold"
        screen.line(f"  {screen.paint('|', 'dim')} {screen.paint(line, style)}")
    if review.lifts_sandbox:
        warning = "If approved, it runs OUTSIDE the sandbox, with your keys and all of your files."
        screen.line(screen.paint(warning, "red"))
    else:
        screen.line(screen.paint("Approving it does not lift the sandbox.", "dim"))
    if review.rule:
        screen.line(screen.paint(f"Always would cover: {'; '.join(review.rule)}", "dim"))


def _lines(question: Question) -> tuple[list[str], bool]:
    name, args = question.call.name, question.call.args
    if name == "exec":
        return masker().mask(args["command"]).split("\n"), False
    if name == "edit_file":
        title = f"{args['path']}{' (every match)' if args.get('all') else ''}"
        return [title, *_diff(args["old"], args["new"])], True
    if name == "write_file":
        before = _current(question.workspace, args["path"])
        return [args["path"], *_diff(before, args["content"])], True
    # A program's own function may have one of these names, and more arguments to show.
    if name == "git" and args.keys() == {"args"} and isinstance(args["args"], str):
        with suppress(ValueError):
            return masker().mask(git_command(args["args"])).split("\n"), False
    if name == "python" and args.keys() - {"timeout_s"} == {"code"}:
        return masker().mask(str(args["code"])).split("\n"), False
    return [masker().mask(orjson.dumps(args).decode())], False


def _diff(before: str, after: str) -> list[str]:
    old, new = (masker().mask(text).split("\n") if text else [] for text in (before, after))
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
