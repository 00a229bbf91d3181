"""Which worker of a pool has a goal's workspace."""

from contextlib import suppress
from pathlib import Path

from rx.host.paths import make_private_dir
from rx.workers.nats.address import PoolAddress
from rx.workers.transport import Whereabouts


class Affinity:
    """The log says so once it can. Until then a note does, written before the worker is used."""

    def __init__(self, address: PoolAddress, whereabouts: Whereabouts, goal_folder: Path) -> None:
        self._address, self._whereabouts = address, whereabouts
        self._note = goal_folder / f"node-in-{address.pool}"
        self._chosen: str | None = None

    def node(self) -> str | None:
        place = self._whereabouts.logged
        logged = place.get("node") if place.get("pool") == self._address.pool else None
        return self._address.node or self._chosen or logged or self._noted()

    def remember(self, node: str) -> None:
        if self.node() is None:
            with suppress(OSError):  # then the log can't be written either, which is reported
                make_private_dir(self._note.parent)
                self._note.write_text(node)
        self._chosen = node

    def _noted(self) -> str | None:
        try:
            return self._note.read_text(errors="replace") or None
        except OSError:
            return None
