"""What the wording of a goal suggests. Only English is understood; other text suggests nothing."""

import re

_REQUEST = re.compile(r"(?i)(?:can|could|would|will) you (?!tell|explain|say)")
_TELLING = re.compile(r"(?i)(?:explain|describe|summari[sz]e|tell|say|show|review)\b")
_MAKING = re.compile(r"(?i)\b(?:create|make|write|save|put|add|generate|produce|new|into|to)\b")
_MENDING = re.compile(r"(?i)\b(?:fix|implement|bug|crash\w*|fail(?:s|ing)|tests? pass)\b")
_REMOVING = re.compile(r"(?i)\b(?:remov|delet|drop|renam|mov|merg|inlin|split|replac)(?:e|ing)?\b")
_NAME = r"`?\w+(?:\(\))?`?"
_REMOVED = re.compile(
    rf"{_REMOVING.pattern}(?: (?:the|old|unused|functions?|class|classes|methods?|helpers?))*"
    rf" ({_NAME}(?:(?:,| and|, and) {_NAME})*)(?!['\w])"
)
_THROUGHOUT = re.compile(r"(?i)\b(?:all|every|everywhere|each|throughout|rename)\b")
_RESPELLING = re.compile(r"(?i)\b(?:rename|replace)\b")
_ADDING = re.compile(r"(?i)(?:add|append|insert)\b")
_PROGRAM = re.compile(r"(?i)\b(?:script|program|prints?)\b")
_TESTS = re.compile(r"(?i)\b(?:add|write|create|extend|update|change|edit|convert)\b[^.]{0,40}test")
_WHOLE_FILES = re.compile(
    r"(?i)(?:move|copy|delete|remove|rename|archive|compress|back up) "
    r"(?:(?!in |from |of |across |to )\S+ ){0,3}?(?:files?|folders?|director\w+|\S+\.[a-z]{1,4})"
    r"(?![\w'(])"
)


def _only_asks(goal: str) -> bool:
    return goal.rstrip().endswith("?") and not _REQUEST.match(goal)


def is_a_question(goal: str) -> bool:
    return _only_asks(goal) or bool(_TELLING.match(goal))


def may_order_files(goal: str) -> bool:
    return bool(_MAKING.search(goal)) and not _only_asks(goal)


def mends_code(goal: str) -> bool:
    return bool(_MENDING.search(goal))


def is_about_whole_files(goal: str) -> bool:
    return bool(_WHOLE_FILES.match(goal))


def holds_throughout(goal: str) -> bool:
    return bool(_THROUGHOUT.search(goal))


def replaces_a_word(goal: str) -> bool:
    is_a_file = is_about_whole_files(goal)
    return bool(_RESPELLING.search(goal)) and holds_throughout(goal) and not is_a_file


def removes(goal: str) -> bool:
    return bool(_REMOVING.search(goal))


def only_adds(goal: str) -> bool:
    return bool(_ADDING.match(goal)) and not removes(goal)


def wants_a_program(goal: str) -> bool:
    return bool(_PROGRAM.search(goal)) and not re.search(r"(?i)\b(?:function|class|module)", goal)


def may_change_tests(goal: str) -> bool:
    return bool(_TESTS.search(goal)) or removes(goal)


def unwanted_names(goal: str) -> set[str]:
    """Those that it asks to remove, rename or move."""
    return {name for names in _REMOVED.findall(goal) for name in re.findall(r"\w+", names)}
