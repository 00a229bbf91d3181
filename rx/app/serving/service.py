"""Starts, shows and steers goals for a client. Each method blocks, and suits any thread."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from rx.app import launching
from rx.app.answering import require_question, waiting_question
from rx.app.clearances import answer_to
from rx.app.facts import changed_files, facts_of
from rx.app.home import GOAL_ID, Home, new_id
from rx.app.inputs import MAX_BYTES
from rx.app.memory.recalling import may_show
from rx.app.memory.service import Memory
from rx.app.options import Options
from rx.app.patches import patch_pages
from rx.app.reaching import snapshots_of
from rx.app.record import GoalRecord
from rx.app.serving.reports import Diff, Listed, Report, Step, Writer
from rx.app.serving.rights import Rights
from rx.app.steering import post_message, require_a_person, settle
from rx.app.steps import require_snapshots
from rx.core.errors import UsageError
from rx.core.ports import GoalFilter, GoalSummary
from rx.host.reading import within
from rx.memory.passages import Hit

_PATCH_CHARACTERS, _FILES, _NOTICES = 30_000, 100, 10
# Encoded bytes tell a reader nothing, and would carry a secret past the mask.
_BINARY = re.compile(r"^GIT binary patch\n.*?(?=^diff --git |\Z)", re.DOTALL | re.MULTILINE)


class Service:
    def __init__(self, rights: Rights, say: Callable[[str], None]) -> None:
        self.rights, self.writer, self._say = rights, Writer(), say
        self._memory: tuple[object, Memory] | None = None
        with Home():  # created before any thread races to, and a fault in it shows at once
            pass

    def start(
        self,
        text: str,
        *,
        check: str | None = None,
        max_steps: int | None = None,
        read_only: bool = False,
        isolate: bool = False,
    ) -> Report:
        options = self.rights.for_new_goal(
            check=check, max_steps=max_steps, read_only=read_only, isolate=isolate
        )
        goal = new_id(None)
        return self.report(goal, launching.launch_goal(goal, self._text(text), options))

    def goals(self, states: Sequence[str], text: str, most: int) -> tuple[list[Listed], bool]:
        """The latest first, and whether there are more."""
        with Home() as home:
            found = list(islice(home.list(states, str(self.rights.workspace), text), most + 1))
        return [self.writer.listed(*goal) for goal in found[:most]], len(found) > most

    def search_memory(self, query: str, k: int) -> list[Hit]:
        """The indexes stay loaded while the config is the same."""
        config, workspace = self.rights.config(), str(self.rights.workspace)
        if self._memory is None or self._memory[0] != config.layers:
            self._memory = config.layers, Memory(config, workspace, self._say)
        grant = self.rights.grant()
        allowed, folders = may_show(grant.options.deny, workspace), grant.searched(workspace)

        def is_granted(path: str) -> bool:
            is_file = path.startswith("/")
            return allowed(path) and (not is_file or any(within(path, f) for f in folders))

        return self._memory[1].search(query, k, may_show=is_granted)

    def glance(self, prefix: str) -> tuple[GoalSummary, str]:
        """A goal and its state, without reading its log."""
        with Home() as home:
            found = self._find(home, prefix)
            return found, home.state_of(found)

    def report(self, prefix: str, notices: Sequence[str] = ()) -> Report:
        with Home() as home:
            found = self._find(home, prefix)
            # The state first: the log of a goal that has stopped then holds its result.
            state, record = home.state_of(found), GoalRecord.of(home.store.read(found.id))
            facts = facts_of(home, found, state, record, waiting_question(home, found.id, record))
            changed = changed_files(home, found.id, record, self._say)
        if record.settings.options.get("snapshots") and not record.timeline.between(0):
            changed = {"files": [], "count": 0}
        told = [self.writer.cut(notice) for notice in notices[:_NOTICES]]
        return self.writer.report(facts | {"steps": record.tally.steps, "notices": told}, changed)

    def steps(self, prefix: str, count: int, until: int | None) -> list[Step]:
        with Home() as home:
            return self.writer.steps(home.store.read(self._find(home, prefix).id), count, until)

    def diff(self, prefix: str, offset: int) -> Diff:
        """`offset` counts the characters of the masked patch."""
        with Home() as home:
            goal, record = self._load(home, prefix)
            require_snapshots(goal, record)
            if not (spans := record.timeline.between(0)):
                return Diff(files=[], changed_count=0, patch="", next_offset=None)
            options, place, patch, skip = record.settings.options, record.place, "", offset
            with snapshots_of(home, goal, options, place, self._say, beside_runner=True) as store:
                most = 0 if offset else _FILES
                changes = store.ask("changes", spans=spans, count_lines=True, most=most)
                for page, _ in patch_pages(store, spans, relative=True):
                    text = self.writer.masker.mask_bytes(page).decode(errors="replace")
                    text = _BINARY.sub("Binary files differ\n", text)
                    patch, skip = patch + text[skip:], max(skip - len(text), 0)
                    if len(patch) > _PATCH_CHARACTERS:
                        break
        return Diff(
            files=self.writer.files(changes),
            changed_count=changes["count"],
            patch=patch[:_PATCH_CHARACTERS],
            next_offset=offset + _PATCH_CHARACTERS if patch[_PATCH_CHARACTERS:] else None,
        )

    def say(self, prefix: str, text: str) -> Report:
        """Where the model has asked a question, this is the answer."""
        text, notices = self._text(text), list[str]()
        with Home() as home:
            goal, record = self._load(home, prefix)
            self.rights.for_steering(goal, record.settings)
            question = waiting_question(home, goal, record)
            if question and question.wants_words:
                require_a_person()
                settle(home, goal, record, answer_to(question.review, True, text), notices.append)
            else:
                post_message(home, goal, text)
        return self.report(goal, notices)

    def deny(self, prefix: str, call: str, reason: str) -> Report:
        reason, notices = reason.strip() and self._text(reason), list[str]()
        with Home() as home:
            goal, record = self._load(home, prefix)
            self.rights.for_steering(goal, record.settings)
            require_a_person()
            review = require_question(home, goal, record, call).review
            settle(home, goal, record, answer_to(review, False, reason), notices.append)
        return self.report(goal, notices)

    def stop(self, prefix: str) -> Report:
        goal = self.glance(prefix)[0].id
        return self.report(goal, launching.launch_stop(goal))

    def resume(self, prefix: str, message: str | None, max_steps: int | None) -> Report:
        message = None if message is None else self._text(message)
        with Home() as home:
            goal, record = self._load(home, prefix)
            grant = self.rights.for_steering(goal, record.settings)
            if record.finished and not (message or home.store.inbox(goal)):
                raise UsageError(f"Goal {goal} has finished. To follow it up, add a message.")
        options = Options(max_steps=grant.steps(max_steps))
        return self.report(goal, launching.launch_resume(goal, message, options))

    def _find(self, home: Home, prefix: str) -> GoalSummary:
        """A goal of another folder is not even named, nor does it make a prefix ambiguous."""
        wanted = GoalFilter(prefix=prefix, workspace=str(self.rights.workspace))
        ours = list(home.store.goals(wanted)) if GOAL_ID.fullmatch(prefix) else []
        ours = [goal for goal in ours if goal.id.lower() == prefix.lower()] or ours
        if not ours:
            raise UsageError(
                f"No goal in {self.rights.workspace} has the ID {prefix!r:.110}. List the goals."
            )
        if ours[1:]:
            names = ", ".join(goal.id for goal in ours[:5]) + (", ..." if ours[5:] else "")
            raise UsageError(f"Several goals start with {prefix!r}: {names}. Give more of the ID.")
        return ours[0]

    def _load(self, home: Home, prefix: str) -> tuple[str, GoalRecord]:
        goal = self._find(home, prefix).id
        return goal, GoalRecord.of(home.store.read(goal))

    def _text(self, text: str) -> str:
        if not text.strip():
            raise UsageError("The text is empty. Say what you want.")
        if len(text.encode(errors="replace")) > MAX_BYTES:
            raise UsageError("The text is over 8 MB. Put it in the workspace, and name the file.")
        return self.writer.masker.mask(text.strip())
