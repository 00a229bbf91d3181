"""`rx _complete LINE TAIL`: what may follow a command line that ends at the cursor.

TAIL is the end of its last word that the shell will replace, since bash also splits at `:` and `=`.
The answer's first line is `file`, `dir` or empty: the paths that the shell should add. Each further
line is a replacement, and may have a tab and a description. click's own scripts are not used, as
they break on a model's colon and on a comma in a description.
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress

import click
from click.shell_completion import ShellComplete, split_arg_string

from rx.cli.completion.candidates import Candidates, Item, subcommands
from rx.cli.main import Commands, cli, with_command
from rx.cli.output.screen import out, safe

_PATIENCE_S = 10  # a locked store or a dead mount must not hold the prompt
_LONGEST_DESCRIPTION = 70
_NEEDS_NO_QUOTES = re.compile(r"[\w./:@+=,-]+")


class _Completing(Commands):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = super().get_command(ctx, cmd_name)
        return command and _with_candidates(command)


def _with_candidates(command: click.Command) -> click.Command:
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        _with_candidates(inner)
    for param in command.params:
        is_flag = isinstance(param, click.Option) and param.is_flag
        if not (is_flag or isinstance(param.type, click.Choice)):
            param.type = Candidates()
    return command


def answer(arguments: list[str]) -> int:
    watchdog = threading.Timer(_PATIENCE_S, os._exit, [0])
    watchdog.daemon = True
    watchdog.start()
    with suppress(Exception):
        out.line("\n".join(_lines(*arguments)))
    return 0


def _lines(line: str, tail: str) -> Iterator[str]:
    _, *before, word = split_arg_string(f"{line}\0")  # the mark keeps an empty last word
    word = word.removesuffix("\0")
    flag = found[0] if (found := re.match("--[^=]+=", word)) else ""
    kept = len(word) - len(tail) if word.endswith(tail) else 0
    items = _items(before, word)
    yield next((item.type for item in items if item.type != "plain"), "")
    for item in {item.value: item for item in items if item.type == "plain"}.values():
        if _NEEDS_NO_QUOTES.fullmatch(item.value):
            about = " ".join(safe(item.help or "").split())[:_LONGEST_DESCRIPTION]
            yield f"{(flag + item.value)[kept:]}\t{about}".rstrip("\t")


def _items(before: list[str], word: str) -> list[Item]:
    if not before and not word.startswith("-"):  # click would import each command for its summary
        return [each for each in subcommands() if each.value.startswith(word)]
    root = _Completing(params=cli.params, context_settings=cli.context_settings)
    complete = ShellComplete(root, {}, "rx", "").get_completions
    words = with_command(before) if before else ["run"]
    items = complete([*words], word)
    if not before:
        return items + complete([], word)
    if words == ["trace"] and not word.startswith("-"):  # click has gone on to its default, `show`
        return items + [each for each in subcommands("trace") if each.value.startswith(word)]
    return items
