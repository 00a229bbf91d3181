"""What a stage's resident process does. It holds one session, and never repeats a request."""

import atexit
import logging
import os
import shutil
import signal
import warnings
from functools import cache
from importlib import import_module
from typing import NamedTuple, NoReturn

import orjson

from rx.core.events import Json
from rx.tools.agents.reports import ASKS, FAILED, LOST, AgentFailed, masked, report
from rx.tools.agents.session import Session
from rx.tools.result import Result, clipped, size_text

_MOST_KEPT = 1_000_000  # of a result or a request, which the log keeps several times over
_FAULT_CHARACTERS = 2000


class _Held(NamedTuple):
    session: Session
    run: str
    is_asking: bool = False


_held: _Held | None = None


def go_on(payload: Json) -> Result:
    global _held
    _settle_in()
    run, setup, request = payload["run"], payload["setup"], payload["request"]
    name, is_answer = setup["row"]["name"], "prompt" not in request
    if not (is_answer or request.get("continues")):
        _close()
        dialect = import_module(f"rx.tools.agents.{setup['row']['dialect']}")
        _held = _Held(dialect.Agent(setup), run)
    elif not _held or (_held.run, _held.is_asking) != (run, is_answer) or _has_died(_held):
        text = f"Not passed on: the process of the agent {name} is gone. It will start afresh."
        return Result(text, "error", blocks=[report(LOST)])
    session = _held.session
    try:
        news = _carry_out(session, request)
    except AgentFailed as error:
        fault = clipped(str(error), _FAULT_CHARACTERS, session.mask).removesuffix(".")
        text = f"The agent {name} {fault}.{session.last_words()}"
        _close()
        return Result(text, "error", blocks=[report(FAILED, said=text, usage=session.usage)])
    _held = _held._replace(is_asking=news["state"] == ASKS)
    usage, session.usage = session.usage, type(session.usage)()
    return Result("", blocks=[masked(news, session.mask) | {"usage": usage}])


def _has_died(held: _Held) -> bool:
    return not (held.session.process and held.session.process.is_running)


def _carry_out(session: Session, request: Json) -> Json:
    if session.process:
        session.process.noise = 0
    try:
        if "prompt" in request:
            news = session.prompt(request["prompt"])
        else:
            news = session.answer(request.get("refusal"))
        size = len(orjson.dumps(news))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise AgentFailed(f"sent what rx can't read ({error!r:.300}). Check its version") from error
    if size > _MOST_KEPT:
        what = "request" if news["state"] == ASKS else "result"
        raise AgentFailed(f"made a {what} of over {size_text(_MOST_KEPT)}, and was stopped")
    return news


def _close() -> None:
    global _held
    if _held:
        _held.session.close()
    _held = None


@cache
def _settle_in() -> None:
    # Whatever this process prints becomes part of a result.
    logging.disable()
    warnings.simplefilter("ignore")
    atexit.register(_close)
    signal.signal(signal.SIGTERM, _leave)


def _leave(number: int, frame: object) -> NoReturn:
    """A time-out, a cancellation or the goal's end. The agent gets the same signal."""
    if _held:
        shutil.rmtree(_held.session.home, ignore_errors=True)
    os._exit(128 + number)
