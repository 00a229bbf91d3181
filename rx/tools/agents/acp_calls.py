"""Which call of rx's an ACP tool call amounts to. Its title is prose, and never counts."""

import shlex

from rx.core.events import Json
from rx.tools.agents import reports


def texts_of(call: Json) -> list[str]:
    parts = (part.get("content", {}) for part in call.get("content", ()))
    return [part["text"] for part in parts if part.get("type") == "text"]


def request_of(call: Json) -> Json:
    kind, raw = call.get("kind", "other"), call.get("rawInput")
    given = raw if isinstance(raw, dict) else {}
    diffs = [part for part in call.get("content", ()) if part.get("type") == "diff"]
    named = [place["path"] for place in (*call.get("locations", ()), *diffs)]
    paths = [*dict.fromkeys(named)] or [given[k] for k in ("path", "file_path") if k in given]
    folder = given.get("cwd") or given.get("workdir")
    wanted = given.get("command")
    if "args" in given:  # then the command alone would be judged too mildly
        wanted = [wanted, *given["args"]] if isinstance(given["args"], list) else None
    match kind, paths, wanted:
        case "execute", _, str(command):
            return reports.asks_to_run(command, folder)
        case "execute", _, [_, *_] as words if all(isinstance(word, str) for word in words):
            return reports.asks_to_run(shlex.join(words), folder)
        case "read", [path], _:
            return reports.asks_for("read_file", path=path)
        case "edit", [path], _ if diffs:
            old, new = (
                "\n".join(d.get(key) or "" for d in diffs) for key in ("oldText", "newText")
            )
            if old:
                return reports.asks_for("edit_file", path=path, old=old, new=new)
            return reports.asks_for("write_file", path=path, content=new)
        case "edit", [path], _:
            return reports.asks_for("write_file", path=path, content=given.get("content", ""))
        case "delete", [_, *_], _:
            return reports.asks_to_run(shlex.join(["rm", "-r", "--", *paths]))
    about = {"title": call.get("title"), "paths": paths, "input": raw}
    return reports.asks_for_other(kind, {name: fact for name, fact in about.items() if fact})
