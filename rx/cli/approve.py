"""`rx approve`, `rx deny` and `rx trust`: what only a person may do."""

import os
import subprocess

import click

from rx.app.answering import deliver, require_question
from rx.app.clearances import answer_to
from rx.app.config.files import WORKSPACE_FILE, read_config
from rx.app.config.trust import grant_trust, needs_trust, revoke_trust
from rx.app.home import Home
from rx.app.inputs import read_inputs
from rx.app.options import resolve_folder
from rx.app.record import GoalRecord
from rx.cli.arguments import find_goal, goal_choice, id_and_text
from rx.cli.output import formats
from rx.cli.output.question import show_question
from rx.cli.output.screen import out
from rx.core.errors import GoalBusy, UsageError
from rx.host.paths import config_file
from rx.host.relaunch import rx_command

call_option = click.option("--call", metavar="CALL", help="Only if this is the call that waits.")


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
    _require_a_person()
    with Home() as home:
        goal = find_goal(home, prefix, last, workspace).id
        record = GoalRecord.of(home.store.read(goal))
        question = require_question(home, goal, record, call)
        if always and not question.review.rule:
            raise UsageError("No rule can safely cover calls like this one. Leave out --always.")
        show_question(out, question)
        taken = deliver(home, goal, answer_to(question.review, approved, reason, always=always))
    verdict = "Denied" if not approved else "Answered" if question.wants_words else "Approved"
    if not (taken or record.settings.options["detached"]):
        out.line(out.paint(f"{verdict}. Continue with: {formats.rx_name()} resume {goal}"))
        return 0
    if not taken:
        command, null = rx_command("resume", goal, "--detach"), subprocess.DEVNULL
        code = subprocess.run(command, stdin=null, stdout=null, check=False).returncode
        if code not in (0, GoalBusy.exit_code):
            return code
    out.line(f"{verdict}. Goal {goal} goes on.")
    return 0


@click.command()
@click.option("-C", "--workspace", metavar="DIR", help="Default: this folder.")
@click.option("--revoke", is_flag=True, help="Take the trust back.")
def trust(workspace: str | None, revoke: bool) -> None:
    """Let a workspace's rx.toml, as it is now, name models and programs and loosen limits."""
    path = resolve_folder(workspace) / WORKSPACE_FILE
    if revoke:
        out.line(
            out.paint(f"{path} {'is no longer' if revoke_trust(path) else 'was not'} trusted.")
        )
        return
    _require_a_person()
    if not os.path.exists(path):
        raise UsageError(f"There is no {path}. Run this in the workspace, or name it with -C.")
    file, users = read_config(path), read_config(config_file()).values
    grant_trust(file)
    out.line(out.paint(f"Trusted {path}, until it changes."))
    for key, value in file.values.items():
        if needs_trust(key, value, users):
            out.line(out.paint(f"  {key} = {list(value) if isinstance(value, tuple) else value!r}"))


def _require_a_person() -> None:
    """The sandbox is what keeps a command out of the store. This holds back an unconfined one."""
    if any(name.startswith("RX_CALL_") for name in os.environ):
        raise UsageError("A goal's own command can't do this. A person has to, from their shell.")
