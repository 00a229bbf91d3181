"""Keeps a run's requests within its model's window."""

from collections.abc import Sequence

from rx.app.wiring import Wiring
from rx.core.ports import Adviser, Model


def context_advisers(model: Model, wiring: Wiring) -> Sequence[Adviser]:
    return ()
