"""Which goal each turn of a conversation went to. It holds digests, and no text."""

from typing import NamedTuple

from rx.app.conversing.talk import Talk, digest_of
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

    def begin(self, talk: Talk, goal: str, after: int, key: str | None = None) -> Turn:
        sql = "INSERT INTO turns (thread, system, key, goal, after) VALUES (?, ?, ?, ?, ?)"
        ((number,),) = self._run(f"{sql} RETURNING id", talk.thread, talk.system, key, goal, after)
        self._run("DELETE FROM turns WHERE id <= ?", number - _KEPT)
        return Turn(number, goal, after)

    def end(self, turn: Turn, reply: str, call: str | None) -> None:
        sql = "UPDATE turns SET reply = ?, call = ? WHERE id = ?"
        self._run(sql, digest_of(reply), call, turn.id)

    def repeated(self, talk: Talk, key: str | None) -> Turn | None:
        """The latest that had the same request; with a key, that key too."""
        where = "thread = ?1 AND system = ?2 AND (?3 IS NULL OR key = ?3) ORDER BY id DESC"
        return self._first(where, talk.thread, talk.system, key)

    def before(self, talk: Talk) -> Turn | None:
        """Conversations may begin alike. A reply that was cut off or reshaped counts too."""
        return self._first(
            "thread = ?1 AND (reply = ?2 OR reply IS NULL OR instr(?3, goal)) ORDER BY "
            "instr(?3, goal) > 0 DESC, system = ?4 DESC, ifnull(reply = ?2, 0) DESC, id DESC",
            *(talk.last_thread, digest_of(talk.last_reply), talk.last_reply, talk.system),
        )

    def _first(self, where: str, *values: object) -> Turn | None:
        sql = f"SELECT id, goal, after, reply, call FROM turns WHERE {where} LIMIT 1"
        return next((Turn(*row) for row in self._run(sql, *values)), None)
