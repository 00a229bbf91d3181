"""A pool's names on the broker."""

from typing import NamedTuple

CONSUMER = "workers"


class Subjects(NamedTuple):
    pool: str

    @property
    def stream(self) -> str:
        return f"rx-{self.pool}"

    @property
    def queue(self) -> str:
        return f"rx.{self.pool}.queue"

    @property
    def anyone(self) -> str:
        return f"rx.{self.pool}.anyone"

    def node(self, name: str) -> str:
        return f"rx.{self.pool}.node.{name}"

    def offers(self, end: str) -> str:
        return f"rx.{self.pool}.offer.{end}"

    def frames(self, end: str) -> str:
        return f"rx.{self.pool}.link.{end}"
