"""What a client is told of goals. Every text is masked, and then cut to a size."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson
from pydantic import BaseModel, Field

from rx.app.answering import waiting_question
from rx.app.attendant import QUESTION
from rx.app.facts import changed_files, facts_of
from rx.app.home import Home
from rx.app.inputs import MAX_BYTES, input_masker
from rx.app.record import GoalRecord
from rx.core.errors import UsageError
from rx.core.events import Event, Json
from rx.core.ports import GoalSummary
from rx.core.runs import is_aside, is_step

_TITLE, _PATH, _TEXT, _RESULT = 200, 300, 2_000, 20_000
_ALL_STEPS = 24_000  # shared out among the texts of the steps that are asked for
_CALLS_A_STEP, _NOTICES = 8, 10


class Listed(BaseModel):
    id: str
    state: str
    goal: str
    steps: int
    updated_at: str


class Waiting(BaseModel):
    call: str
    tool: str
    args: str
    is_question: bool = Field(description="Else the call needs the user's approval.")
    reason: str = Field(description="The question, or why the call needs approval.")


class Report(Listed):
    result: str | None = Field(description="The final answer, or why the goal stopped.")
    verified: bool = Field(description="The check passed. Otherwise `done` is only a claim.")
    check: str | None
    waiting: Waiting | None
    changed_files: list[str] = Field(description="The first few.")
    changed_count: int | None = Field(description="Null where it is not known.")
    private_copy: str | None = Field(description="Where an isolated goal's changes are.")
    unread_messages: int
    input_tokens: int
    output_tokens: int
    seconds: float
    notices: list[str] = []


class StepCall(BaseModel):
    tool: str
    args: str
    status: str | None = Field(description="Null until the call has finished.")
    output: str


class Step(BaseModel):
    step: int
    text: str
    calls: list[StepCall]
    calls_left_out: int


class ChangedFile(BaseModel):
    path: str
    change: str
    added: int | None = None
    removed: int | None = None


class Diff(BaseModel):
    files: list[ChangedFile] = Field(description="The first few, and only at offset 0.")
    changed_count: int
    patch: str
    next_offset: int | None = Field(description="Where the patch goes on; null at its end.")


def told_of(
    home: Home, found: GoalSummary, state: str, record: GoalRecord, say: Callable[[str], None]
) -> Json:
    """What `Writer.report` takes, still unmasked."""
    facts = facts_of(home, found, state, record, waiting_question(home, found.id, record))
    changed = changed_files(home, found.id, record, say)
    if record.settings.options.get("snapshots") and not record.timeline.between(0):
        changed = {"files": [], "count": 0}
    return facts | {"steps": record.tally.steps, "changed": changed}


class Writer:
    def __init__(self) -> None:
        self.masker = input_masker()

    def cut(self, text: str, most: int = _TEXT) -> str:
        text = self.masker.mask(text)
        if len(text) <= most:
            return text
        head, tail = text[: most * 2 // 3], text[-(most // 3) :]
        return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"

    def taken(self, text: str) -> str:
        """A client's text, as it may be stored."""
        if not text.strip():
            raise UsageError("The text is empty. Say what you want.")
        if "\0" in text:
            raise UsageError("The text holds a NUL character. Leave that out.")
        if len(text.encode(errors="replace")) > MAX_BYTES:
            raise UsageError("The text is over 8 MB. Put it in the workspace, and name the file.")
        return self.masker.mask(text.strip())

    def listed(self, goal: GoalSummary, state: str) -> Listed:
        return Listed(**goal._asdict(), state=state, goal=self.cut(goal.text, _TITLE))

    def report(self, facts: Json, notices: Sequence[str]) -> Report:
        asked, summary, check = facts["waiting"], facts["summary"], facts["check"]
        waiting = asked and Waiting(
            call=asked["call"],
            tool=asked["name"],
            args=self._args(asked["args"], _TEXT),
            is_question=asked["tier"] == QUESTION,
            reason=self.cut(asked["reason"]),
        )
        files = self.files(changed) if (changed := facts["changed"]) else []
        return Report.model_validate(
            facts
            | {
                "goal": self.cut(facts["text"]),
                "result": summary and self.cut(summary, _RESULT),
                "check": check and self.cut(check),
                "waiting": waiting,
                "changed_files": [file.path for file in files],
                "changed_count": changed and changed["count"],
                "private_copy": facts["copy"],
                "unread_messages": len(facts["unread"]),
                "notices": [self.cut(notice) for notice in notices[:_NOTICES]],
            }
        )

    def files(self, changes: Json) -> list[ChangedFile]:
        return [ChangedFile(**f | {"path": self.cut(f["path"], _PATH)}) for f in changes["files"]]

    def steps(self, events: Iterable[Event], count: int, until: int | None) -> list[Step]:
        kept = _latest_steps(events, count, until)
        texts = sum(1 + 2 * min(len(calls), _CALLS_A_STEP) for _, _, calls in kept)
        room = _ALL_STEPS // max(texts, 1)
        return [
            Step(
                step=number,
                text=self.cut(text, room),
                calls=[self._call(call, room) for call in [*calls.values()][-_CALLS_A_STEP:]],
                calls_left_out=max(len(calls) - _CALLS_A_STEP, 0),
            )
            for number, text, calls in kept
        ]

    def _call(self, call: Json, room: int) -> StepCall:
        args, output = self._args(call["args"], room), self.cut(call.get("output", ""), room)
        name = self.cut(call["name"], _TITLE)  # the model may have made it up
        return StepCall(tool=name, args=args, status=call.get("status"), output=output)

    def _args(self, args: Json, most: int) -> str:
        return self.cut(orjson.dumps(self.masked(args)).decode(), most)

    def masked(self, value: Any) -> Any:
        """Before it is encoded, since JSON's escapes would disguise a secret."""
        if isinstance(value, dict):
            return {self.masker.mask(name): self.masked(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.masked(inner) for inner in value]
        return self.masker.mask(value) if isinstance(value, str) else value


def _latest_steps(
    events: Iterable[Event], count: int, until: int | None
) -> list[tuple[int, str, dict[str, Json]]]:
    """Each one's number, text and calls. Step 0 holds a check that ran before any reply."""
    steps: deque[tuple[int, str, dict[str, Json]]] = deque([(0, "", {})], count or 1)
    for event in events if count else ():
        number, _, calls = steps[-1]
        if is_step(event):
            if number == until:
                break
            steps.append((number + 1, event.data.get("text", ""), {}))
        elif event.type in ("tool.requested", "tool.finished") and not is_aside(event.run):
            calls.setdefault(event.data["call"], {"name": "", "args": {}}).update(event.data)
    return [(number, text, calls) for number, text, calls in steps if number or calls]
