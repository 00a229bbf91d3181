"""`rx say` and `rx stop`."""

import click

from rx.app.answering import open_question
from rx.app.attendant import Attendant
from rx.app.home import Home
from rx.app.inputs import read_inputs
from rx.app.serving.line import Line
from rx.app.steering import post_message
from rx.app.stopping import stop_goal
from rx.cli.approve import answer
from rx.cli.arguments import find_goal, find_logged, goal_choice, id_and_text
from rx.cli.output import formats, screen
from rx.cli.output.screen import out
from rx.cli.output.views import View
from rx.core.errors import UsageError
from rx.core.interrupt import Interrupt


@click.command()
@click.argument("words", nargs=-1, metavar='[ID] "TEXT"|-')
@goal_choice
def say(words: tuple[str, ...], last: bool, workspace: str | None) -> int:
    """Give a goal's model a message. It arrives at the next step, or the next resume.

    Where the model has asked a question, this is the answer.
    """
    prefix, text = id_and_text(words, last)
    text, _ = read_inputs(text, ())
    if text is None:
        raise UsageError('There is no message. Write: rx say ID "TEXT", or rx say --last "TEXT"')
    with Home() as home:
        goal = find_goal(home, prefix, last, workspace).id
        if call := open_question(home, goal):
            return answer(goal, False, None, call, approved=True, reason=text)
        if post_message(home, goal, text):
            out.line(f"Goal {goal} gets the message at its next step.")
        else:
            out.line(f"Goal {goal} is not running. It gets the message at the next resume:")
            out.line(out.paint(f"  {formats.rx_name()} resume {goal}"))
    return 0


@click.command()
@click.argument("goal", required=False, metavar="[ID]")
@goal_choice
def stop(goal: str | None, last: bool, workspace: str | None) -> None:
    """Stop a goal and cancel its command, also one that a crash left running."""
    with Home() as home:
        line = Line(home, screen.say)
        named = line.unstarted(goal) or find_logged(home, goal, last, workspace).id
        if was_queued := line.withdraw(named):
            out.line(f"Took goal {named} out of the server's queue.")
        elif ticket := line.dropped(named):
            out.line(out.paint(f"Goal {named} has not run. {ticket.notice}"))
        if not (found := home.get(named)):
            return
        stopped = stop_goal(home, found.id, Attendant(View(), Interrupt()))
        state = home.state_of(home.get(found.id) or found)
    if stopped and state == "interrupted":
        out.line(out.paint(f"Stopped. Continue with: {formats.rx_name()} resume {found.id}"))
    elif not was_queued:
        out.line(f"Goal {found.id} had already stopped: {state}.")
