"""`rx ask`."""

from typing import Any

import click

from rx.app.options import NOT_FOR_A_QUESTION
from rx.cli.goal_options import goal_options
from rx.cli.run import id_option, start
from rx.core.errors import UsageError


@click.command(params=[*goal_options(*NOT_FOR_A_QUESTION)])
@click.argument("words", nargs=-1, metavar='"QUESTION"|-')
@id_option
@click.option("--no-tools", is_flag=True, help="Don't even read the workspace.")
def ask(words: tuple[str, ...], wanted_id: str | None, no_tools: bool, **flags: Any) -> int:
    """Answer a question. The model may read the workspace, and can't change it.

    \b
      rx ask "where is the retry logic?"
      git diff | rx ask "review this" --attach - -q
      rx resume "and its tests?"
    """
    if len(words) != 1:
        fault = "The question must be one argument, in quotes" if words else "There is no question"
        raise UsageError(f'{fault}. Write it as: rx ask "what does this project do?"')
    return start(words[0], wanted_id, flags, "bare question" if no_tools else "question")
