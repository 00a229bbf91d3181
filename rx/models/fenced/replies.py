"""A reply's text, and the calls that it stands for."""

import json
import re
from collections.abc import Sequence

from rx.core.events import Json, ProposedCall
from rx.core.history import Call
from rx.core.state import DONE
from rx.host import wishes
from rx.host.desk import Desk
from rx.host.exhibits import fenced, language_of
from rx.models.draft import refuse_too_many
from rx.models.fenced.passages import difference, whole_lines
from rx.models.fenced.splicing import spliced
from rx.models.proposals import faulty, propose

# Both ways to change a file start alike, so the model picks the file and the grammar the way.
WRITE, EDIT, WITH, RUN = "Save ", " with these lines", "changed to:", "Run this:"
REWRITTEN_CHARS = 1500  # a longer file takes minutes to write out, and loses lines on the way
READ, FROM_LINE, LIST, FINISH, GIVE_UP = "Show me ", " from line ", "List ", "Done. ", "I give up. "
THOUGHT = "I think: "
_PYTHON = "python3 - <<'PYTHON'\n{}PYTHON"
_PYTHON_COMMAND = re.compile(re.escape(_PYTHON).replace(r"\{\}", "(.*\n)"), re.DOTALL)
_ACTION = re.compile(
    rf"{WRITE}(?:(?P<edit>.+){EDIT}|(?P<write>.+)):\n|(?P<run>{RUN})\n|{LIST}(?P<list>.+)$"
    rf"|{READ}(?P<read>.+?)(?:{FROM_LINE}(?P<offset>\d{{1,9}}))?$"
    rf"|(?P<end>{re.escape(FINISH.strip())}|{re.escape(GIVE_UP.strip())})(?P<summary>(?s:.*))",
    re.MULTILINE,
)
_OPENING = re.compile(r"(`{3,})(\w*)\n")
_INNER_OPENING = re.compile(r"```\w")


class _Unplaced(Exception):
    def fault(self) -> str:
        path = self.args[0]
        how = f"`{WRITE}{path}{EDIT}:`, a block of them, `{WITH}` and a block of the new ones"
        return (
            f"Nothing was saved: that block is not valid Python, or has no one place. Reply {how}."
        )


def python_command(code: str) -> str:
    return _PYTHON.format(code)


def python_in(command: str) -> str | None:
    match = _PYTHON_COMMAND.fullmatch(command)
    return match and match[1]


def reply_text(text: str, calls: Sequence[Call]) -> str:
    """An earlier reply, as the model would have written it here."""
    thought = [THOUGHT + " ".join(text.split())] * bool(calls and text.strip())
    return "\n\n".join([*thought, *(action_text(call.name, call.args) for call in calls)]) or text


def split_thought(reply: str) -> tuple[str, str]:
    """The thought that it starts with, if any, and the rest."""
    first, _, rest = reply.lstrip().partition("\n")
    return (first.removeprefix(THOUGHT).strip(), rest) if first.startswith(THOUGHT) else ("", reply)


def action_text(name: str, args: Json) -> str:
    match name, args:
        case "write_file", {"path": str(path), "content": str(content)}:
            return f"{WRITE}{path}:\n{fenced(content, language_of(path))}"
        case "edit_file", {"path": str(path), "old": str(old), "new": str(new)}:
            if old[:1] == new[:1] == "\n":
                old, new = old[1:], new[1:]
            old, new = (fenced(lines, language_of(path)) for lines in (old, new))
            return f"{WRITE}{path}{EDIT}:\n{old}\n{WITH}\n{new}"
        case "exec", {"command": str(command)}:
            code = python_in(command)
            return f"{RUN}\n{fenced(code, 'python') if code else fenced(command, 'bash')}"
        case "read_file", {"path": str(path)}:
            return READ + path + (f"{FROM_LINE}{args['offset']}" if "offset" in args else "")
        case "list_dir", _:
            return f"{LIST}{args.get('path') or '.'}"
        case _, {"summary": str(summary)} if name == DONE:
            return (FINISH if args.get("success", True) else GIVE_UP) + summary
    return json.dumps({"tool": name, "args": args}, ensure_ascii=False)


