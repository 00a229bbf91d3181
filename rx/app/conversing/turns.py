"""Which goal each turn of a conversation went to. It holds digests, and no text."""

from typing import NamedTuple

from rx.app.conversing.talk import digest_of
from rx.app.serving.database import ServeDb

_KEPT = 100_000


class Turn(NamedTuple):
    id: int
    goal: str
    after: int  # the goal's last `seq` before the turn
    reply: str | None = None  # None until the client has been given one
    call: str | None = None  # the one that the reply asked about


class Turns:
    def __init__(self, db: ServeDb) -> None:
        self._run = db.run

    def begin(self, thread: str, goal: str, after: int) -> Turn:
        sql = "INSERT INTO turns (thread, goal, after) VALUES (?, ?, ?) RETURNING id"
        ((number,),) = self._run(sql, thread, goal, after)
        self._run("DELETE FROM turns WHERE id <= ?", number - _KEPT)
        return Turn(number, goal, after)

    def end(self, turn: Turn, reply: str, call: str | None) -> None:
        sql = "UPDATE turns SET reply = ?, call = ? WHERE id = ?"
        self._run(sql, digest_of(reply), call, turn.id)

    def latest(self, thread: str, reply: str | None = None) -> Turn | None:
        """Two conversations may begin alike, so one with that reply comes first."""
        rows = self._run(
            "SELECT id, goal, after, reply, call FROM turns WHERE thread = ? "
            "ORDER BY ifnull(reply = ?, 0) DESC, id DESC LIMIT 1",
            *(thread, reply and digest_of(reply)),
        )
        return Turn(*rows[0]) if rows else None
