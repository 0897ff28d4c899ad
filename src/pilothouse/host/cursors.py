"""Cursors that only this host can have made, each good for one query."""

import base64
import hmac
from typing import TypeVar

import msgspec

from pilothouse.protocol.refusals import bad_cursor

T = TypeVar("T")

_SEAL_BYTES = 9


class Cursors:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def make(self, place: object, query: object) -> str:
        return self._spell(msgspec.msgpack.encode(place), query)

    def open(self, cursor: str, query: object, shape: type[T]) -> T:
        try:
            body = base64.urlsafe_b64decode(cursor + "==")[:-_SEAL_BYTES]
            if hmac.compare_digest(cursor.encode(), self._spell(body, query).encode()):
                return msgspec.msgpack.decode(body, type=shape)
        except (ValueError, msgspec.DecodeError):
            pass
        raise bad_cursor()

    def _spell(self, body: bytes, query: object) -> str:
        seal = hmac.digest(self._key, msgspec.msgpack.encode((body, query)), "sha256")
        return base64.urlsafe_b64encode(body + seal[:_SEAL_BYTES]).decode().rstrip("=")
