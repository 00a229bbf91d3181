"""`rx approve`, `rx deny` and `rx trust`: what only a person may do."""

import os

import click

from rx.app.answering import require_question
from rx.app.clearances import answer_to
from rx.app.config.files import WORKSPACE_FILE, read_config
from rx.app.config.trust import grant_trust, needs_trust, revoke_trust
from rx.app.home import Home
from rx.app.inputs import read_inputs
from rx.app.options import resolve_folder
from rx.app.record import GoalRecord
from rx.app.steering import require_a_person, settle
from rx.cli.arguments import find_goal, goal_choice, id_and_text
from rx.cli.output import formats
from rx.cli.output.question import show_question
from rx.cli.output.screen import out, say
from rx.core.errors import UsageError
from rx.host.paths import config_file

call_option = click.option(
    "--call", metavar="CALL", help="Answer only if this call, such as c7, is the one that waits."
)


@click.command()
@click.argument("goal", required=False, metavar="[ID]")
@goal_choice
@call_option
@click.option("--always", is_flag=True, help="Also approve such calls for the rest of the goal.")
def approve(
    goal: str | None, last: bool, workspace: str | None, call: str | None, always: bool
) -> int:
    """Let a goal's waiting call run. `rx show` shows the call."""
    return answer(goal, last, workspace, call, approved=True, always=always)


@click.command()
@click.argument("words", nargs=-1, metavar='[ID] ["REASON"]')
@goal_choice
@call_option
def deny(words: tuple[str, ...], last: bool, workspace: str | None, call: str | None) -> int:
    """Refuse a goal's waiting call. The model gets the reason, and goes on another way."""
    prefix, reason = id_and_text(words, last)
    reason, _ = read_inputs(reason, ())
    return answer(prefix, last, workspace, call, approved=False, reason=reason or "")


def answer(
    prefix: str | None,
    last: bool,
    workspace: str | None,
    call: str | None,
    *,
    approved: bool,
    always: bool = False,
    reason: str = "",
) -> int:
    require_a_person()
    with Home() as home:
        goal = find_goal(home, prefix, last, workspace).id
        record = GoalRecord.of(home.store.read(goal))
        question = require_question(home, goal, record, call)
        if always and not question.review.rule:
            raise UsageError("No rule can safely cover calls like this one. Leave out --always.")
        show_question(out, question)
        given = answer_to(question.review, approved, reason, always=always)
        goes_on = settle(home, goal, record, given, say)
    verdict = "Denied" if not approved else "Answered" if question.wants_words else "Approved"
    if goes_on:
        out.line(f"{verdict}. Goal {goal} goes on.")
    else:
        out.line(out.paint(f"{verdict}. Continue with: {formats.rx_name()} resume {goal}"))
    return 0


@click.command()
@click.option(
    "-C", "--workspace", metavar="DIR", help="Whose rx.toml to trust. Default: this folder."
)
@click.option("--revoke", is_flag=True, help="Take the trust back.")
def trust(workspace: str | None, revoke: bool) -> None:
    """Let a workspace's rx.toml, as it is now, name models and programs and loosen limits."""
    path = resolve_folder(workspace) / WORKSPACE_FILE
    if revoke:
        out.line(
            out.paint(f"{path} {'is no longer' if revoke_trust(path) else 'was not'} trusted.")
        )
        return
    require_a_person()
    if not os.path.exists(path):
        raise UsageError(f"There is no {path}. Run this in the workspace, or name it with -C.")
    file, users = read_config(path), read_config(config_file()).values
    grant_trust(file)
    out.line(out.paint(f"Trusted {path}, until it changes."))
    for key, value in file.values.items():
        if needs_trust(key, value, users):
            out.line(out.paint(f"  {key} = {list(value) if isinstance(value, tuple) else value!r}"))
