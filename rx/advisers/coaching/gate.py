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
        if call.name == DONE:
            objection = self._against_done(call, desk, state)
        else:
            objection = _against_change(call, desk)
        heard = (r for r in desk.results if r.status == "denied" and (objection or "") in r.text)
        if not objection or len(list(heard)) >= MOST_OBJECTIONS:
            return review
        return CallReviewed(call.id, NAME, "deny", objection, review.tier)

    def _against_done(self, call: Call, desk: Desk, state: State) -> str | None:
        if not call.args.get("success", True) or state.call_failed or not desk.is_briefed:
            return None
        if desk.is_asked or desk.is_compacted:
            return None
        if desk.missing:
            return f"{desk.missing[0]} does not exist yet."
        if empty := [path for path in desk.ordered if not desk.whole.get(path, "x").strip()]:
            return None if "empty" in desk.goal else f"{empty[0]} is empty."
        if left := _left_over(desk):
            return left
        made = (result.calls[0] for result in desk.results if result.status == "ok")
        if not any(self._policy.review(call, state).tier != "read" for call in made) or (
            wishes.replaces_a_word(desk.goal) and _is_untouched(desk)
        ):
            return "Nothing has been changed yet."
        return None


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
