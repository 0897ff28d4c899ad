"""Queries on nodes and their invitations."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.nodes import is_control
from pilothouse.store.gateway import host_labels


class NodeRecord(msgspec.Struct, kw_only=True):
    """The id is the digest of the node's key, so a signature is all that it needs to come back."""

    id: str
    label: str = ""
    platform: str = ""
    version: str = ""
    codex_version: str | None = None
    caps: list[str] = []
    offered: list[str] = []
    approved: list[str] = []
    paired: bool = False
    revoked: bool = False
    last_seen_at: int = 0
    control_declined: bool = False

    def end_control(self) -> None:
        self.approved = [command for command in self.approved if not is_control(command)]


def every(sql: Connection) -> list[NodeRecord]:
    rows = sql.execute("SELECT body FROM nodes ORDER BY rowid")
    return [msgspec.json.decode(body, type=NodeRecord) for (body,) in rows]


def save(sql: Connection, record: NodeRecord) -> None:
    sql.execute(
        """INSERT INTO nodes (id, body) VALUES (?, ?)
        ON CONFLICT (id) DO UPDATE SET body = excluded.body""",
        (record.id, msgspec.json.encode(record)),
    )
    host_labels.put(sql, f"node:{record.id}", record.label)


def revoke(sql: Connection, node_id: str) -> None:
    save(sql, NodeRecord(id=node_id, revoked=True))


def end_control(sql: Connection, node_id: str) -> None:
    for record in every(sql):
        if record.id == node_id:
            record.end_control()
            save(sql, record)


def invite(sql: Connection, digest: bytes, by_device: str | None, expires_at: int) -> None:
    sql.execute(
        "INSERT INTO node_invitations (digest, by_device, expires_at) VALUES (?, ?, ?)",
        (digest, by_device, expires_at),
    )


def take_invitation(sql: Connection, digest: bytes, now: int) -> bool:
    sql.execute("DELETE FROM node_invitations WHERE expires_at < ?", (now,))
    return sql.execute("DELETE FROM node_invitations WHERE digest = ?", (digest,)).rowcount > 0
