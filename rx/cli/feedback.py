"""`rx feedback`."""

from contextlib import suppress

import click

from rx.app.config.layers import Config, load_config
from rx.app.home import Home
from rx.app.insight.archive import all_facts, read_trace
from rx.app.insight.feedback import give_feedback
from rx.app.options import options_of, resolve_folder
from rx.cli.arguments import as_count, find_goal, goal_choice, json_option
from rx.cli.output.formats import verdict_in_words
from rx.cli.output.screen import out, say
from rx.cli.output.tables import print_json
from rx.core.errors import GoalBusy, UsageError
from rx.core.events import Json
from rx.insight.verdicts import CHECK, TEST, quality_of

_RATINGS = ("good", "bad")
_FORM = 'Write: rx feedback [ID] good|bad ["NOTE"]'
_LONGEST_NOTE = 10_000


@click.command()
@click.argument("words", nargs=-1, metavar='[ID] good|bad ["NOTE"]')
@goal_choice
@click.option(
    "--judge", is_flag=True, help="Have a model score it. The score is marked model-labelled."
)
@click.option("--unrated", metavar="N", callback=as_count, help="Judge the latest N unrated goals.")
@click.option("-m", "--model", metavar="[PROVIDER:]NAME", help="The model that judges.")
@click.option("--base-url", metavar="URL", help="The judge's server.")
@json_option
def feedback(
    words: tuple[str, ...],
    last: bool,
    workspace: str | None,
    judge: bool,
    unrated: int | None,
    as_json: bool,
    **model: str | None,
) -> int:
    """Rate a goal's work, or have a model judge it. Routing and exports learn from both.

    \b
      rx feedback k3f good
      rx feedback bad "it changed the tests"
      rx feedback --judge --unrated 20 -m anthropic
    """
    if not judge and (unrated or any(model.values())):
        raise UsageError("--unrated, -m and --base-url are for a judge. Add --judge.")
    if judge and (words[1:] or (words and words[0] in _RATINGS) or (unrated and (words or last))):
        raise UsageError("A judge takes one ID, or --unrated N, and no rating of yours.")
    with Home() as home:
        if judge:
            config = load_config(resolve_folder(None), say)
            goals = _unrated(home, workspace)[:unrated] if unrated else None
            if goals is None:
                goals = [find_goal(home, words[0] if words else None, last, workspace).id]
            return _judge(home, goals, model, config, as_json)
        named, rating, note = _read(words)
        goal = find_goal(home, named, last, workspace).id
        _report(home, goal, give_feedback(home, goal, rating == "good", note, say), as_json)
    return 0


def _read(words: tuple[str, ...]) -> tuple[str | None, str, str]:
    at = next((n for n in (1, 0) if words[n : n + 1] and words[n] in _RATINGS), None)
    if at is None:
        raise UsageError(f"Say whether the work was good or bad. {_FORM}")
    if words[at + 2 :]:
        raise UsageError(f"There are too many arguments. Put the note in quotes. {_FORM}")
    if len(note := "".join(words[at + 1 :]).strip()) > _LONGEST_NOTE:
        raise UsageError(f"The note is over {_LONGEST_NOTE:,} characters. Shorten it.")
    return words[0] if at else None, words[at], note.encode(errors="replace").decode()


def _unrated(home: Home, workspace: str | None) -> list[str]:
    folder = workspace and str(resolve_folder(workspace))
    return [
        goal.id
        for goal in all_facts(home, say)
        if goal.state in ("done", "failed", "limit") and not goal.verdicts
        if folder in (None, goal.workspace) and any(use.steps for use in goal.models)
    ]


def _judge(home: Home, goals: list[str], flags: Json, config: Config, as_json: bool) -> int:
    from rx.app.insight.judging import open_judge

    if not goals:
        say("Every finished goal is rated already.")
        return 0
    unscored = 0
    with open_judge(options_of(flags), config, say) as judge:
        for goal in goals:
            with suppress(*([GoalBusy] if goals[1:] else [])):
                verdict = judge.judge(home, goal)
                unscored += verdict["score"] is None
                _report(home, goal, verdict, as_json)
    if unscored:
        say("The judge would not give a score from 0 to 10. Try an abler one with -m.")
    return int(unscored > 0)


def _report(home: Home, goal: str, verdict: Json, as_json: bool) -> None:
    if as_json:
        print_json({"id": goal} | verdict)
    else:
        out.line(out.paint(f"{goal}: {verdict_in_words(verdict)}"))
    quality, score = quality_of(read_trace(home, goal).verdicts), verdict["score"]
    if quality and score is not None and abs(quality.score - score) > 0.5:
        who = "its check" if quality.source in (TEST, CHECK) else "your own rating"
        say(f"That is recorded, but its reward goes by {who}, which says {quality.score:g}.")