def parse_reply(text: str, desk: Desk) -> list[ProposedCall]:
    """Empty unless the whole reply is actions: a server may have ignored the grammar."""
    calls, rest = [], text.strip()
    while rest:
        if not (head := _ACTION.match(rest)):
            return []
        try:
            name, args, rest = _action(head, rest[head.end() :], desk)
        except ValueError:
            return []
        except _Unplaced as unplaced:
            return [faulty("edit_file", text, unplaced.fault())]
        calls.append(propose(name, args))
        refuse_too_many(len(calls))
        rest = rest.lstrip("\n")
    return _without_idle_writes(calls, desk)


def _without_idle_writes(calls: list[ProposedCall], desk: Desk) -> list[ProposedCall]:
    """A file that is merely quoted again beside a real change is no call."""
    texts, kept = dict(desk.whole), []
    for call in calls:
        if call["name"] == "write_file" and "fault" not in call:
            path, content = call["args"]["path"], call["args"]["content"]
            if texts.get(path) == content:
                continue
            texts[path] = content
        elif call["name"] == "edit_file" and call["args"].get("old") == call["args"].get("new"):
            continue
        kept.append(call)
    return kept if any(call["name"] != DONE for call in kept) else calls


def _action(head: re.Match[str], rest: str, desk: Desk) -> tuple[str, Json, str]:
    if path := head["write"]:
        _, content, rest = _block(rest)
        return *_saving(path, content, desk), rest
    if path := head["edit"]:
        _, old, rest = _block(rest)
        _, new, rest = _block(rest.removeprefix(f"{WITH}\n"))
        known = desk.whole.get(path) or desk.excerpts.get(path, "")
        return (
            "edit_file",
            {"path": path, **whole_lines(old, new, known, is_all=path in desk.whole)},
            rest,
        )
    if head["run"]:
        language, code, rest = _block(rest)
        command = python_command(code) if language == "python" else code.removesuffix("\n")
        return "exec", {"command": command}, rest
    if path := head["read"]:
        start = {"offset": int(head["offset"])} if head["offset"] else {}
        return "read_file", {"path": path, **start}, rest
    if path := head["list"]:
        return "list_dir", {"path": path}, rest
    failure = {} if head["end"] == FINISH.strip() else {"success": False}
    return DONE, {"summary": head["summary"].strip(), **failure}, rest


def _saving(path: str, content: str, desk: Desk) -> tuple[str, Json]:
    """A splice is an edit, so that it can never undo a change that the model has not seen."""
    before = desk.whole.get(path, "")
    after = spliced(before, content, desk.unwanted) if path.endswith(".py") else None
    is_a_fragment = len(before) > max(REWRITTEN_CHARS, 2 * len(content)) and path.endswith(".py")
    if after is None and is_a_fragment:
        raise _Unplaced(path)
    # A block that only lacks something is the whole file, if the user wants something gone.
    if after is None or (after == before and wishes.removes(desk.goal) and not is_a_fragment):
        return "write_file", {"path": path, "content": content}
    if after == before:
        return "edit_file", {"path": path, "old": content, "new": content}
    return "edit_file", {"path": path, **difference(before, after)}


def _block(text: str) -> tuple[str, str, str]:
    """The language and the content of the block that the text starts with, and what follows."""
    if not (opening := _OPENING.match(text)):
        raise ValueError("no block")
    lines, is_inside = text[opening.end() :].split("\n"), False
    for at, line in enumerate(lines):
        if line == opening[1] and not is_inside:
            return opening[2], "".join(f"{ln}\n" for ln in lines[:at]), "\n".join(lines[at + 1 :])
        # Markdown that holds code is seldom given a longer fence.
        if opening[1] == "```" and line.startswith("```"):
            is_inside = bool(_INNER_OPENING.match(line))
    raise ValueError("the block is not closed")
