"""The goals that servers have taken on, and what is still to be launched for each."""

from collections.abc import Collection
from typing import NamedTuple

import orjson

from rx.app.serving.database import ServeDb
from rx.app.tally import now

_COLUMNS = "goal, folder, pending, held, notice, at, digest"
_NEXT_TURN = "(SELECT ifnull(max(turn), 0) + 1 FROM tickets WHERE pending IS NOT NULL)"


class Order(NamedTuple):
    """What a client may choose for a goal. With no text, the goal exists and is to go on."""

    text: str = ""
    workspace: str | None = None
    check: str | None = None
    max_steps: int | None = None
    read_only: bool = False
    isolate: bool = False
    flow: str | None = None
    profile: str | None = None
    model: str | None = None
    stage_model: tuple[str, ...] = ()  # the server's own choice, never a client's


class Ticket(NamedTuple):
    goal: str
    folder: str  # the served one, whose server owns the goal
    pending: Order | None
    held: str | None  # the state of a pending order that has left the queue without a launch
    notice: str | None
    at: str
    digest: str | None  # of the order that came with the idempotency key

    @property
    def is_queued(self) -> bool:
        return self.pending is not None and self.held is None


class Tickets:
    def __init__(self, db: ServeDb, folders: Collection[str] | None = None) -> None:
        """With no folders, those of every server."""
        self._run, self._folders = db.run, folders

    def _is_ours(self, folder: str) -> bool:
        return self._folders is None or folder in self._folders

    def get(self, goal: str) -> Ticket | None:
        return next(iter(self._select("goal = ?", goal)), None)

    def with_key(self, key: str) -> Ticket | None:
        return next(iter(self._select("key = ?", key)), None)

    def all(self) -> list[Ticket]:
        return self._select("1")

    def pending(self) -> list[Ticket]:
        """In the order of their arrival."""
        return self._select("pending IS NOT NULL ORDER BY turn")

    def queued(self) -> list[str]:
        return self.unlaunched("AND held IS NULL")

    def unlaunched(self, condition: str = "") -> list[str]:
        """As `pending`, without reading any order's text."""
        sql = f"SELECT goal, folder FROM tickets WHERE pending IS NOT NULL {condition}"
        return [goal for goal, of in self._run(f"{sql} ORDER BY turn") if self._is_ours(of)]

    def queue(
        self,
        goal: str,
        folder: str,
        order: Order,
        key: str | None = None,
        digest: str | None = None,
    ) -> None:
        self._run(
            "INSERT OR REPLACE INTO tickets VALUES (?1, ?2, "
            "ifnull(?3, (SELECT key FROM tickets WHERE goal = ?1)), "
            "ifnull(?4, (SELECT digest FROM tickets WHERE goal = ?1)), "
            f"?5, NULL, NULL, ?6, {_NEXT_TURN})",
            *(goal, folder, key, digest, _encoded(order), now()),
        )

    def amend(self, goal: str, order: Order) -> None:
        self._run("UPDATE tickets SET pending = ? WHERE goal = ?", _encoded(order), goal)

    def hold(self, goal: str, state: str, notice: str) -> None:
        sql = "UPDATE tickets SET held = ?, notice = ?, at = ? WHERE goal = ?"
        self._run(sql, state, notice, now(), goal)

    def clear(self, goal: str, notice: str | None = None) -> None:
        sql = "UPDATE tickets SET pending = NULL, held = NULL, notice = ?, at = ? WHERE goal = ?"
        self._run(sql, notice, now(), goal)

    def withdraw(self, goal: str) -> None:
        """For a goal that is in no log. It keeps its order, for a resume."""
        self.hold(goal, "interrupted", "Stopped before it had started.")

    def remove(self, goal: str) -> None:
        self._run("DELETE FROM tickets WHERE goal = ?", goal)

    def _select(self, where: str, *values: object) -> list[Ticket]:
        rows = self._run(f"SELECT {_COLUMNS} FROM tickets WHERE {where}", *values)
        return [
            Ticket(goal, folder, pending and _decoded(pending), *rest)
            for goal, folder, pending, *rest in rows
            if self._is_ours(folder)
        ]


def _encoded(order: Order) -> str:
    return orjson.dumps(order._asdict()).decode()


def _decoded(text: str) -> Order:
    order = Order(**orjson.loads(text))
    return order._replace(stage_model=tuple(order.stage_model))
