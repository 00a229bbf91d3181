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

from rx.app.config import with_defaults
from rx.app.driver import Attendant
from rx.app.home import Home
from rx.app.inputs import STDIN, read_inputs
from rx.app.options import Options
from rx.app.running import check_start, resume_goal, start_goal
from rx.cli.arguments import POSITIVE, all_of, as_seconds, find_goal, id_and_text, last_option
from rx.cli.output import formats
from rx.cli.output.screen import complain, say
from rx.cli.output.views import View, view_for
from rx.cli.signals import attend
from rx.core.errors import StoreError, UsageError
from rx.core.events import MessageAdded, RunStopped
from rx.core.interrupt import Interrupted

option = click.option
_PIPES_AND_FILES = (stat.S_IFIFO, stat.S_IFSOCK, stat.S_IFREG)


def goal_options(function: Any) -> Any:
    return all_of(
        option("-m", "--model", metavar="[PROVIDER:]NAME", help="The model. Also RX_MODEL."),
        option("--base-url", metavar="URL", help="The model's server. Also RX_BASE_URL."),
        option("-C", "--workspace", metavar="DIR", help="Where to work. Default: this folder."),
        option("--attach", metavar="FILE|-", multiple=True, help="Show the model a text file."),
        option("--check", metavar="COMMAND", help="The goal is met only once this exits with 0."),
        option(
            "--check-timeout",
            metavar="DURATION",
            callback=as_seconds,
            help="Fail a check that takes longer, such as 10m. Default: none.",
        ),
        option(
            "--max-checks",
            metavar="N",
            type=POSITIVE,
            help="Give up after N failures in a row with the same output. Default: 3.",
        ),
        option(
            "--protect", metavar="GLOB", multiple=True, help="Fail the check if these files change."
        ),
        option(
            "--max-steps",
            metavar="N",
            type=POSITIVE,
            help="The most replies since your latest message. Default: 100.",
        ),
        option(
            "--tool-mode",
            type=click.Choice(["auto", "native", "envelope"]),
            help="How the model calls tools. Default: auto.",
        ),
        option("--context-window", metavar="N", type=POSITIVE, help="The window, in tokens."),
        option(
            "--effort",
            type=click.Choice(["low", "medium", "high"]),
            help="How hard a reasoning model thinks.",
        ),
        option(
            "--worker",
            metavar="WHERE",
            help="Where tools run: local (default), inline, ssh://HOST/DIR, cmd:COMMAND or "
            "nats://HOST:PORT/POOL. Also RX_WORKER.",
        ),
        option("--detach", is_flag=True, help="Print the goal's ID, and go on in the background."),
        option("--json", "as_json", is_flag=True, help="Print the log's lines."),
        option("-q", "--quiet", is_flag=True, help="Print only the final answer."),
    )(function)


@click.command()
@click.argument("words", nargs=-1, metavar='"GOAL"|-')
@option("--id", "wanted_id", metavar="ID", help="The goal's ID. Default: a short random one.")
@option("--check-first", is_flag=True, help="Finish at once if the check already passes.")
@goal_options
def run(
    words: tuple[str, ...],
    wanted_id: str | None,
    attach: tuple[str, ...],
    detach: bool,
    as_json: bool,
    quiet: bool,
    **chosen: Any,
) -> int:
    """Work on a goal until it is met. `-` reads the goal from standard input.

    \b
      rx "make the tests pass" --check "pytest -q" --protect tests
    """
    if len(words) != 1:
        fault = "The goal must be one argument, in quotes" if words else "There is no goal"
        raise UsageError(f'{fault}. Write it as: rx "make the tests pass"')
    _check_output(as_json, quiet)
    options = with_defaults(Options(**chosen), say)
    goal = check_start(wanted_id, options)
    text, attachments = read_inputs(words[0], attach)
    if not (options.model or options.base_url) and os.isatty(0) and os.isatty(2):
        from rx.cli.first_run import ask_for_model

        options = ask_for_model(options)
    return _work(
        lambda home, attendant: start_goal(home, goal, text or "", attachments, options, attendant),
        _view(detach, as_json, quiet),
        reads_input=STDIN in (*words, *attach),
    )


@click.command()
@click.argument("words", nargs=-1, metavar='[ID] ["MESSAGE"|-]')
@last_option
@goal_options
def resume(
    words: tuple[str, ...],
    last: bool,
    attach: tuple[str, ...],
    detach: bool,
    as_json: bool,
    quiet: bool,
    **chosen: Any,
) -> int:
    """Go on with a goal, from any folder and with its recorded settings.

    Options given here override them, and a limit is a new total. A message continues a finished
    goal too; without one, a finished goal prints its result.
    """
    _check_output(as_json, quiet)
    options = Options(**chosen)
    prefix, text = id_and_text(words, last)
    text, attachments = read_inputs(text, attach)
    messages = [*([MessageAdded(text, "user")] if text else []), *attachments]

    def go_on(home: Home, attendant: Attendant) -> RunStopped:
        goal = find_goal(home, prefix, last, options.workspace)
        return resume_goal(home, goal.id, messages, options, attendant)

    return _work(go_on, _view(detach, as_json, quiet), reads_input=STDIN in (*words, *attach))


def _check_output(as_json: bool, quiet: bool) -> None:
    if as_json and quiet:
        raise UsageError("--json prints the log, and -q only the answer. Choose one.")


def _view(detached: bool, as_json: bool, quiet: bool) -> View:
    if detached:
        from rx.cli.detach import detach

        return detach(as_json)
    return view_for(as_json, quiet)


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
