"""`rx serve` in a scratch, for the sections that measure it."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from benchmarks.bench.figures import require
from benchmarks.scratch import Scratch

_STARTS_WITHIN_S = 60


class Server(NamedTuple):
    url: str
    token: str
    http: httpx.Client
    pid: int


@contextmanager
def serving(rx: str, scratch: Scratch, *options: str) -> Iterator[Server]:
    deadline = time.monotonic() + _STARTS_WITHIN_S
    with scratch.start([rx, "serve", "--port", "0", *options]) as process:
        try:
            while not (link := re.search(r"(http\S+)/\?token=(\S+)\n", scratch.output.read_text())):
                is_starting = process.poll() is None and time.monotonic() < deadline
                require(is_starting, f"The server did not start: {scratch.last_words()}")
                time.sleep(0.05)
            url, token = link.groups()
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as http:
                yield Server(url, token, http, process.pid)
        finally:
            process.terminate()
