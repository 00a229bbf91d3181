"""What follows a slash command: perhaps a goal, then options as in a shell, then text as it is."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from rx.app.chatting.goals import Goal, Goals
from rx.app.chatting.settings import anchored
from rx.app.home import GOAL_ID, Home, looks_generated
from rx.app.options import Options, options_of
from rx.cli.goal_options import goal_options
from rx.core.errors import UsageError

_WORD = re.compile(r"""\s*((?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*+"|'[^']*+')++)(?!\S)""", re.DOTALL)
_SHORTEST_PREFIX = 3


def split_goal(goals: Goals, text: str) -> tuple[str | None, str]:
    """Before free text, a prefix needs a digit, so that `use` in `/say use tabs` stays a word."""
    first, *rest = text.split(None, 1) or [""]
    may_be_a_prefix = len(first) >= _SHORTEST_PREFIX and any(map(str.isdigit, first))
    goal = goals.named(first, exactly=not may_be_a_prefix)
    if not goal and may_be_a_prefix and _is_an_id(first):
        require_goal(goals, first)  # else the order would go to another goal
    return (goal, "".join(rest)) if goal else (None, text)


def _is_an_id(word: str) -> bool:
    with Home() as home:
        return looks_generated(word) or bool(GOAL_ID.fullmatch(word) and home.get(word))


def require_goal(goals: Goals, prefix: str) -> str:
    if goal := goals.named(prefix):
        return goal
    raise UsageError(f"No goal of this workspace has the ID {prefix!r:.110}. /goals lists them.")


def usual_goal(goals: Sequence[Goal], lacking: str) -> str:
    """Of the chat's own, the one that had the latest order. Of others, only an only one."""
    if not goals:
        raise UsageError(f"{lacking} /goals lists the goals.")
    if goals[0].order is None and goals[1:]:
        names = ", ".join(goal.id for goal in goals[:5]) + ", ..." * bool(goals[5:])
        raise UsageError(f"That could mean {names}. Name the goal after the command.")
    return goals[0].id


def split_options(text: str, without: Sequence[str]) -> tuple[Options, str]:
    known, words, at = list(goal_options(*without)), list[str](), 0
    takes_value = {name for option in known if not option.is_flag for name in option.opts}
    is_value = False
    while is_value or re.match(r"\s*--?[A-Za-z]", text[at:]):
        if not (found := _WORD.match(text, at)):
            raise UsageError("An option lacks its value, or a closing quote. Add that.")
        words += shlex.split(found[1])
        at, is_value = found.end(), not is_value and words[-1] in takes_value
    with plain_faults():
        command = click.Command("goal", params=[*known], add_help_option=False)
        flags = command.make_context("goal", words).params
    return anchored(options_of(flags)), text[at:].strip()


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError("A quote is not closed. Close it.") from error


@contextmanager
def plain_faults() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        raise UsageError(f"{error.format_message()} See /help.") from error
