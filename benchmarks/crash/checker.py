"""The promises of crash recovery, held against what one goal left behind."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from benchmarks.crash.plan import CHECK_TAG, EDITED, PlannedCall
from benchmarks.crash.traces import Moment
from tests.support.turns import Json

Kind = Literal[
    "duplicated", "lost", "unlogged", "needless", "log", "files", "process", "outcome", "course"
]


class Violation(NamedTuple):
    kind: Kind
    text: str


class Kill(NamedTuple):
    hit_rx: bool
    hit_tools: int  # how many runs lost their tools' process: a worker, or rx if they run inline
    after: Moment


class Aftermath(NamedTuple):
    proposed: dict[str, PlannedCall]
    kills: list[Kill]
    end: Moment
    exit_code: int | None  # None: it hung
    mirror: list[Json] | None
    requests: list[Json]  # as the model's server received them
    rejections: list[str]
    replay_fault: str
    leftovers: list[str]
    unbroken_files: dict[str, str]
    unbroken_course: Counter[tuple[Any, ...]]

    def unknown(self) -> list[str]:
        return [r["call"] for r in self.end.data("tool.finished") if r["status"] == "unknown"]


def violations(goal: Aftermath) -> list[Violation]:
    found = [*_outcome(goal), *_log(goal), *_calls(goal), *_checks(goal), *_files(goal)]
    found += _course(goal)
    for moment in (*(kill.after for kill in goal.kills), goal.end):
        found += unlogged_effects(goal.proposed, moment)
    return list(dict.fromkeys(found))


def unlogged_effects(proposed: dict[str, PlannedCall], moment: Moment) -> list[Violation]:
    requests = moment.data("tool.requested")
    logged = [request["args"] for request in requests]
    early = [
        call.tag
        for call in list(proposed.values())
        if _starts(call, moment) and not any(_same(call, args) for args in logged)
    ]
    if _check_starts(moment) > sum(request["name"] == "check" for request in requests):
        early.append(CHECK_TAG)
    return [Violation("unlogged", f"{tag} ran before its request was stored") for tag in early]


def _same(call: PlannedCall, args: Json) -> bool:
    return call.args.items() <= args.items()


def _starts(call: PlannedCall, moment: Moment) -> int:
    if call.name == "exec":
        return sum(tag == call.tag for tag, _ in moment.starts)
    if call.name == "edit_file":
        return moment.edits().count(call.tag)
    return int(call.args["path"] in moment.files)


def _check_starts(moment: Moment) -> int:
    return sum(tag == CHECK_TAG for tag, _ in moment.starts)


def _ran_to_its_end(tag: str, result: Json, end: Moment) -> bool:
    output = result["output"]
    return any(ended == tag and f"{tag} is process {pid}." in output for ended, pid in end.ends)


def _outcome(goal: Aftermath) -> Iterator[Violation]:
    stops = [e["data"] for e in goal.end.events if (e["run"], e["type"]) == ("main", "run.stopped")]
    if goal.exit_code != 0:
        how = "hung" if goal.exit_code is None else f"exited with {goal.exit_code}"
        yield Violation("outcome", f"rx {how}")
    elif [(stop["reason"], stop["verified"]) for stop in stops] != [("done", True)]:
        yield Violation("outcome", f"the goal did not end once, done and verified: {stops}")
    for reason in goal.rejections:
        yield Violation("outcome", f"the model's server rejected a request: {reason}")
    for command in goal.leftovers:
        yield Violation("process", f"this was left: {command}")
    # A call is lost only with the process that ran it, and such a death loses one at most.
    deaths = sum(kill.hit_tools for kill in goal.kills)
    if len(goal.unknown()) > deaths:
        text = f"{goal.unknown()} are unknown, though the tools' process died {deaths} times"
        yield Violation("needless", text)


def _log(goal: Aftermath) -> Iterator[Violation]:
    events = goal.end.events
    if [event["seq"] for event in events] != list(range(1, len(events) + 1)):
        yield Violation("log", "seq has a gap")
    if any(kill.after.events != events[: len(kill.after.events)] for kill in goal.kills):
        yield Violation("log", "an event that was stored at a kill later changed or vanished")
    if goal.mirror != events:
        yield Violation("log", "events.jsonl differs from the store")
    if goal.replay_fault:
        yield Violation("log", f"rx replay disagrees: {goal.replay_fault}")
    requested = Counter(request["call"] for request in goal.end.data("tool.requested"))
    finished = Counter(result["call"] for result in goal.end.data("tool.finished"))
    for call in requested | finished:
        if (requested[call], finished[call]) != (1, 1):
            text = f"{call} has {requested[call]} requests and {finished[call]} results"
            yield Violation("log", text)


def _calls(goal: Aftermath) -> Iterator[Violation]:
    results = {result["call"]: result for result in goal.end.data("tool.finished")}
    requests = goal.end.data("tool.requested")
    told: dict[str, set[str]] = {}
    for request in goal.requests:
        for message in request["messages"]:
            if message["role"] == "tool":
                told.setdefault(message["tool_call_id"], set()).add(message["content"])
    for tag, call in goal.proposed.items():
        ids = [request["call"] for request in requests if _same(call, request["args"])]
        result = results.get(ids[0]) if ids else None
        rewritten = result and call.name == "write_file" and result["output"].startswith("Replaced")
        if _starts(call, goal.end) > 1 or len(ids) > 1 or rewritten:
            yield Violation("duplicated", f"{tag} ({call.name}) started more than once")
        elif result is None:
            yield Violation("lost", f"{tag} ({call.name}) has no result")
        elif result["status"] != "unknown" and not _is_real(call, result, goal.end):
            yield Violation("lost", f"{tag} ({call.name}) has a result that is not real: {result}")
        elif call.is_the_models and not _was_told(result, told.get(tag, set())):
            yield Violation("lost", f"the model was not given {tag}'s {result['status']} result")


def _is_real(call: PlannedCall, result: Json, end: Moment) -> bool:
    if result["status"] != call.status:
        return False
    if call.name == "exec":
        return _ran_to_its_end(call.tag, result, end)
    return _starts(call, end) == 1


def _was_told(result: Json, texts: set[str]) -> bool:
    needed = [result["output"], *(["unknown"] if result["status"] == "unknown" else [])]
    return bool(texts) and all(part in text for part in needed for text in texts)


def _checks(goal: Aftermath) -> Iterator[Violation]:
    """The check may run again, but only as a new call, and only after `unknown` or a new claim."""
    requests = goal.end.data("tool.requested")
    ids = {request["call"] for request in requests if request["name"] == "check"}
    results = [result for result in goal.end.data("tool.finished") if result["call"] in ids]
    known = [result for result in results if result["status"] != "unknown"]
    claims = sum(request["name"] == "done" for request in requests)
    if _check_starts(goal.end) > len(ids) or len(known) > claims:
        yield Violation("duplicated", "the check ran more often than it was due")
    for result in known:
        if not _ran_to_its_end(CHECK_TAG, result, goal.end):
            yield Violation("lost", f"the check has a result that is not real: {result}")


def _course(goal: Aftermath) -> Iterator[Violation]:
    """An unknown result may lead elsewhere, but never through the same visit of a stage again."""
    course = goal.end.course()
    for (run, kind, *_), times in course.items():
        if times > 1 and kind in ("stage.started", "stage.finished", "stage.proposed"):
            yield Violation("duplicated", f"{run} has {kind} {times} times")
    added = course - goal.unbroken_course
    if goal.end.data("goal.resumed"):  # a check that had just passed is then no longer skipped
        called = {run for run, kind, *_ in goal.unbroken_course if kind == "tool.requested"}
        added -= Counter(
            k for k in added if k[0] not in called and k[2:4] == (f"{k[0]}.c1", "check")
        )
    differing = added + (goal.unbroken_course - course)
    if differing and not goal.unknown():
        yield Violation("course", f"this differs from an unbroken run: {next(iter(differing))}")


def _files(goal: Aftermath) -> Iterator[Violation]:
    """An unknown call excuses its own file or line, and nothing else."""
    unknown = [r["args"] for r in goal.end.data("tool.requested") if r["call"] in goal.unknown()]
    excused = {tag for tag, call in goal.proposed.items() if any(_same(call, a) for a in unknown)}

    def comparable(files: dict[str, str]) -> dict[str, list[str]]:
        return {
            name: [line for line in text.split("\n") if name != EDITED or line not in excused]
            for name, text in files.items()
            if name.removesuffix(".txt") not in excused
        }

    got, wanted = comparable(goal.end.files), comparable(goal.unbroken_files)
    if differing := sorted(name for name in got | wanted if got.get(name) != wanted.get(name)):
        yield Violation("files", f"these differ from an unbroken run's: {differing}")
