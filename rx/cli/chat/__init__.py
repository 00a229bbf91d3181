"""`rx chat`."""

import os
from typing import Any

import click

from rx.app.chatting import shelf
from rx.app.chatting.settings import NOT_FOR_A_CHAT
from rx.app.inputs import STDIN, read_inputs
from rx.app.options import options_of, resolve_folder
from rx.cli.arguments import json_option
from rx.cli.chat.listing import list_chats, remove_chats
from rx.cli.goal_options import goal_options
from rx.cli.output.screen import say
from rx.core.errors import UsageError

_LATEST = os.sep  # `--resume` with no ID, as no ID can be this


@click.command(params=[*goal_options(*NOT_FOR_A_CHAT)])
@click.argument("words", nargs=-1, metavar='["MESSAGE"]')
@click.option(
    "--resume",
    metavar="[ID]",
    is_flag=False,
    flag_value=_LATEST,
    help="Go on with this chat; with no ID, with this folder's latest.",
)
@click.option("--last", is_flag=True, help="Go on with this folder's latest chat.")
@click.option("--list", "lists", is_flag=True, help="List the chats; with -C, of one folder.")
@json_option
@click.option("--rm", "unwanted", metavar="ID", multiple=True, help="Remove a chat. Repeatable.")
def chat(
    words: tuple[str, ...],
    resume: str | None,
    last: bool,
    lists: bool,
    as_json: bool,
    unwanted: tuple[str, ...],
    **given: Any,
) -> int:
    """Talk to rx: ask, start goals, follow and steer them. Goals go on when you leave.

    A goal's options hold for each goal that the chat starts. In the chat, /help lists commands.

    \b
      rx chat --check "pytest -q" -m ollama:qwen3
      rx chat --last
    """
    flags = options_of(given)
    if [resume is not None, last, lists, bool(unwanted)].count(True) > 1:
        raise UsageError("Choose one of --resume, --last, --list and --rm.")
    if as_json and not lists:
        raise UsageError("--json is for --list. For a goal's events, see `rx log --json`.")
    if words and (lists or unwanted):
        raise UsageError(f"--list and --rm take no message, such as {words[0]!r}. Leave it out.")
    if words[1:]:
        raise UsageError('The message must be one argument, in quotes: rx chat "fix the tests"')
    folder = str(resolve_folder(flags.workspace))
    if lists:
        return list_chats(folder if flags.workspace else None, as_json)
    if unwanted:
        return remove_chats(unwanted)
    if last or resume == _LATEST:
        resume = shelf.latest_chat(folder, say)
    opening = read_inputs(words[0], ())[0] if words and words[0] != STDIN else None
    from rx.cli.chat.opening import hold_chat

    return hold_chat(None if resume is None else shelf.find_chat(resume), folder, flags, opening)
