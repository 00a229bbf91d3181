"""The slash commands. None of them asks a model what is meant."""

import time
from collections.abc import Callable
from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

import click

from rx.app.chatting import settings
from rx.app.chatting.goals import ACTIVE, Goal
from rx.app.clearances import answer_to
from rx.app.home import Home
from rx.app.options import ONLY_AT_THE_START, OPTIONS, options_of
from rx.cli.chat import arguments
from rx.cli.chat.answering import give
from rx.cli.chat.console import Line
from rx.cli.chat.questions import Asked
from rx.cli.output import formats
from rx.cli.output.screen import out, say
from rx.cli.output.tables import print_table
from rx.core.errors import UsageError

if TYPE_CHECKING:
    from rx.cli.chat.session import Session

URGENT = ("stop", "approve", "deny", "say", "goals")
_NOT_FOR_ONE_GOAL = (*settings.NOT_FOR_A_CHAT, "workspace")
_OF_A_MODEL = ("base_url", "tool_mode", "context_window", "effort")
_LISTED, _POLL_S = 20, 0.1
_SYNONYMS = {"exit": "quit", "q": "quit", "ls": "goals", "list": "goals", "?": "help", "": "help"}
_SYNONYMS |= {"run": "goal", "start": "goal", "status": "goals"}
_KEYS = (
    "Anything else goes to the model, which answers, or starts, reports on or steers a goal.",
    "With no ID, a command means this chat's latest goal.",
    "Enter sends. Alt-Enter, or \\ before Enter, adds a line. Tab completes. Ctrl-R searches.",
    "Ctrl-C cancels a reply, and never a goal. Ctrl-D leaves.",
)


class Command(NamedTuple):
    run: Callable[["Session", Line], None]
    usage: str
    help: str
    completes: Literal["goal", "model", ""] = "goal"


def run(session: "Session", name: str, rest: Line, whole: str) -> None:
    name = _SYNONYMS.get(name.lower(), name.lower())
    if name not in COMMANDS:
        nearest = get_close_matches(name, COMMANDS, n=1, cutoff=0)[0]
        raise UsageError(f"There is no /{name:.40}; the nearest is /{nearest}. /help lists them.")
    if name not in ("quit", "approve"):  # Up and Enter must not approve the next call too
        session.record_command(whole)
    COMMANDS[name].run(session, rest)


def _text(text: str, form: str) -> str:
    if not text:
        raise UsageError(f"The text is missing. Write: {form}")
    return text


def _goal(session: "Session", prefix: str | None, fits: Callable[[Goal], bool], lack: str) -> str:
    if prefix:
        return arguments.require_goal(session.goals, prefix)
    return arguments.usual_goal(list(filter(fits, session.goals.listed())), lack)


def _start(session: "Session", line: Line) -> None:
    options, text = arguments.split_options(line.text, _NOT_FOR_ONE_GOAL)
    with session.acting():
        session.did(session.goals.start(_text(text, "/goal [OPTIONS] TEXT"), options))


def _ask(session: "Session", line: Line) -> None:
    with session.acting():
        session.did(session.goals.look(_text(line.text, "/ask QUESTION")))


def _say(session: "Session", line: Line) -> None:
    named, text = arguments.split_goal(session.goals, line.text)
    text = _text(text, "/say [ID] TEXT")
    near = "This chat has no goal yet, and none is running. Name one: /say ID TEXT."
    goal = _goal(session, named, lambda g: g.order is not None or g.state in ACTIVE, near)
    if (question := session.goals.waiting_question(goal)) and question.wants_words:
        give(session, Asked(goal, question), answer_to(question.review, True, text))
        return
    with session.acting():
        session.did(session.goals.steer(goal, text))


def _waiting(session: "Session", prefix: str | None, call: str | None) -> Asked:
    prefix = prefix or (session.questions.current or Asked()).goal
    goal = _goal(session, prefix, lambda g: g.state == "waiting", "No goal waits for an answer.")
    return Asked(goal, session.goals.question(goal, call))


def _approve(session: "Session", line: Line) -> None:
    words = [word for word in line.text.split() if word != "--always"]
    if words[2:]:
        raise UsageError("There are too many words. Write: /approve [ID [CALL]] [--always]")
    prefix, call, always = *[*words, None, None][:2], "--always" in line.text.split()
    asked = _waiting(session, prefix, call)
    assert asked.question
    if always and not asked.question.review.rule:
        raise UsageError("No rule can safely cover calls like this one. Leave out --always.")
    if call or (line.seen and line.seen.key == asked.key):
        give(session, asked, answer_to(asked.question.review, True, always=always))
        return
    with session.acting():
        say("Nothing is approved yet. Look at the call first.")
        session.questions.ask(asked)
    session.note_exit_code(UsageError.exit_code)


def _deny(session: "Session", line: Line) -> None:
    named, reason = arguments.split_goal(session.goals, line.text)
    asked = _waiting(session, named, None)
    assert asked.question
    give(session, asked, answer_to(asked.question.review, False, reason))


def _stop(session: "Session", line: Line) -> None:
    goal = _goal(session, line.text, lambda g: g.state in ACTIVE, "No goal is running.")
    with session.acting():
        session.did(session.goals.stop(goal))


def _resume(session: "Session", line: Line) -> None:
    named, rest = arguments.split_goal(session.goals, line.text)
    if not named and len(rest.split()) == 1 and not rest.startswith("-"):
        named, rest = rest, ""  # as for `rx resume`, a lone word is an ID
    options, text = arguments.split_options(rest, (*_NOT_FOR_ONE_GOAL, *ONLY_AT_THE_START))
    goal = _goal(session, named, lambda g: g.state != "running", "No goal is at rest.")
    with session.acting():
        session.did(session.goals.resume(goal, text, options))


