"""What rx has to reach beside its peers. A target whose peer was left out is not judged."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from benchmarks.bench.figures import Figure, compared

FLOOR = "import httpx"
_ABOVE_FLOOR_MS = 100


class Field(NamedTuple):
    """The names of those who took part."""

    ours: list[str]
    peers: list[str]
    has_every_peer: bool = True

    def launch(self, name: str, values: Mapping[str, float]) -> Iterator[Figure]:
        for rx in self.ours:
            yield from self._beside("pi", 1 / 5, name, "ms", rx, values)
            above = values[rx] - values[FLOOR]
            target = f"within {_ABOVE_FLOOR_MS} ms of {FLOOR}; is {above:+.0f} ms"
            pair = {rx: values[rx], FLOOR: values[FLOOR]}
            yield Figure(name, "ms", pair, target, above <= _ABOVE_FLOOR_MS)
            yield from self._beside("Codex", 1, name, "ms", rx, values)

    def cost(self, name: str, unit: str, values: Mapping[str, float]) -> Iterator[Figure]:
        """A step's time, or memory."""
        for rx in (rx for rx in self.ours if rx in values):
            yield from self._beside("pi", 1 / 2, name, unit, rx, values)
            if self.has_every_peer and values.keys() >= set(self.peers):
                best = min(self.peers, key=values.__getitem__)
                target = f"below every peer; is {values[rx] / values[best]:.2f}x {best}"
                pair = {rx: values[rx], best: values[best]}
                yield Figure(name, unit, pair, target, values[rx] < values[best])

    def _beside(
        self, peer: str, share: float, name: str, unit: str, rx: str, values: Mapping[str, float]
    ) -> Iterator[Figure]:
        if peer in self.peers:
            yield compared(name, unit, {rx: values[rx], peer: values[peer]}, at_most=share)
