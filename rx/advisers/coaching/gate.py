"""Turns back a small model's commonest slips, before they touch a file or end the goal.

Each objection is a guess, so it is made only so often: a model that insists has its way.
"""

import re
from collections import Counter

from rx.advisers.coaching import is_coached
from rx.advisers.coaching.drafts import (
    lost_definitions,
    only_defines,
    syntax_fault,
    undefined_names,
)
from rx.core.events import CallReviewed
from rx.core.history import Call
from rx.core.ports import Gate
from rx.core.state import DONE, State
from rx.host import wishes
from rx.host.desk import Desk, path_of

NAME = "coach"
MOST_OBJECTIONS = 3
_NO_WORK = "Nothing has been done yet."
_LOOKS = ("read_file", "list_dir")
_WORD = re.compile(r"\w{3,}")


class CoachingGate:
    """Stands before `policy`, and never lets through what that would not."""

    def __init__(self, policy: Gate) -> None:
        self._policy = policy

    def review(self, call: Call, state: State) -> CallReviewed:
        review = self._policy.review(call, state)
        if review.verdict == "deny" or not is_coached(state):
            return review
        desk = Desk(state.history.messages())
        if call.name != DONE:
            objection = _against_change(call, desk)
        else:
            is_a_claim = call.args.get("success", True) and not state.call_failed
            objection = _against_done(desk) if is_a_claim else None
        if not objection:
            return review
        heard = sum(r.status == "denied" and objection in r.text for r in desk.results)
        # That nothing needs doing is often true, so that objection is made only once.
        if heard >= (1 if objection == _NO_WORK else MOST_OBJECTIONS):
            return review
        return CallReviewed(call.id, NAME, "deny", objection, review.tier)


def _against_done(desk: Desk) -> str | None:
    if not desk.is_briefed or desk.is_asked or desk.is_compacted:
        return None
    if desk.missing:
        return f"{desk.missing[0]} does not exist yet."
    empty = [path for path in desk.ordered if not desk.whole.get(path, "unseen").strip()]
    if empty and "empty" not in desk.goal:
        return f"{empty[0]} is empty."
    if not any(r.status == "ok" and r.calls[0].name not in _LOOKS for r in desk.results):
        return _NO_WORK
    if wishes.replaces_a_word(desk.goal) and _is_untouched(desk):
        return "No file has changed yet."
    return _left_over(desk)


def _is_untouched(desk: Desk) -> bool:
    """Known only where the model has all of the workspace before it."""
    is_all = not desk.has_more and set(desk.files) == desk.originals.keys()
    return is_all and desk.whole == desk.originals


def _left_over(desk: Desk) -> str | None:
    """A word of the goal that has been changed in some places, and not in others."""
    if not wishes.holds_throughout(desk.goal):
        return None
    now = {path: desk.whole[path] for path in desk.originals if path in desk.whole}
    counts = {path: Counter(_WORD.findall(text)) for path, text in now.items()}
    before = Counter(word for path in now for word in _WORD.findall(desk.originals[path]))
    for word in _WORD.findall(desk.goal):
        holders = [path for path in now if counts[path][word] and path not in desk.protected]
        if holders and sum(count[word] for count in counts.values()) < before[word]:
            return f"{word} is still in {', '.join(holders)}."
    return None


def _against_change(call: Call, desk: Desk) -> str | None:
    if call.name not in ("write_file", "edit_file"):
        return None
    path, args = path_of(call), call.args
    before = desk.whole.get(path)
    if path in desk.protected:
        return f"{path} is not to be changed."
    if call.name == "edit_file" and args["old"] == args["new"]:
        return f"That leaves {path} as it is."
    if call.name == "write_file":
        after = args["content"]
        if before is None and path in desk.files:
            return f"That would replace all of {path}, which you have not read in full."
    elif before and (args.get("all") or before.count(args["old"]) == 1):
        after = before.replace(args["old"], args["new"])
    else:
        return None
    if before is not None and after == before:
        return f"That leaves {path} as it is."
    fault = _fault_in(path, before or "", after, desk)
    return fault and f"{path} was not saved, as {fault}."


def _fault_in(path: str, before: str, after: str, desk: Desk) -> str | None:
    # A file that did not parse before may be in a dialect that rx does not know.
    if (fault := syntax_fault(path, after)) and not (before and syntax_fault(path, before)):
        return fault
    is_python = path.endswith(".py")
    lost = lost_definitions(before, after, desk.unwanted)
    is_cut_out = set(after.split("\n")) <= set(before.split("\n")) and len(lost) == 1
    if is_cut_out and wishes.removes(desk.goal):
        return None
    if not is_python and wishes.only_adds(desk.goal):
        kept = set(_WORD.findall(after))
        lost += [word for word in _WORD.findall(before) if word not in kept][:1]
    if lost:
        return f"it would lose {', '.join(dict.fromkeys(lost))}. Keep the rest of it"
    if is_python and (names := undefined_names(after) - undefined_names(before)):
        return f"it uses {min(names)} without importing or defining it"
    is_a_program = is_python and path in desk.ordered and wishes.wants_a_program(desk.goal)
    if is_a_program and only_defines(after):
        return "it only defines functions and never calls them"
    return None
