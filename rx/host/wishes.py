"""What the wording of a goal suggests. Only English is understood; other text suggests nothing."""

import re

_QUESTION = re.compile(r"(?i)\?\s*$|^(?:explain|describe|summari[sz]e|tell|say|show|review)\b")
_REMOVING = re.compile(r"(?i)\b(?:remov|delet|drop|renam|mov|merg|inlin|split|replac)(?:e|ing)?\b")
_THROUGHOUT = re.compile(r"(?i)\b(?:all|every|everywhere|each|throughout|rename)\b")
_RESPELLING = re.compile(r"(?i)\b(?:rename|replace)\b")
_ADDING = re.compile(r"(?i)^(?:add|append|insert)\b")
_PROGRAM = re.compile(r"(?i)\b(?:script|program|prints?)\b")
_TESTS = re.compile(r"(?i)\b(?:add|write|create|extend|update|change|edit|convert)\b[^.]{0,40}test")
_WHOLE_FILES = re.compile(
    r"(?i)^(?:move|copy|delete|remove|rename|archive|compress|back up) "
    r"(?:(?!in |from |of |across |to )\S+ ){0,3}?(?:files?|folders?|director\w+|\S+\.[a-z]{1,4})"
    r"(?![\w'(])"
)


def is_a_question(goal: str) -> bool:
    is_a_request = re.match(r"(?i)(?:can|could|would|will) you (?!tell|explain|say)", goal)
    return bool(_QUESTION.search(goal)) and not is_a_request


def is_about_whole_files(goal: str) -> bool:
    return bool(_WHOLE_FILES.search(goal))


def holds_throughout(goal: str) -> bool:
    return bool(_THROUGHOUT.search(goal))


def replaces_a_word(goal: str) -> bool:
    return bool(_RESPELLING.search(goal)) and holds_throughout(goal)


def only_adds(goal: str) -> bool:
    return bool(_ADDING.search(goal)) and not _REMOVING.search(goal)


def wants_a_program(goal: str) -> bool:
    return bool(_PROGRAM.search(goal)) and not re.search(r"(?i)\b(?:function|class|module)", goal)


def may_change_tests(goal: str) -> bool:
    return bool(_TESTS.search(goal) or _REMOVING.search(goal))


def unwanted_words(goal: str) -> set[str]:
    """If it asks for something to go, then a definition that it names may."""
    return set(re.findall(r"\w+", goal)) if _REMOVING.search(goal) else set()
