"""Queries on devices and invitations. Only the digest of a secret is ever stored."""

from sqlite3 import Connection
from typing import Any, NamedTuple

from pilothouse.protocol.devices import Device
from pilothouse.protocol.levels import access_of
from pilothouse.store.gateway import subscriptions

_COLUMNS = "id, name, scopes, created_at, last_seen_at"


class Invited(NamedTuple):
    name: str | None
    scopes: list[str]


def described(
    device_id: str, name: str, scopes: list[str], created_at: int, seen_at: int
) -> Device:
    return Device(device_id, name, scopes, created_at, seen_at, access=access_of(scopes))


def invite(
    sql: Connection, digest: bytes, invited: Invited, by_device: str | None, expires_at: int
) -> None:
    sql.execute(
        """INSERT INTO invitations (digest, name, scopes, by_device, expires_at)
        VALUES (?, ?, ?, ?, ?)""",
        (digest, invited.name, " ".join(invited.scopes), by_device, expires_at),
    )


def take_invitation(sql: Connection, digest: bytes, now: int) -> Invited | None:
    sql.execute("DELETE FROM invitations WHERE expires_at < ?", (now,))
    query = "DELETE FROM invitations WHERE digest = ? RETURNING name, scopes"
    row = sql.execute(query, (digest,)).fetchone()
    return Invited(row[0], row[1].split()) if row else None


def add(sql: Connection, device: Device, digest: bytes) -> None:
    sql.execute(
        f"INSERT INTO devices ({_COLUMNS}, digest) VALUES (?, ?, ?, ?, ?, ?)",
        (
            device.id,
            device.name,
            " ".join(device.scopes),
            device.created_at,
            device.last_seen_at,
            digest,
        ),
    )


def by_token(sql: Connection, digest: bytes) -> Device | None:
    row = sql.execute(f"SELECT {_COLUMNS} FROM devices WHERE digest = ?", (digest,)).fetchone()
    return _device(row) if row else None


def seen(sql: Connection, device_id: str, now: int) -> None:
    sql.execute("UPDATE devices SET last_seen_at = ? WHERE id = ?", (now, device_id))


def rename(sql: Connection, device_id: str, name: str) -> None:
    sql.execute("UPDATE devices SET name = ? WHERE id = ?", (name, device_id))


def every(sql: Connection) -> list[Device]:
    found = [_device(row) for row in sql.execute(f"SELECT {_COLUMNS} FROM devices ORDER BY rowid")]
    subscribed = subscriptions.devices(sql)
    for device in found:
        device.push = device.id in subscribed
    return found


def remove(sql: Connection, device_id: str) -> None:
    sql.execute("DELETE FROM devices WHERE id = ?", (device_id,))


def _device(row: tuple[Any, ...]) -> Device:
    device_id, name, scopes, created_at, last_seen_at = row
    return described(device_id, name, scopes.split(), created_at, last_seen_at)
