"""The shapes of Web Push. Keys are in base64url, as browsers give them."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from pilothouse.protocol.shape import Shape

LONGEST_ENDPOINT = 2048

Endpoint: TypeAlias = Annotated[str, Meta(max_length=LONGEST_ENDPOINT)]
_Key: TypeAlias = Annotated[str, Meta(max_length=128)]


class PushKeys(Shape):
    """What a browser's `PushSubscription` has as `keys`."""

    p256dh: _Key
    auth: _Key


class PushStatus(Shape):
    """`publicKey` is what a browser subscribes with. `problem` is why the last push failed."""

    public_key: str
    subscribed: bool
    problem: str | None = None
