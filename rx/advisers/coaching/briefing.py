"""Puts the workspace before a small model, which seldom looks for itself and then invents it.

It shows the listing and the files that matter at the start, and what a command has changed after.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from rx.advisers.coaching import is_coached
from rx.advisers.coaching.naming import is_hidden, looks_secret, modules_in, named_in, unlisted_in
from rx.advisers.moments import is_about_to_ask
from rx.core import events as ev
from rx.core.history import Message
from rx.core.interrupt import Interrupted
from rx.core.kernel import CHECK_FAILED
from rx.core.state import State
from rx.host import wishes
from rx.host.desk import Desk, is_whole, without_footer
from rx.host.exhibits import (
    SOURCE,
    Exhibit,
    Showing,
    is_code,
    is_data,
    is_showable,
    with_final_newline,
    write_showing,
)

Look = Callable[[State, str, ev.Json], str | None]
"""Makes a call that only reads. None: it failed, or the policy does not simply allow it."""
Ignores = Callable[[State], Callable[[str], bool] | None]
"""Gives the workspace's ignore rules. None: they are on another machine."""

MOST_FOLDERS, MOST_LISTED, MOST_SHOWN, MOST_FOLLOWED = 24, 40, 8, 24
ROOM_CHARS, SMALL_WORKSPACE_CHARS = 8000, 3000
_DATA_LINES, _START_LINES, _START_CHARS = 30, 8, 600
_OF_RECORDS = (".csv", ".tsv", ".log", ".jsonl", ".txt")
_UNENTERED = ("node_modules", "__pycache__", "venv", "target", "dist", "build", "vendor")


class Briefing:
    def __init__(self, look: Look, ignores: Ignores) -> None:
        self._look, self._ignores = look, ignores

    def advise(self, state: State) -> Sequence[ev.Payload]:
        if state.failure or not is_about_to_ask(state):
            return ()
        desk, news = Desk(state.history.messages()), list(_since_last_reply(state))
        if any(message.source == SOURCE for message in news) and desk.is_briefed:
            return ()
        if desk.results and not is_coached(state):  # a question changes no file
            return ()
        outputs = [m for m in news if _is_output(m)]
        if desk.is_briefed and not outputs:
            return ()
        try:
            showing = _Survey(self._look, self._ignores(state), state, desk).showing(outputs)
        except Interrupted as absent:
            return [absent.stop]
        text = write_showing(showing) if showing else ""
        return [ev.MessageAdded(text, SOURCE)] if text else ()


def _since_last_reply(state: State) -> Iterator[Message]:
    for message in state.history.newest_first():
        if message.role == "assistant":
            return
        yield message


def _is_output(message: Message) -> bool:
    """Of something that may have changed files, or have found them changed."""
    name = message.calls[0].name if message.role == "tool" else ""
    has_run = name == "exec" and message.status != "denied"
    is_refused = name in ("write_file", "edit_file") and message.status == "error"
    return has_run or is_refused or message.text.startswith(CHECK_FAILED)


