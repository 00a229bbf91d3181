"""What `rx serve` adds to a model's first token, against asking the model itself."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

import httpx
import orjson

from benchmarks.bench.figures import Figure, interleaved, median_ms, require
from benchmarks.bench.serving import serving
from benchmarks.bench.trial import Settings, new_scratch
from tests.support.server import MODEL, ScriptedServer
from tests.support.turns import reply, with_usage

_AT_MOST_MS = 5
_WORD = "Hello"
_PAUSE_S = 0.005  # so that the end of one request is not counted against the next


def measure(settings: Settings) -> Iterator[Figure]:
    runs = 5 if settings.quick else 300
    with (
        new_scratch() as scratch,
        ScriptedServer(keep_bodies=False) as model,
        serving(settings.rx, scratch, "--base-url", model.url) as server,
    ):
        model.respond = lambda request: with_usage(reply(_WORD), 100, 1)
        ways = {"through rx": f"{server.url}/v1", "direct": model.url}
        for turns in (0, 50):
            body = _request(turns)
            trials = {way: partial(_first_token_s, server.http, ways[way], body) for way in ways}
            interleaved(3, trials)
            times = interleaved(runs, trials)
            values = {way: median_ms(seconds) for way, seconds in times.items()}
            added = values["through rx"] - values["direct"]
            slow = [1000 * statistics.quantiles(seconds, n=20)[-1] for seconds in times.values()]
            yield Figure(
                f"first token, after {2 * turns} messages",
                "ms",
                values,
                f"at most {_AT_MOST_MS} more; is {added:.1f}",
                added <= _AT_MOST_MS,
                f"{len(body):,} bytes, {runs} runs; 95th percentiles {slow[0]:.1f}, {slow[1]:.1f}",
            )


def _request(turns: int) -> bytes:
    said = [{"role": role, "content": "Some words. " * 40} for role in ("user", "assistant")]
    messages = [*said * turns, {"role": "user", "content": "Say hello."}]
    return orjson.dumps({"model": MODEL, "stream": True, "messages": messages})


def _first_token_s(http: httpx.Client, url: str, body: bytes) -> float:
    time.sleep(_PAUSE_S)
    started, arrivals, text = time.monotonic(), [], ""
    with http.stream("POST", f"{url}/chat/completions", content=body) as response:
        for line in response.iter_lines():
            if line.startswith("data: {"):
                for choice in orjson.loads(line[6:])["choices"]:
                    if piece := choice["delta"].get("content"):
                        arrivals.append(time.monotonic())
                        text += piece
    require(text == _WORD, f"{url} answered {response.status_code} with {text!r}.")
    return arrivals[0] - started
