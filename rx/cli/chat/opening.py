"""Puts a chat together, and says where things stand when it opens and when it is left."""

import os
import sys
from contextlib import ExitStack, closing

from rx.app.chatting import settings, shelf
from rx.app.chatting.exchanges import exchanges_of
from rx.app.chatting.goals import ACTIVE, Goals
from rx.app.chatting.log import ChatLog
from rx.app.home import Home
from rx.app.inputs import input_masker
from rx.app.options import Options, flag_of
from rx.cli.chat.console import Console
from rx.cli.chat.news import News
from rx.cli.chat.questions import Questions
from rx.cli.chat.session import Session
from rx.cli.output import formats
from rx.cli.output.screen import err, out, say
from rx.models.connect import keeping_engine

_REPEATED, _REPEATED_CHARACTERS = 5, 600
_NAMED_ELSEWHERE = ("model", "base_url", "workspace")


def hold_chat(chat: str | None, folder: str, flags: Options, opening: str | None) -> int:
    with ExitStack() as stack:
        home = stack.enter_context(Home())
        log = stack.enter_context(shelf.open_chat(chat, folder, say))
        left_at = log.entries[-1].at
        flags = settings.anchored(flags)._replace(workspace=flags.workspace and folder)
        flags = settings.resumed(log.entries, flags, input_masker())
        config = settings.vetted_config(flags, say)
        has_a_prompt = bool(sys.stdin) and os.isatty(0) and out.is_terminal
        if has_a_prompt and os.isatty(2) and not settings.has_a_model(flags, config):
            from rx.cli.first_run import ask_for_model

            flags = ask_for_model(flags)
        stack.enter_context(keeping_engine())
        goals, questions = Goals(log, flags, say), Questions(has_a_prompt)
        news = News(home, goals, questions, left_at)
        session = stack.enter_context(closing(Session(log, goals, questions, news)))
        _introduce(log, session.router.speaker.name, flags, has_a_prompt)
        console: Console
        if has_a_prompt:
            from rx.cli.chat.terminal import Terminal

            console = Terminal(session)
        else:
            from rx.cli.chat.piped import Piped

            console = Piped(session)
        code = session.run(console, opening)
        _take_leave(log, goals)
    return code


def _introduce(log: ChatLog, model: str, flags: Options, has_a_prompt: bool) -> None:
    screen, place = out if has_a_prompt else err, formats.short_path(str(flags.workspace))
    screen.line(screen.paint(f"chat {log.id}", "bold") + screen.paint(f": {model}, in {place}"))
    chosen = [
        flag_of(name) + ("" if one is True else " off" if one is False else f" {one}")
        for name, value in settings.as_recorded(flags, input_masker()).items()
        for one in (value if isinstance(value, list) else [value])
        if name not in _NAMED_ELSEWHERE
    ]
    if chosen:
        screen.line(screen.paint(f"Its goals get {' '.join(chosen)}", "dim"))
    if not has_a_prompt:
        return
    out.line(out.paint("/help lists the commands. Ctrl-D leaves, and goals go on.", "dim"))
    exchanges = exchanges_of(log.entries)
    if older := len(exchanges[:-_REPEATED]):
        out.line(out.paint(f"({formats.count(older, 'earlier message')})", "dim"))
    for said, reply, deed in exchanges[-_REPEATED:]:
        out.line(out.paint(f"> {_start_of(said)}", "bold"))
        out.line(out.paint(_start_of(reply or f"({deed or 'no reply'})"), None if reply else "dim"))


def _start_of(text: str) -> str:
    return text[:_REPEATED_CHARACTERS] + "..." * (len(text) > _REPEATED_CHARACTERS)


def _take_leave(log: ChatLog, goals: Goals) -> None:
    rx = formats.rx_name()
    for goal in goals.listed():
        if goal.state in ACTIVE and goal.order is not None:
            how = (
                f"goes on: {rx} log -f" if goal.state == "running" else f"waits for you: {rx} show"
            )
            err.line(err.paint(f"Goal {goal.id} {how} {goal.id}", "dim"))
    if log.is_stored:
        err.line(err.paint(f"Continue with: {rx} chat --resume {log.id}", "dim"))