class _Survey:
    def __init__(
        self, look: Look, ignored: Callable[[str], bool] | None, state: State, desk: Desk
    ) -> None:
        assert state.settings
        self._ignored = ignored
        self._look, self._state, self._desk, self._settings = look, state, desk, state.settings
        self._room = min(ROOM_CHARS, state.settings.options.get("output_limit") or ROOM_CHARS)
        self._read: dict[str, Exhibit | None] = {}

    def showing(self, outputs: Sequence[Message]) -> Showing | None:
        desk = self._desk
        if (walked := self._walk()) is None:
            return None
        files, has_more = walked
        unlisted = [p for p in unlisted_in(desk.goal, files) if not looks_secret(p)][:MOST_SHOWN]
        files += [path for path in unlisted if self._exhibit(path)]
        named = [path for path in named_in(desk.goal, files) if not looks_secret(path)]
        if not (named or is_coached(self._state)):  # a question may have nothing to do with them
            return None
        absent = [] if has_more else [path for path in unlisted if path not in files]
        missing = self._ordered(absent, named)
        known = sorted([*desk.whole, *desk.excerpts], key=desk.recency)[-MOST_FOLLOWED:]
        inside = (path for path in known if not path.startswith(("/", "../", "~")))
        gone = [path for path in inside if path not in files and not self._exhibit(path)]
        errors = "\n".join(output.text for output in outputs if output.status != "ok")
        blamed = [path for path in named_in(errors, files) if self._may_volunteer(path, files)]
        unasked = blamed if desk.is_briefed else self._around(named, files)
        wanted = [*named[:MOST_SHOWN], *known, *unasked[:MOST_SHOWN]]
        listed = list(dict.fromkeys([*named, *files]))[:MOST_LISTED]
        is_news = not desk.is_briefed or set(listed) != set(desk.files)
        protected = [path for path in listed if path in self._settings.options["protected"]]
        return Showing(
            sorted(listed) if is_news else None,
            has_more or len(files) > len(listed),
            missing if is_news else (),
            gone,
            () if desk.is_briefed else protected,
            # A small model heeds most what it has read last.
            list(self._fitting(wanted))[::-1],
        )

    def _ordered(self, absent: list[str], named: list[str]) -> list[str]:
        """Which of the files that the goal names in vain are for the model to make."""
        if self._desk.is_briefed:  # one that a command has removed is not
            return [path for path in absent if path in self._desk.missing]
        # Data that is named beside code is often what that code will read or write.
        has_code = any(map(is_code, [*named, *absent]))
        wanted = [path for path in absent if not (has_code and is_data(path))]
        return wanted if wishes.may_order_files(self._desk.goal) else []

    def _may_volunteer(self, path: str, files: Sequence[str]) -> bool:
        if looks_secret(path) or is_hidden(path):
            return False
        return not self._ignored(path) if self._ignored else ".gitignore" not in files

    def _walk(self) -> tuple[list[str], bool] | None:
        """The files nearest the top, and whether there may be others."""
        files, folders, has_more = list[str](), deque([""]), False
        for _ in range(MOST_FOLDERS):
            if not folders:
                break
            folder = folders.popleft()
            listing = self._look(self._state, "list_dir", {"path": folder or "."})
            if listing is None and not folder:
                return None
            has_more |= listing is None
            for name in (listing or "").split("\n"):
                # A link may lead anywhere, so it is read only where the user names it.
                if " -> " in name or name.startswith("[The first "):
                    has_more = True
                elif name.endswith("/"):
                    is_own = not name.startswith(".") and name[:-1] not in _UNENTERED
                    folders += [folder + name] * is_own
                elif name and is_showable(name) and is_showable(folder + name):
                    files.append(folder + name)
        return files, has_more or bool(folders)

    def _around(self, named: Sequence[str], files: Sequence[str]) -> list[str]:
        """All of a small workspace; of a larger one, what the check and the named files use."""
        others = [path for path in files if self._may_volunteer(path, files)]
        check = self._settings.check or ""
        if len(others) <= MOST_SHOWN:
            exhibits = filter(None, map(self._exhibit, others))
            if sum(len(exhibit.text) for exhibit in exhibits) <= SMALL_WORKSPACE_CHARS:
                return others
        checked = [*named_in(check, others), *modules_in(check, others)][:MOST_SHOWN]
        texts = (e.text for e in map(self._exhibit, [*named[:MOST_SHOWN], *checked]) if e)
        imports = [line for text in texts for line in text.split("\n") if _is_an_import(line)]
        return [*checked, *modules_in("\n".join(imports), others)]

    def _fitting(self, wanted: Sequence[str]) -> Iterator[Exhibit]:
        """Those that the model has not seen as they are now, as far as there is room."""
        desk, room = self._desk, self._room
        for path in dict.fromkeys(wanted):
            exhibit = self._exhibit(path)
            if exhibit is None or desk.whole.get(path) == exhibit.text:
                continue
            is_long_data = path.endswith(_OF_RECORDS) and exhibit.text.count("\n") > _DATA_LINES
            if is_long_data or not exhibit.is_whole or len(exhibit.text) > room:
                if path in desk.excerpts:
                    continue
                exhibit = Exhibit(path, _start_of(exhibit.text, room), is_whole=False)
            # However little of it fits, the model must learn that its copy is stale.
            if exhibit.text or exhibit.is_whole or path in desk.whole:
                room -= len(exhibit.text)
                yield exhibit

    def _exhibit(self, path: str) -> Exhibit | None:
        if path not in self._read:
            page = self._look(self._state, "read_file", {"path": path})
            text = with_final_newline(without_footer(page or ""))
            self._read[path] = None if page is None else Exhibit(path, text, is_whole(page))
        return self._read[path]


def _start_of(text: str, room: int) -> str:
    """Only whole lines, as the model may edit them."""
    start = "".join(f"{line}\n" for line in text.split("\n")[:-1][:_START_LINES])
    return start[: start.rfind("\n", 0, min(room, _START_CHARS)) + 1]


def _is_an_import(line: str) -> bool:
    words = ("import ", "from ", "use ", "source ", "#include", "require")
    return line.lstrip().startswith(words) or "require(" in line