def _list(session: "Session", line: Line) -> None:
    goals = sorted(session.goals.listed(), key=lambda goal: goal.state not in ACTIVE)
    room = max(out.width - 35, 20)
    rows = [[g.id, g.state, str(g.steps), formats.one_line(g.text, room)] for g in goals[:_LISTED]]
    with session.acting():
        if rows:
            print_table(["ID", "STATE", "STEPS", "GOAL"], rows)
        if not rows or goals[_LISTED:]:
            say("There are more. `rx ls --all` lists them." if rows else "No goals here yet.")


def _wait(session: "Session", line: Line) -> None:
    goals, news = session.goals, session.news
    wanted = {arguments.require_goal(goals, line.text)} if line.text else goals.own.keys()
    assert session.turn
    with session.talking("waiting for goals"):
        news.catch_up()
        while not wanted.isdisjoint(news.running):
            with session.turn.talking.breakable():
                time.sleep(_POLL_S)


def _model(session: "Session", line: Line) -> None:
    if not line.text:
        out.line(out.paint(f"The model is {session.router.speaker.name}. /model NAME switches."))
        return
    name, *rest = line.text.split(None, 1)
    others = [option for option in OPTIONS if option not in _OF_A_MODEL]
    options, stray = arguments.split_options("".join(rest), others)
    if stray or name.startswith("-"):
        raise UsageError("Write: /model [PROVIDER:]NAME [--base-url URL]")
    assert session.turn
    session.doing = "opening the model"
    wanted = options._replace(model=options_of({"model": name}).model)
    session.router.switch_model(wanted, session.turn.talking)
    out.line(out.paint(f"The chat and its goals now use {session.router.speaker.name}."))


def _as_in_the_shell(module: str, name: str) -> Callable[["Session", Line], None]:
    def run_command(session: "Session", line: Line) -> None:
        command: click.Command = getattr(import_module(f"rx.cli.{module}"), name)
        with arguments.plain_faults():
            words = arguments.split_words(line.text)
            context = command.make_context(name, words, help_option_names=[])
        given = context.params
        if given.get("following") or given.get("html") or given["workspace"]:
            raise UsageError("-f, -C and --html are for the shell. Here, /wait follows a goal.")
        named = [*given.get("goals", ()), *filter(None, [given.get("goal")])]
        found = [arguments.require_goal(session.goals, prefix) for prefix in named]
        found = found or [_usual(session, with_files=name not in ("show", "log"))]
        given |= {"last": False} | ({"goals": found} if "goals" in given else {"goal": found[0]})
        on_gone = out.on_gone
        try:
            with session.acting(), context:
                session.note_exit_code(command.invoke(context) or 0)
        finally:
            out.on_gone = on_gone

    return run_command


def _usual(session: "Session", *, with_files: bool) -> str:
    """A question about the latest goal's work does not hide that goal."""
    goals = session.goals.listed()
    if with_files:
        with Home() as home:
            goals = [g for g in goals if home.first_options(g.id).get("kind", "goal") == "goal"]
    return arguments.usual_goal(goals, "No goal has worked here yet.")


def _help(session: "Session", line: Line) -> None:
    forms = {f"/{name} {command.usage}": command.help for name, command in COMMANDS.items()}
    width = max(map(len, forms)) + 2
    with session.acting():
        for form, meaning in forms.items():
            out.line(out.paint(form.ljust(width), "bold") + meaning)
        for text in _KEYS:
            out.line(out.paint(text, "dim"))


def _quit(session: "Session", line: Line) -> None:
    session.is_over = True


COMMANDS = {
    "goal": Command(_start, "[OPTIONS] TEXT", "Start a goal with exactly this text.", ""),
    "ask": Command(_ask, "QUESTION", "Have a goal read the files to answer.", ""),
    "say": Command(_say, "[ID] TEXT", "Steer a goal, follow it up, or answer it."),
    "goals": Command(_list, "", "List this workspace's goals.", ""),
    "show": Command(_as_in_the_shell("show", "show"), "[ID]", "Show a goal's state and result."),
    "log": Command(_as_in_the_shell("look", "log"), "[ID] [--full]", "Print its steps."),
    "wait": Command(_wait, "[ID]", "Wait until the goals stop or ask."),
    "approve": Command(_approve, "[ID [CALL]]", "Let a waiting call run. Also --always."),
    "deny": Command(_deny, "[ID] [REASON]", "Refuse a waiting call."),
    "stop": Command(_stop, "[ID]", "Stop a goal and its command."),
    "resume": Command(_resume, "[ID] [OPTIONS] [TEXT]", "Go on with a goal."),
    "diff": Command(_as_in_the_shell("diff", "diff"), "[ID] [--stat]", "Print what it changed."),
    "undo": Command(_as_in_the_shell("undo", "undo"), "[ID] [--to STEP]", "Put its files back."),
    "redo": Command(_as_in_the_shell("undo", "redo"), "[ID]", "Take an undo back."),
    "apply": Command(_as_in_the_shell("undo", "apply"), "[ID]", "Bring an isolated goal's over."),
    "model": Command(_model, "[NAME]", "Show or switch the model.", "model"),
    "help": Command(_help, "", "Print this.", ""),
    "quit": Command(_quit, "", "Leave. Goals go on.", ""),
}
