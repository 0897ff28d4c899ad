"""The methods about being told: Web Push, and what nobody has heard yet."""

from pilothouse.protocol.chat import Notification
from pilothouse.protocol.methods.base import Request, method
from pilothouse.protocol.push import Endpoint, PushKeys, PushStatus
from pilothouse.protocol.scopes import Scope


@method("push.status", None)
class GetPushStatus(Request[PushStatus]):
    """Give the key to subscribe with, and say whether the caller gets push at `endpoint`."""

    endpoint: Endpoint = ""


@method("push.subscribe", None)
class SubscribeToPush(Request[None]):
    """Have notifications pushed to an `https` endpoint, in place of the device's former one.

    It needs `operator.write`, or `operator.approvals` for requests alone.
    """

    endpoint: Endpoint
    keys: PushKeys


@method("push.unsubscribe", None)
class UnsubscribeFromPush(Request[None]):
    """End push to an endpoint of the caller's."""

    endpoint: Endpoint


@method("push.test", None)
class SendTestPush(Request[None]):
    """Push a test to an endpoint of the caller's now. `PUSH_FAILED` says why it was not taken."""

    endpoint: Endpoint


@method("notifications.unheard", Scope.WRITE, under="notifications")
class ListUnheard(Request[list[Notification]]):
    """Give the ends of watched sessions that have reached nobody yet, oldest first."""


@method("notifications.heard", Scope.WRITE)
class MarkHeard(Request[None]):
    """Say that the operator has seen a notification."""

    tag: str
