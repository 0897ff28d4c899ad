"""The sessions that were archived or restored together, and how far each has got."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any

from msgspec.json import decode, encode

from pilothouse.protocol.tidy import Amounts, Batch, BatchAction, Place, Step

MOST_KEPT = 500

_SELECT = "SELECT id, action, at_ms, actor, name, undoes FROM batches"


def blank(
    batch_id: str,
    action: BatchAction,
    at_ms: int,
    by: str,
    name: str | None = None,
    undoes: str | None = None,
) -> Batch:
    return Batch(
        id=batch_id,
        action=action,
        state="preview",
        at_ms=at_ms,
        by=by,
        name=name,
        undoes=undoes,
        waiting=Amounts(0, 0),
        unsure=Amounts(0, 0),
        done=Amounts(0, 0),
        skipped=Amounts(0, 0),
        undone=Amounts(0, 0),
    )


def add(sql: Connection, batch: Batch) -> None:
    (position,) = sql.execute(
        """INSERT INTO batches (id, action, at_ms, actor, name, undoes)
        VALUES (?, ?, ?, ?, ?, ?) RETURNING position""",
        (batch.id, batch.action, batch.at_ms, batch.by, batch.name, batch.undoes),
    ).fetchone()
    sql.execute("DELETE FROM batches WHERE position <= ?", (position - MOST_KEPT,))
    put_steps(sql, batch.id, batch.steps)


def put_steps(sql: Connection, batch_id: str, steps: Iterable[Step]) -> None:
    for step in steps:
        if step.state == "done":
            supersede(sql, step.session)
        sql.execute(
            """INSERT INTO batch_steps (batch_id, place, state, bytes, body) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (batch_id, place) DO UPDATE SET state = ?3, body = ?5""",
            (batch_id, step.session.identity, step.state, step.session.bytes, encode(step)),
        )


def supersede(sql: Connection, place: Place) -> list[str]:
    """Only the last thing done to a session can be undone. Give the batches that this changes."""
    query = """UPDATE batch_steps SET state = 'undone'
        WHERE place = ? AND state IN ('done', 'unsure') RETURNING batch_id"""
    return [batch_id for (batch_id,) in sql.execute(query, (place.identity,))]


def get(sql: Connection, batch_id: str) -> Batch | None:
    row = sql.execute(f"{_SELECT} WHERE id = ?", (batch_id,)).fetchone()
    return _counted(sql, row) if row else None


def steps(sql: Connection, batch_id: str) -> list[Step]:
    found = []
    query = "SELECT state, body FROM batch_steps WHERE batch_id = ? ORDER BY rowid"
    for state, body in sql.execute(query, (batch_id,)):
        found.append(step := decode(body, type=Step))
        step.state = state
    return found


def newest(sql: Connection, limit: int) -> list[Batch]:
    rows = sql.execute(f"{_SELECT} ORDER BY position DESC LIMIT ?", (limit,)).fetchall()
    return [_counted(sql, row) for row in rows]


def _counted(sql: Connection, row: tuple[Any, ...]) -> Batch:
    batch = blank(*row)
    query = "SELECT state, count(*), sum(bytes) FROM batch_steps WHERE batch_id = ? GROUP BY state"
    for state, sessions, size in sql.execute(query, (batch.id,)):
        batch.amounts(state).add(size, sessions)
    batch.state = "stopped" if batch.waiting.sessions else "ended"
    batch.can_undo = not batch.undoes and bool(batch.done.sessions or batch.unsure.sessions)
    return batch
