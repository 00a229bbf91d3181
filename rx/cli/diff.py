"""`rx diff`."""

import os
import sys
from typing import NamedTuple

import click

from rx.app.changes.patches import Spans, patch_pages
from rx.app.changes.reaching import snapshots_of
from rx.app.home import Home
from rx.app.record import GoalRecord
from rx.app.snapshotting import Snapshots
from rx.app.steps import require_snapshots, require_step
from rx.cli.arguments import as_step, find_goal_with_files, goal_choice, json_option, require_order
from rx.cli.output import formats
from rx.cli.output.changes import print_stat
from rx.cli.output.screen import Style, masker, out, say
from rx.core.errors import UsageError
from rx.core.events import Json

_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


class Form(NamedTuple):
    stat: bool
    name_only: bool
    relative: bool
    unmasked: bool
    as_json: bool


@click.command()
@click.argument("goals", nargs=-1, metavar="[ID [ID2]]")
@goal_choice
@click.option(
    "--from", "first", metavar="STEP", callback=as_step, help="Only the changes after this step."
)
@click.option("--to", metavar="STEP", callback=as_step, help="Only the changes up to this step.")
@click.option("--stat", is_flag=True, help="Count each file's changed lines instead.")
@click.option("--name-only", is_flag=True, help="Print only the files' names.")
@click.option(
    "--relative", is_flag=True, help="Paths from the workspace, not its repository's top."
)
@click.option("--unmasked", is_flag=True, help="Leave secrets in the patch.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything differs.")
@json_option
def diff(
    goals: tuple[str, ...],
    last: bool,
    workspace: str | None,
    first: int | None,
    to: int | None,
    exit_code: bool,
    **form: bool,
) -> int:
    """Print what a goal changed, as a patch that `git apply` takes.

    With two goals: where their steps part, their outcome, tokens, cost and time, and the patch
    from the first one's files to the second one's.
    """
    if len(goals) > 2:
        raise UsageError("`rx diff` takes one goal, or two. For steps, use --from and --to.")
    if len(goals) == 2 and (first, to) != (None, None):
        raise UsageError("--from and --to name the steps of one goal. Leave out the second ID.")
    require_order(first, to)
    out.on_gone = sys.exit
    with Home() as home:
        found = [
            find_goal_with_files(home, prefix, last, workspace).id for prefix in goals or [None]
        ]
        if len(found) == 1:
            differs = _one(home, found[0], first or 0, to, Form(**form))
        else:
            differs = _two(home, found[0], found[1], Form(**form))
    return int(exit_code and differs)


def _one(home: Home, goal: str, first: int, to: int | None, form: Form) -> bool:
    record = GoalRecord.of(home.store.read(goal))
    timeline = record.timeline
    require_snapshots(goal, record)
    require_step(goal, max(first, to or 0), timeline.steps)
    differs = _print(home, goal, record, timeline.between(first, to), form)
    if timeline.unwatched:
        say(f"From step {timeline.unwatched['step']} on, some steps have no snapshots.")
    if not differs and to is None and timeline.undone:
        say(f"Its changes were undone. `rx diff {goal} --to {timeline.steps}` shows them.")
    return differs


def _two(home: Home, goal: str, other: str, form: Form) -> bool:
    from rx.app.changes.comparing import compare
    from rx.cli.output.comparison import print_comparison

    comparison = compare(home, goal, other)
    ours, theirs = comparison.sides
    spans = [comparison.roots] if comparison.roots else []
    if form.as_json:
        files = _files(home, goal, ours.record, spans) if spans else None
        facts = {"goals": [ours.facts, theirs.facts], "parts_at": comparison.parts_at}
        out.raw(masker().mask_bytes(formats.json_line({**facts, "files": files})))
        return bool(files or comparison.parts_at)
    print_comparison(comparison)
    if not spans:
        say("Their files can't be compared: one has no snapshots, or they lie on two workers.")
    elif not (differs := _print(home, goal, ours.record, spans, form)):
        out.line("Their files are the same.")
    return bool((spans and differs) or comparison.parts_at)


def _files(home: Home, goal: str, record: GoalRecord, spans: Spans) -> list[Json]:
    options = record.settings.options
    with snapshots_of(home, goal, options, record.place, say, beside_runner=True) as snapshots:
        return list(snapshots.ask("changes", spans=spans, count_lines=True)["files"])


def _print(home: Home, goal: str, record: GoalRecord, spans: Spans, form: Form) -> bool:
    if not spans:
        return False
    if not (form.as_json or form.stat or form.name_only):
        options = record.settings.options
        with snapshots_of(home, goal, options, record.place, say, beside_runner=True) as snapshots:
            return _print_patch(snapshots, spans, form)
    files = _files(home, goal, record, spans)
    if form.stat and not form.as_json:
        print_stat(files)
        return bool(files)
    for file in files:
        if form.as_json:
            out.raw(formats.json_line(file))
        else:
            out.line(out.paint(file["path"]))
    return bool(files)


def _print_patch(snapshots: Snapshots, spans: Spans, form: Form) -> bool:
    unsaid, differs, was_masked = [], False, False
    for patch, page in patch_pages(snapshots, spans, form.relative):
        shown = patch if form.unmasked else masker().mask_values(patch)
        unsaid += page["unsaid"]
        differs, was_masked = differs or bool(patch), was_masked or shown != patch
        if os.isatty(1):
            _print_coloured(shown)
        else:
            out.raw(shown)
    if page["shared"]:
        say(f"The patch also holds your edits between steps to {', '.join(page['shared'][:10])}.")
    if was_masked:
        say("A secret of your environment is masked. For a patch that applies, add --unmasked.")
    if unsaid:
        names = ", ".join(f"{file['path']} ({file['change']})" for file in unsaid[:10])
        say(f"A patch can't hold empty folders or most modes: {names}{', ...' * bool(unsaid[10:])}")
    return differs or bool(unsaid)


def _print_coloured(patch: bytes) -> None:
    is_binary = False
    with out.in_one_write():
        for line in masker().mask_bytes(patch).decode(errors="replace").split("\n")[:-1]:
            is_binary = is_binary and not line.startswith("diff --git ")
            if line == "GIT binary patch":
                is_binary = True
                out.line(
                    out.paint("A binary file. Its patch is printed to a file or a pipe.", "dim")
                )
            elif not is_binary:
                out.line(out.paint(line, _STYLES.get(line[:1])))
