"""Finds the command that the arguments name, and turns every fault into a message and a code."""

import os
import re
import sys
from functools import cache
from importlib import import_module
from itertools import takewhile

import click

from rx import __version__
from rx.cli.output.screen import complain, err, out
from rx.cli.overview import COMMANDS, overview
from rx.core.errors import RxError, UsageError

_HELP = ("-h", "--help")
_SYNONYMS = {"status": "show", "list": "ls", "ps": "ls", "continue": "resume", "kill": "stop"}
_SYNONYMS |= {"cancel": "stop", "delete": "rm", "remove": "rm", "version": "--version"}
# Chinese, Japanese and Thai put no spaces into a sentence.
_ONE_WORD = r"[^\s\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff]+"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name) if cmd_name in COMMANDS else None

    def get_help(self, ctx: click.Context) -> str:
        return overview()


@cache
def load(name: str) -> click.Command:
    return _with_help(getattr(import_module(f"rx.cli.{COMMANDS[name][0]}"), name))


def _with_help(command: click.Command) -> click.Command:
    """In place of click's page, which has every option in one list."""
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        _with_help(inner)
    return click.help_option(*_HELP, callback=_print_help)(command)


def _print_help(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked and not ctx.resilient_parsing:
        from rx.cli.help import page

        out.line(page(ctx))
        ctx.exit()


@click.group(cls=Commands, context_settings={"help_option_names": _HELP, "max_content_width": 100})
@click.version_option(__version__, message="rx %(version)s")
def cli() -> None:
    pass


def run_cli(arguments: list[str]) -> int:
    if arguments[:1] == ["_complete"]:
        from rx.cli.completion.answering import answer

        return answer(arguments[1:])
    try:
        arguments = with_command(arguments)
        if {*_HELP, "--version"}.isdisjoint(arguments):
            sys.stdout = sys.stderr  # rx writes to the descriptor, so this is for a plugin's print
        code = cli.main(arguments, prog_name="rx", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        from rx.cli.help import page

        err.line(page(error.ctx))
        return UsageError.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "rx"
        complain(f"{error.format_message()} See `{command} --help`.")
        return UsageError.exit_code
    except click.Abort:
        return 130
    except Exception as error:
        if os.environ.get("RX_DEBUG") == "1":
            import traceback

            traceback.print_exc()
        if isinstance(error, RxError):
            complain(str(error))
            return error.exit_code
        complain(f"Something unexpected went wrong: {error!r:.300}. RX_DEBUG=1 shows where.")
        return 1
    if out.fault:
        complain(f"The output is incomplete: {out.fault}. `rx log` prints a goal's steps again.")
    return int(code or bool(out.fault))


def with_command(arguments: list[str]) -> list[str]:
    """Put the command first, wherever it stands among the options; `run` if there is none."""
    if not arguments:
        return ["--help"]
    if arguments[0] in COMMANDS or arguments[0] in (*_HELP, "--version"):
        return arguments
    index = _first_positional(arguments)
    word = "" if index is None else arguments[index]
    if index is not None and word in COMMANDS:
        return [word, *arguments[:index], *arguments[index + 1 :]]
    if word != "-" and " " not in word and re.fullmatch(_ONE_WORD, word):
        import shlex
        from difflib import get_close_matches

        nearest = get_close_matches(word, [*COMMANDS, *_SYNONYMS], n=1, cutoff=0)[0]
        nearest = _SYNONYMS.get(nearest, nearest)
        words = takewhile(lambda argument: argument[:1] != "-", arguments[index:])
        raise UsageError(
            f"{word!r} is no command; the nearest is `rx {nearest}`. "
            f"If it is a goal, write: rx run {shlex.quote(' '.join(words))}"
        )
    return ["run", *arguments]


def _first_positional(arguments: list[str]) -> int | None:
    options = [option for option in load("run").params if isinstance(option, click.Option)]
    flags = {name for option in options if option.is_flag for name in option.opts}
    takes_value = {name for option in options for name in option.opts} - flags
    is_value = False
    for index, argument in enumerate(arguments):
        if not is_value and (argument == "-" or not argument.startswith("-")):
            return index
        if not is_value and argument == "--":
            return None
        # In a cluster such as -qm, the last letter may take the next argument.
        cluster = argument[1:2] != "-" and all(f"-{c}" in flags for c in argument[1:-1])
        is_value = not is_value and (f"-{argument[-1]}" if cluster else argument) in takes_value
    return None
