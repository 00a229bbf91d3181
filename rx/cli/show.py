"""`rx show`."""

import os
from itertools import takewhile

import click

from rx.app.answering import waiting_question
from rx.app.facts import changed_files, facts_of
from rx.app.home import Home
from rx.app.options import HERE
from rx.app.record import GoalRecord
from rx.app.steps import until_after
from rx.app.tally import Tally
from rx.cli.arguments import as_step, find_goal, goal_choice, id_argument, json_option
from rx.cli.output import formats
from rx.cli.output.screen import masker, out, say
from rx.cli.output.transcript import model_name
from rx.core.errors import UsageError
from rx.core.events import Event, Json
from rx.core.ports import GoalSummary
from rx.core.state import FINAL


@click.command()
@id_argument
@goal_choice
@click.option("--at", metavar="STEP", callback=as_step, help="As it was after this step.")
@click.option("--context", is_flag=True, help="Show what fills the model's window instead.")
@click.option("--html", is_flag=True, help="Write it as one web page to share, secrets masked.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="For --html. Default: standard output, or on a terminal rx-ID.html.",
)
@json_option
def show(
    goal: str | None,
    last: bool,
    workspace: str | None,
    at: int | None,
    context: bool,
    html: bool,
    output: str | None,
    as_json: bool,
) -> None:
    """Show a goal's state, settings and result."""
    if html and (as_json or context or at is not None):
        raise UsageError("--html writes the whole goal. Leave out --json, --context and --at.")
    if output is not None and not html:
        raise UsageError("-o names the file for --html. Add that, or redirect the output.")
    with Home() as home:
        found = find_goal(home, goal, last, workspace)
        home.mend_mirror(found.id, say)
        if html:
            _write_page(home, found, output)
            return
        past = None if at is None else until_after(home.store.read(found.id), at)
        state, record = home.state_of(found), GoalRecord.of(past or home.store.read(found.id))
        if context:
            from rx.cli.output.context import show_context

            show_context(record.latest_state, past or home.store.read(found.id), as_json)
            return
        tally, question = record.tally, waiting_question(home, found.id, record)
        facts, stop = facts_of(home, found, state, record, question), record.state.stopped
        facts["exit_code"] = stop and formats.exit_code(stop)
        if past:
            facts |= _as_it_was(past, record)
        facts["changed"] = changed_files(home, found.id, record, say)
    if as_json:
        out.raw(masker().mask_bytes(formats.json_line(facts)))
    else:
        _print_facts(facts, tally)
        if question:
            from rx.cli.output.question import show_question

            show_question(out, question)
            out.line(out.paint(formats.ways_to_answer(found.id, question)))


def _write_page(home: Home, found: GoalSummary, file: str | None) -> None:
    from rx.server.page.sharing import shared_page

    page = shared_page(home, found, say).encode()
    if file == "-" or (file is None and not os.isatty(1)):
        out.raw(page)
        return
    file = f"rx-{found.id}.html" if file is None else file
    try:
        with open(file, "wb") as written:
            written.write(page)
    except OSError as error:
        raise UsageError(f"Can't write {file!r}: {error.strerror}. Name a file with -o.") from error
    say(f"Wrote {file}. Known secrets are masked, but it holds all that the goal read and wrote.")


def _as_it_was(past: list[Event], record: GoalRecord) -> Json:
    steps, ending = record.tally.steps, record.state.ending
    latest = takewhile(
        lambda message: message.role != "assistant", record.latest_state.history.newest_first()
    )
    results = [
        {"name": m.calls[0].name, "args": m.calls[0].args, "status": m.status, "output": m.text}
        for m in latest
        if m.calls
    ]
    facts: Json = {
        "state": f"after step {steps}",
        "at": steps,
        "steps": steps,
        "results": results[::-1],
    }
    facts |= {"updated_at": past[-1].at, "reason": None, "pid": None, "unread": []}
    return facts | {
        "summary": ending and ending.summary,
        "verified": bool(ending and ending.verified),
    }


def _print_facts(facts: Json, tally: Tally) -> None:
    state, call, place = facts["state"], facts["open_call"], facts["place"]
    note = {
        "running": f" (process {facts['pid']})",
        "done": " (verified)" if facts["verified"] else " (not verified)",
    }
    far, flow = facts["worker"] not in HERE, facts["flow"]
    can_go_on = state not in ("running", *FINAL) and not (facts["waiting"] or "at" in facts)
    forked, changed = facts["forked"], facts["changed"] or {"files": [], "count": 0}
    names = [file["path"] for file in changed["files"]]
    names += [f"and {changed['count'] - len(names):,} more"] * (changed["count"] > len(names))
    results = (
        f"{r['name']} {r['args']}: {r['status']}, {r['output']}" for r in facts.get("results", ())
    )
    rows = {
        "id": facts["id"],
        "goal": facts["text"],
        "state": state + note.get(state, ""),
        "workspace": f"{place['host']}:{place['workspace']}"
        if far and place
        else facts["workspace"],
        "copy": facts["copy"],
        "fork of": forked and f"{forked['parent']}, after step {forked['step']}",
        "origin": facts["origin"] != facts["workspace"] and facts["origin"],
        "worker": facts["worker"] if far else None,
        "model": model_name(facts["model"]),
        "check": facts["check"],
        "sandbox": f"{facts['sandbox']}, approvals: {facts['approvals']}",
        "started": f"{facts['started_at']} ({formats.age(facts['started_at'])})",
        "used": f"{formats.count(tally.steps, 'step')}, {formats.tokens(tally)}, "
        + formats.duration(tally.seconds),
        "attempt": facts["attempts"] > 1 and f"{facts['attempt']} of {facts['attempts']}",
        "flow": flow and flow["name"] + f", round {flow['round']}" * (flow["round"] > 1),
        "changed": ", ".join(names) + " (applied)" * facts["applied"]
        if names
        else "undone" * facts["undone"],
        "the step": "\n".join(formats.one_line(result, 300) for result in results),
        "open call": call and formats.one_line(f"{call['name']} {call['args']}", 200),
        "unread": "\n".join(facts["unread"]),
        "result": facts["summary"],
        "log": facts["log"],
        "continue": can_go_on and f"{formats.rx_name()} resume {facts['id']}",
    }
    for name, value in rows.items():
        if value:
            indented = value.replace("\n", "\n" + " " * 11)
            out.line(out.paint(name.ljust(11), "dim") + out.paint(indented))
        if value and name == "flow":
            from rx.cli.output.stages import draw_stages

            draw_stages(flow, 11)
