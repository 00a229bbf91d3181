"""rx with write and act swapped: a tool runs before its request and its claim are durable."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from rx.__main__ import main
from rx.core.kernel import Need, RunTool, decide
from rx.core.runner import Runner
from rx.workers import local, spool

_commit, _write, _store = Runner._commit, spool._write, spool.Spool._store
_late_claims: list[Callable[[], None]] = []


def commit_unless_a_tool_is_next(runner: Runner, unless_only: tuple[type, ...] = ()) -> None:
    decision = decide(runner.state)
    if not (isinstance(decision, Need) and isinstance(decision.effect, RunTool)):
        _commit(runner, unless_only)


def write_claims_late(path: Path, data: bytes, flags: int, sync: bool) -> None:
    if flags & os.O_APPEND:
        _late_claims.append(partial(_write, path, data, flags, sync))
    else:
        _write(path, data, flags, sync)


def store_claim_with_result(*args: Any) -> None:
    while _late_claims:
        _late_claims.pop()()
    _store(*args)


if __name__ == "__main__":
    with (
        patch.object(Runner, "_commit", commit_unless_a_tool_is_next),
        patch.object(spool, "_write", write_claims_late),
        patch.object(spool.Spool, "_store", store_claim_with_result),
        patch.object(local, "rx_command", lambda *args: [sys.executable, "-P", __file__, *args]),
    ):
        main()
