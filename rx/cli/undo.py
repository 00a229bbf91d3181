"""`rx undo`, `rx redo` and `rx apply`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import click

from rx.app.attendant import Attendant
from rx.app.changes.undoing import Files, Outcome, files_of
from rx.app.home import Home
from rx.cli.arguments import as_step, find_goal_with_files, goal_choice, id_argument, json_option
from rx.cli.output import formats
from rx.cli.output.changes import print_files, print_reasons
from rx.cli.output.screen import complain, err, out, say
from rx.cli.output.views import View
from rx.core.interrupt import Interrupt

_LISTED, _UNCOVERED_LISTED = 40, 10
dry_run_option = click.option(
    "-n", "--dry-run", is_flag=True, help="Say what would change, and change nothing."
)
force_option = click.option(
    "--force", is_flag=True, help="Also put back files that you changed. A snapshot keeps yours."
)


class Words(NamedTuple):
    done: str  # these two take the number of files
    would: str
    nothing: str
    on_conflict: str
    way_back: str


@click.command()
@id_argument
@goal_choice
@click.option(
    "--to", metavar="STEP", callback=as_step, help="As after this step. Default: 0, the start."
)
@force_option
@dry_run_option
@json_option
def undo(to: int | None, force: bool, **choice: Any) -> int:
    """Put back the files that a goal changed, whichever tool did. Your own edits stay.

    After `rx apply`, and without --to, it takes that back instead.
    """

    def words(outcome: Outcome) -> Words:
        when = f"after step {to}" if to else "before the goal"
        when = "before `rx apply`" if outcome.of_apply else when
        return Words(
            f"Reverted {{}} to the state {when}",
            f"Would revert {{}} to the state {when}",
            f"Nothing to undo: no covered file differs from {when}.",
            "Nothing was undone. With --force your versions give way, and `rx redo` returns them.",
            "redo",
        )

    return _change(lambda files: files.undo(to, force=force), words, "undo", **choice)


@click.command()
@id_argument
@goal_choice
@force_option
@dry_run_option
@json_option
def redo(force: bool, **choice: Any) -> int:
    """Take the latest undo back."""
    words = Words(
        "Reverted {} to the state before the undo",
        "Would revert {} to the state before the undo",
        "The files are already as before the undo.",
        "Nothing was changed. With --force your versions give way.",
        "undo",
    )
    return _change(lambda files: files.redo(force=force), lambda _: words, "redo", **choice)


@click.command()
@id_argument
@goal_choice
@dry_run_option
@json_option
def apply(**choice: Any) -> int:
    """Merge an isolated goal's or a fork's changes into the folder that it came from.

    All or nothing: where both sides changed the same lines, it names the files and exits with 1.
    """
    words = Words(
        "Applied changes to {}",
        "Would apply changes to {}",
        "Nothing to apply: the copy has no new changes. Ignored files and commits stay in it.",
        "Nothing was applied. Settle those files here or in the copy, which `rx show` names.",
        "undo",
    )
    return _change(lambda files: files.apply(), lambda _: words, "apply", **choice)


def _change(
    action: Callable[[Files], Outcome],
    words_for: Callable[[Outcome], Words],
    name: str,
    goal: str | None,
    last: bool,
    workspace: str | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    with Home() as home:
        found = find_goal_with_files(home, goal, last, workspace).id
        moved_to, attendant = workspace if goal else None, Attendant(View(), Interrupt())
        with files_of(home, found, moved_to, attendant, dry_run=dry_run) as files:
            restore, outcome = files.finish() or ({}, None)
            if outcome:
                verb = "Would first finish" if dry_run else "Finishing"
                say(f"{verb} the {restore['why']} that was cut short.")
            # Asking again for what was cut short must not go one further back.
            is_repeated = restore.get("why") == name and (name == "redo" or restore["origin"])
            if not (outcome and (is_repeated or outcome.conflicts)):
                outcome = action(files)
    if as_json:
        out.raw(formats.json_line({"id": found, **outcome._asdict(), "dry_run": dry_run}))
    words = words_for(outcome)
    if outcome.conflicts:
        print_reasons(err, f"Conflicts in {outcome.folder}:", outcome.conflicts, None)
        complain(words.on_conflict)
        return 1
    if not as_json:
        _report(found, outcome, words, dry_run)
    print_reasons(err, "These could not be changed:", outcome.failed, None)
    return int(bool(outcome.failed))


def _report(goal: str, outcome: Outcome, words: Words, dry_run: bool) -> None:
    if count := len(outcome.files):
        headline = (words.would if dry_run else words.done).format(formats.count(count, "file"))
        out.line(out.paint(f"{headline}, in {formats.short_path(outcome.folder)}:"))
        print_files(outcome.files[: None if dry_run else _LISTED], count)
    else:
        out.line(words.nothing)
    print_reasons(out, "Left as they are:", outcome.left, _LISTED)
    print_reasons(out, "Not covered by snapshots:", outcome.uncovered, _UNCOVERED_LISTED)
    if outcome.unwatched_from is not None:
        say(f"From step {outcome.unwatched_from} on, some steps have no snapshots and stay done.")
    if count and not dry_run:
        out.line(
            out.paint(f"Take it back with: {formats.rx_name()} {words.way_back} {goal}", "dim")
        )
