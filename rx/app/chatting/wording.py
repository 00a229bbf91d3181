"""What the wording of a message leaves open. Only English is understood; other text leaves all.

A small model picks badly among seven actions, and well between two.
"""

import os
import re
from collections.abc import Sequence
from typing import Literal

from rx.app.chatting.goals import ACTIVE, Goal
from rx.host import wishes
from rx.memory.terms import STOP_WORDS, terms_of

Action = Literal["answer", "report", "look", "start", "steer", "stop", "draft"]
ABOUT_A_GOAL: tuple[Action, ...] = ("report", "steer", "stop")

_COURTESY = (
    r"(?:hi|hello|hey|thanks?|thank you|thx|cheers|ok(?:ay)?|yes|y|no|n|nice|cool|great|good|"
    r"perfect|awesome|bye|morning|evening|night|there|rx|so|a lot|very much|job|work|well done|"
    r"please|and|now|sure)\b[\s,.!]*"
)
_OPENING = re.compile(rf"(?i)(?:{_COURTESY})*+")
_ASKING = re.compile(r"(?i)(?:what|why|how|who|when|where|which|is|are|does|did|has|was)\b")
_REQUEST = re.compile(r"(?i)(?:can|could|would|will) you (?:please )?(?!tell|explain|say)")
_ABOUT_ONESELF = re.compile(r"(?i)(?:my name|i am|i'm|i like|i love|i prefer|call me|remember)\b")
_GO_AHEAD = re.compile(r"(?i)(?:go ahead|(?:let'?s )?(?:do|implement|apply) (?:it|that|this))\W*$")
_GO_ON = re.compile(r"(?i)(?:go on|carry on|keep going|continue|resume|try again|retry)\b")
_HALTING = re.compile(
    r"(?i)(?:stop|cancel|abort|kill|halt)(?: (?:it|that|this|the|goal|task|work|now|please))*"
    r"(?: ([\w.-]+?))?\W*$"
)
_AMENDING = re.compile(r"(?i)\binstead\b(?! of)|^(?:actually|also|wait|but|don'?t|do not)\b")
_PROGRESS = re.compile(
    r"(?i)\b(?:goals?|status|progress|going|done|finish\w*|ready|happen\w*|doing|fail\w*|results?|"
    r"stuck|chang\w+|did (?:it|you|that)|so far|yet|waiting|work\w*|tasks?|updates?)\b"
)
_PROJECT = re.compile(
    r"(?i)\b(?:this|the|my|our) (?:project|repo\w*|code\w*|folder|workspace|directory)\b|\bfiles\b"
)
_NAME = re.compile(r"[\w./-]*\w")
_READ_CHARACTERS = 2000


def open_actions(text: str, goal: Goal | None, workspace: str, has_talked: bool) -> list[Action]:
    """`goal` is the one that the message would be about. The safest action comes first."""
    text = text[:_READ_CHARACTERS]
    core = text[opening.end() :] if (opening := _OPENING.match(text)) else text
    if not core or _ABOUT_ONESELF.match(core):
        return ["answer"]
    if goal and _GO_ON.match(core):
        return ["steer"]
    if _GO_AHEAD.match(core):
        return ["draft"] if has_talked else ["answer"]
    if goal and (halting := _HALTING.match(core)) and halting[1] in (None, goal.id):
        return ["stop"]
    is_named = bool(goal and goal.id.lower() in names_in(text))
    is_asked = wishes.is_a_question(core) or _ASKING.match(core) or _PROGRESS.fullmatch(core)
    if is_asked and not _REQUEST.match(core):
        is_about_work = bool(goal and (is_named or _PROGRESS.search(core)))
        is_about_files = _PROJECT.search(core) or any(
            "." in name and os.path.isfile(os.path.join(workspace, name))
            for name in _NAME.findall(core)
        )
        return ["report"] if is_about_work else ["answer", "look"] if is_about_files else ["answer"]
    if goal and (is_named or _AMENDING.search(core)):
        return ["steer"]
    return ["answer", "start", "steer"] if goal else ["answer", "start"]


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(text[:_READ_CHARACTERS].lower()))


def shared_words(text: str, goal: Goal) -> list[str]:
    """Those of the message that the goal's text has too."""
    theirs = set(terms_of(goal.text[:_READ_CHARACTERS])) - STOP_WORDS
    return [word for word in dict.fromkeys(terms_of(text[:_READ_CHARACTERS])) if word in theirs]


def goal_meant(text: str, goals: Sequence[Goal]) -> Goal | None:
    """One from elsewhere that is at rest has to be named: "it" never wakes that."""
    names = names_in(text)
    if named := [goal for goal in goals if goal.id.lower() in names]:
        return named[0]
    near = [goal for goal in goals if goal.order is not None or goal.state in ACTIVE]
    # Of equals, the first wins. One word in common may be chance.
    return max(
        near, key=lambda g: (len(shared_words(text, g)) > 1, g.state in ACTIVE), default=None
    )
