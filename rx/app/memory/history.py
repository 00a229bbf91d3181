"""Past goals as passages. A summary is made from the log when a search first needs it, with no
model, so a goal pays nothing to be remembered."""

from collections.abc import Iterable
from contextlib import closing, suppress

from rx.app.home import Home
from rx.app.lineage import is_sub_run
from rx.core.errors import StoreError
from rx.core.events import MAIN, Event
from rx.core.ports import GoalFilter, GoalSummary
from rx.core.runs import is_aside
from rx.host.paths import memory_dir
from rx.host.phrases import shortened
from rx.memory.library import Library
from rx.memory.passages import GOAL_PREFIX, Kind
from rx.memory.store import Store, explained

_LONGEST_TEXT, _LONGEST_COMMAND, _TURNS, _FILES, _COMMANDS = 3000, 160, 12, 30, 8
_OUTCOMES = {
    "done": "Done",
    "failed": "Failed",
    "limit": "Stopped at a limit",
    "model_error": "Stopped, as the model failed",
    "waiting": "Waiting",
    "interrupted": "Interrupted",
}


def summarise_goals(home: Home, library: Library, workspace: str | None) -> None:
    """Those of one workspace, or of all. One that is running keeps the summary of its last stop."""
    store, by_workspace = library.store, dict[str, dict[str, GoalSummary]]()
    for goal in home.store.goals(GoalFilter(workspace=workspace)):
        by_workspace.setdefault(goal.workspace, {})[GOAL_PREFIX + goal.id] = goal
    known = {each.name: store.sources(each) for each in store.collections("goal", workspace)}
    for name in by_workspace.keys() | known.keys():
        goals, sources = by_workspace.get(name, {}), known.get(name, {})
        gone, due = [source.id for path, source in sources.items() if path not in goals], {}
        for path, goal in goals.items():
            if goal.reason and not (path in sources and sources[path].stamp == goal.updated_at):
                with suppress(StoreError, LookupError):  # a damaged log must not end a search
                    text = _summary(goal, home.store.read(goal.id), library)
                    due[path] = library.cutter.text(text, _heading(goal, library))
        if gone or due:
            with store.writing():
                collection = store.collection("goal", name)
                store.remove(collection, gone)
                for path, passages in due.items():
                    store.put(collection, path, passages, goals[path].updated_at)


def _heading(goal: GoalSummary, library: Library) -> str:
    return shortened(" ".join(library.cutter.clean(goal.text).split()), 100)


def _summary(goal: GoalSummary, events: Iterable[Event], library: Library) -> str:
    def short(text: str, most: int = _LONGEST_TEXT) -> str:
        # Masked first: half a secret would get no mask.
        return shortened(library.cutter.clean(text.strip()), most)

    turns: list[str] = []
    calls: dict[tuple[str, str], Event] = {}
    files: dict[str, None] = {}
    commands: dict[str, None] = {}
    said, is_undone = set[str](), False
    for event in events:
        kind, data = event.type, event.data
        if is_aside(event.run):
            continue
        if kind == "goal.started":
            said.add(data["text"])
            turns.append(f"Goal of {goal.started_at[:10]}: {short(data['text'])}")
        elif kind == "message.added" and data["source"] == "user":
            # A stage's briefing is not the user's, and a further attempt is told all again.
            if not (is_sub_run(event.run) or data["text"] in said):
                said.add(data["text"])
                turns.append(f"The user added: {short(data['text'])}")
        elif kind == "run.stopped" and event.run == MAIN:
            if data["reason"] in ("done", "failed") or event.at >= goal.updated_at:
                verified = ", and its check passed" * bool(data.get("verified"))
                turns.append(f"{_OUTCOMES[data['reason']]}{verified}: {short(data['summary'])}")
        elif kind == "tool.requested":
            calls[event.run, data["call"]] = event
        elif kind == "tool.finished" and (call := calls.pop((event.run, data["call"]), None)):
            name, args = call.data["name"], call.data["args"]
            if data["status"] == "ok" and name in ("write_file", "edit_file"):
                files[short(args["path"], _LONGEST_COMMAND)] = None
            elif data["status"] == "ok" and name == "exec":
                commands[" ".join(short(args["command"], _LONGEST_COMMAND).split())] = None
        elif kind == "workspace.restoring" and data["why"] in ("undo", "redo"):
            is_undone = data["why"] == "undo"
    lines = [*turns[:1], *turns[1:][-_TURNS:]]
    lines += ["The user undid its changes afterwards."] * is_undone
    lines += [f"Files written: {', '.join(list(files)[:_FILES])}"] * bool(files)
    lines += [f"Ran: {command}" for command in list(commands)[-_COMMANDS:]]
    return "\n".join(lines)


def forget_goal(goal: str) -> None:
    forget("goal", GOAL_PREFIX + goal)


def forget(kind: Kind, path: str) -> None:
    folder = memory_dir()
    with explained(folder), closing(Store(folder)) as store:
        for collection in store.collections(kind):
            if store.holds(collection, path):
                with store.writing():
                    source = store.sources(collection).get(path)
                    store.remove(collection, [source.id] if source else [])
                store.scrub(is_hurried=True)  # `rx gc` may remove hundreds in a row
