"""Numbers, times and outcomes, in words."""

import os
import shlex
import sys
from datetime import UTC, datetime

import orjson

from rx.app.attendant import Question
from rx.app.record import CLOSED_OUTPUT
from rx.app.tally import Tally
from rx.cli.output.screen import masker
from rx.core.events import Json, RunStopped

_EXIT_CODES = {"done": 0, "failed": 1, "limit": 3, "model_error": 4, "waiting": 5}
_SIGNAL_CODES = {"SIGHUP": 129, CLOSED_OUTPUT: 129, "SIGTERM": 143}


def exit_code(stop: RunStopped) -> int:
    if stop.reason == "interrupted":
        return _SIGNAL_CODES.get(stop.source, 130)
    return _EXIT_CODES.get(stop.reason, 1)


def json_line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def age(at: str) -> str:
    seconds = max((datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds(), 0)
    unit, size = next(u for u in _UNITS if seconds >= u[1] or u[1] == 1)
    return f"{seconds // size:.0f}{unit} ago"


_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def tokens(tally: Tally) -> str:
    if tally.replies and tally.replies_without_usage == tally.replies:
        return "tokens not reported"
    least = "at least " if tally.replies_without_usage else ""
    return f"{least}{tally.input_tokens:,} tokens in, {tally.output_tokens:,} out"


def verdict_in_words(verdict: Json) -> str:
    """Of a `goal.judged`."""
    score, note = verdict.get("score"), verdict.get("note")
    if verdict["by"] == "test":
        return f"The hidden test {'passed' if score else 'failed'}."
    if verdict["by"] == "user":
        said = f"You rated it {'good' if score else 'bad'}"
    else:
        gave = "no score" if score is None else f"it {score:.2f} (model-labelled)"
        said = f"The judge {verdict.get('model')} gave {gave}"
    return f"{said}: {note}" if note else f"{said}."


def one_line(text: str, width: int) -> str:
    flat = " ".join(masker().mask(text[:20_000])[: width * 4].split())
    return flat if len(flat) <= width else flat[: max(width - 3, 1)] + "..."


def short_path(path: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + path[len(home) :] if home and f"{path}/".startswith(home + "/") else path


def ways_to_answer(goal: str, question: Question) -> str:
    rx, call = rx_name(), question.call.id
    if question.wants_words:
        return f'Answer with: {rx} resume {goal} "ANSWER", or {rx} say {goal} "ANSWER"'
    return f'Answer with: {rx} approve {goal} --call {call}, or {rx} deny {goal} "REASON"'


def rx_name() -> str:
    """What to type to start this rx again."""
    folders = os.environ.get("PATH", "").split(os.pathsep)
    if any(os.access(os.path.join(folder, "rx"), os.X_OK) for folder in folders if folder):
        return "rx"
    # Started by scripts/run, or by its path. The executable's own copy lies in a cache.
    installed = os.path.join(os.path.dirname(sys.executable), "rx")
    is_usable = os.access(installed, os.X_OK) and not getattr(sys, "frozen", False)
    return shlex.quote(installed) if is_usable else "rx"
