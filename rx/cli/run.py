"""`rx run` and `rx resume`."""

import fcntl
import os
import stat
import sys
import termios
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from rx.app.attendant import Attendant
from rx.app.home import Home
from rx.app.inputs import STDIN, read_messages
from rx.app.options import ONLY_AT_THE_START, Kind, Options, options_of
from rx.app.starting import prepare_goal, start_goal
from rx.cli.arguments import find_goal, id_and_text, last_option
from rx.cli.goal_options import goal_options
from rx.cli.output import formats
from rx.cli.output.screen import complain, say
from rx.cli.output.views import View, view_for
from rx.cli.signals import attend
from rx.core.errors import StoreError, UsageError
from rx.core.events import RunStopped
from rx.core.interrupt import Interrupted

_PIPES_AND_FILES = (stat.S_IFIFO, stat.S_IFSOCK, stat.S_IFREG)
id_option = click.option(
    "--id", "wanted_id", metavar="ID", help="The goal's ID. Default: a short random one."
)


@click.command(params=[*goal_options()])
@click.argument("words", nargs=-1, metavar='"GOAL"|-')
@id_option
def run(words: tuple[str, ...], wanted_id: str | None, **flags: Any) -> int:
    """Work on a goal until it is met. `-` reads the goal from standard input.

    \b
      rx "make the tests pass" --check "pytest -q" --protect tests
    """
    if len(words) != 1:
        fault = "The goal must be one argument, in quotes" if words else "There is no goal"
        raise UsageError(f'{fault}. Write it as: rx "make the tests pass"')
    return start(words[0], wanted_id, flags, "goal")


def start(words: str, wanted_id: str | None, flags: dict[str, Any], kind: Kind) -> int:
    new = prepare_goal(words, wanted_id, options_of(flags), kind, say)
    options = new.options
    if not (options.model or options.base_url) and os.isatty(0) and os.isatty(2):
        from rx.cli.first_run import ask_for_model

        options = ask_for_model(options)

    def begin(home: Home, attendant: Attendant) -> RunStopped:
        return start_goal(home, new._replace(options=options), attendant)

    return _work(begin, _view(options), reads_input=STDIN in (words, *options.attach))


@click.command(params=[*goal_options(*ONLY_AT_THE_START)])
@click.argument("words", nargs=-1, metavar='[ID] ["MESSAGE"|-]')
@last_option
def resume(words: tuple[str, ...], last: bool, **flags: Any) -> int:
    """Go on with a goal, from any folder and with its recorded settings.

    Options given here override them: a limit is a new total, and permissions add to the recorded
    ones. A message continues a finished goal too; without one, it prints its result.
    """
    from rx.app.resuming import resume_goal  # a new goal starts its worker before it loads this

    options = options_of(flags)
    prefix, text = id_and_text(words, last)
    messages = read_messages(text, options.attach)

    def go_on(home: Home, attendant: Attendant) -> RunStopped:
        goal = find_goal(home, prefix, last, options.workspace)
        return resume_goal(home, goal.id, messages, options, attendant)

    return _work(go_on, _view(options), reads_input=STDIN in (*words, *options.attach))


def _view(options: Options) -> View:
    if options.detach:
        from rx.cli.detach import detach

        return detach(bool(options.json))
    return view_for(bool(options.json), bool(options.quiet))


def _work(job: Callable[[Home, Attendant], RunStopped], view: View, *, reads_input: bool) -> int:
    warned = reads_input or _warn_of_unread_input()
    try:
        with Home() as home:
            stop = job(home, attend(view))
    except Interrupted as interrupted:
        view.close()
        complain(f"{interrupted.stop.summary} Nothing was {'changed' if view.goal else 'started'}.")
        if view.goal:
            view.print_way_on()
        return formats.exit_code(RunStopped("interrupted", "", source=interrupted.stop.source))
    except StoreError as error:
        if not view.goal:
            raise
        view.close()
        complain(str(error))
        view.print_way_on()
        return error.exit_code
    finally:
        view.close()
    if not warned:  # a slow producer had written nothing yet at the start
        _warn_of_unread_input()
    return view.conclude(stop)


def _warn_of_unread_input() -> bool:
    with suppress(OSError):
        piped = sys.stdin and stat.S_IFMT(os.fstat(0).st_mode) in _PIPES_AND_FILES
        if piped and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            say("Standard input has data, which rx does not read. To use it, add `--attach -`.")
            return True
    return False
