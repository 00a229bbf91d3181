"""Has Ollama download a model. It keeps what has arrived, so the next pull goes on from there."""

import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from rx.core.errors import ModelUnavailable
from rx.models.failures import Failure, presentable
from rx.models.inventory.listing import Source, connect_to, trouble_of
from rx.models.progress import Advance, human_size, progress
from rx.models.streams import lines
from rx.models.values import as_count, as_object, as_text, encode, parse_or_none

_SILENCE_S = 900.0  # it says nothing while it verifies a large file
_WORTH_A_LINE_BYTES = 1_000_000
_AGAIN = "Run the command again: the download resumes."


def pull_with_ollama(source: Source, name: str, insecure: bool, say: Callable[[str], None]) -> None:
    body = encode({"model": name, "stream": True, "insecure": insecure})
    with connect_to(source) as endpoint:
        try:
            with endpoint.stream(source.address.root.url("/api/pull"), body, _SILENCE_S) as stream:
                _follow(lines(stream), name, say)
        except Failure as failure:
            if failure.kind in ("pull", "bad_request", "server"):
                message = presentable(failure.message, endpoint.secrets).rstrip(".")
                raise ModelUnavailable(
                    f"Ollama could not pull {name}: {message}.\n{_next_step(message)}"
                ) from None
            trouble = trouble_of(failure, source, endpoint)
            step = _AGAIN if failure.kind in ("stream", "timeout") else trouble.step
            raise ModelUnavailable(f"{trouble.cause}\n{step}") from None


def _next_step(message: str) -> str:
    if "file does not exist" in message or "invalid model name" in message:
        return "Check the name. `rx model list --catalogue` suggests some."
    if "no space left" in message:
        return f"Make room on Ollama's disk. {_AGAIN}"
    if re.search("insecure protocol|HTTP response to HTTPS|not look like a TLS", message):
        return "If you trust that registry and the way to it, add --insecure."
    if "newer version" in message:
        return "Upgrade Ollama."
    return f"Check the network of Ollama's machine. {_AGAIN}"


def _follow(reports: Iterable[bytes], name: str, say: Callable[[str], None]) -> None:
    layer, done = "", 0
    advance: Advance | None = None
    with ExitStack() as bar:
        for line in reports:
            report = as_object(parse_or_none(line))
            if report.get("error"):
                raise Failure("pull", as_text(report["error"]) or "it gave no reason")
            if report.get("status") == "success":
                return
            digest, total = as_text(report.get("digest")), as_count(report.get("total")) or 0
            completed = as_count(report.get("completed")) or 0
            if digest != layer:
                bar.close()
                layer, advance = digest, None
                if total - completed >= _WORTH_A_LINE_BYTES:
                    say(f"Downloading {name}: {human_size(total)}.")
            if advance:
                advance(completed - done)
            elif 0 < completed < total:  # only now is it known how much an earlier pull left
                advance = bar.enter_context(progress("Downloading", total, completed))
            done = completed
    raise Failure("stream", "its answer ended before the download did")
