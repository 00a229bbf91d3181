"""`rx serve` in a scratch, for the sections that measure it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from benchmarks.bench.figures import require
from benchmarks.bench.trial import wait_until
from benchmarks.scratch import Scratch

_STARTS_WITHIN_S = 60


class Server(NamedTuple):
    url: str
    token: str
    http: httpx.Client
    pid: int


@contextmanager
def serving(rx: str, scratch: Scratch, *options: str) -> Iterator[Server]:
    with scratch.start([rx, "serve", "--port", "0", *options]) as process:

        def links() -> list[tuple[str, str]]:
            require(process.poll() is None, f"The server did not start: {scratch.last_words()}")
            return re.findall(r"(http\S+)/\?token=(\S+)\n", scratch.output.read_text())

        try:
            url, token = wait_until(links, "The server did not start", scratch, _STARTS_WITHIN_S)[0]
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as http:
                yield Server(url, token, http, process.pid)
        finally:
            process.terminate()
