"""Commands, as the policy gate reads them. None is ever run."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.fuzz.logs import stored_and_read
from tests.policy.judging import Judge, corpus


@cache
def _workspace() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="rx-fuzz-")


def seeds() -> Iterator[bytes]:
    for tier in ("everyday", "risky", "forbidden"):
        yield from (command.encode() for command in corpus(tier))


def check(data: bytes) -> None:
    command, judge = data.decode(errors="replace"), Judge(Path(_workspace().name))
    review = judge.tool("exec", command=command)
    assert not judge.warnings, judge.warnings[0][:60]
    assert stored_and_read(review) == review, "the log changes the verdict"
    after_a_push = judge.tool("exec", command=f"git push\n{command}")
    assert after_a_push.verdict != "allow", "what follows a risky command hides it"
