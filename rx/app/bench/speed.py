"""Times a model's replies at several concurrencies, through the adapters that a goal uses."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from queue import SimpleQueue
from typing import NamedTuple, cast

from rx.app.insight.metering import Metered
from rx.bench.statistics import percentile
from rx.core import events as ev
from rx.core.errors import ModelUnavailable
from rx.core.history import Message
from rx.core.prompt import Request
from rx.models.choice import ModelChoice
from rx.models.connect import Connection, keeping_engine, open_model
from rx.models.providers import EMBEDDED

_WORDS = (  # one token each, in the usual vocabularies
    *("river", "stone", "light", "house", "green", "night", "water", "paper", "horse", "glass"),
    *("train", "cloud", "bread", "music", "field", "storm", "table", "winter", "garden", "letter"),
)
_CHARACTERS_A_TOKEN = 3  # as budgets reckon


class Load(NamedTuple):
    concurrencies: Sequence[int]
    requests: int  # by each client, one after another
    prompt_tokens: int
    reply_tokens: int


def measure_speed(choice: ModelChoice, load: Load, say: Callable[[str], None]) -> Iterator[ev.Json]:
    with keeping_engine(), ExitStack() as stack:
        clients = [first := stack.enter_context(open_model(choice, say=say))]
        if first.spec["provider"] == EMBEDDED and max(load.concurrencies) > 1:
            say("The embedded engine answers one request at a time, so the others wait.")
        # Not timed: a server may load the model at the first request.
        warm_up = _ask(first, load._replace(prompt_tokens=8, reply_tokens=4))
        if isinstance(warm_up, ev.ModelFailed):
            raise ModelUnavailable(warm_up.error)
        for concurrency in load.concurrencies:
            while len(clients) < concurrency:
                clients.append(stack.enter_context(open_model(choice, say=lambda text: None)))
            started = time.monotonic()
            outcomes = _in_parallel(clients[:concurrency], load)
            seconds = time.monotonic() - started
            replies = [reply for reply in outcomes if isinstance(reply, ev.ModelReplied)]
            errors = [failed.error for failed in outcomes if isinstance(failed, ev.ModelFailed)]
            if not replies:
                raise ModelUnavailable(errors[0])
            if errors:
                say(f"{len(errors)} of {len(outcomes)} requests failed. The first: {errors[0]}")
            head = {"model": choice.model or first.spec["name"], "concurrency": concurrency}
            head |= {"requests": len(outcomes), "failed": len(errors)}
            yield head | _figures(replies, seconds)


def _in_parallel(
    clients: Sequence[Connection], load: Load
) -> list[ev.ModelReplied | ev.ModelFailed]:
    outcomes: SimpleQueue[ev.ModelReplied | ev.ModelFailed | Exception] = SimpleQueue()

    def work(client: Connection) -> None:
        try:
            for _ in range(load.requests):
                outcomes.put(_ask(client, load))
        except Exception as error:
            outcomes.put(error)

    for client in clients:
        # Daemons, so that Ctrl-C need not wait for a slow reply.
        threading.Thread(target=work, args=(client,), daemon=True).start()
    gathered = []
    for _ in range(len(clients) * load.requests):
        if isinstance(outcome := outcomes.get(), Exception):
            raise outcome
        gathered.append(outcome)
    return gathered


def _ask(client: Connection, load: Load) -> ev.ModelReplied | ev.ModelFailed:
    # A cache matches from the start, so the very first tokens are new.
    words = " ".join(random.choices(_WORDS, k=load.prompt_tokens))
    task = f"Write a story of {load.reply_tokens} words that uses some of the words above."
    message = Message("user", f"{random.getrandbits(32):x} {words}\n\n{task}", "user")
    # With no tools, envelope mode only caps the reply and turns unasked thinking off.
    model = client.spec | {"tool_mode": "envelope", "max_output_tokens": load.reply_tokens}
    return Metered(client.model).reply(Request(model, "", [], (message,)), lambda kind, text: None)


def _figures(replies: Sequence[ev.ModelReplied], seconds: float) -> ev.Json:
    written = [
        reply.usage["output_tokens"] or len(reply.text + reply.reasoning) / _CHARACTERS_A_TOKEN
        for reply in replies
    ]
    rates = [
        (tokens - 1) * 1000 / (reply.duration_ms - reply.first_token_ms)
        for reply, tokens in zip(replies, written, strict=True)
        if reply.first_token_ms is not None and reply.first_token_ms < reply.duration_ms
        if tokens > 1
    ]
    read = [reply.usage["input_tokens"] for reply in replies]
    firsts = [reply.first_token_ms for reply in replies if reply.first_token_ms is not None]
    joules = [cast(ev.Json, reply.usage).get("joules") for reply in replies]
    is_metered = None not in joules and any(written)
    return {
        "first_token_ms": _spread(firsts),
        "latency_ms": _spread([reply.duration_ms for reply in replies]),
        "tokens_per_s": round(percentile(rates, 50), 2) if rates else None,
        "total_tokens_per_s": round(sum(written) / seconds, 2),
        "input_tokens": None if None in read else sum(filter(None, read)) / len(replies),
        "output_tokens": sum(written) / len(replies),
        "joules_per_token": sum(filter(None, joules)) / sum(written) if is_metered else None,
        "usage_reported": all(reply.usage["output_tokens"] for reply in replies),
    }


def _spread(values: Sequence[float]) -> ev.Json | None:
    return {f"p{rank}": percentile(values, rank) for rank in (50, 90, 99)} if values else None
