"""The public client."""

from pilothouse.client.changes import ChangeCalls
from pilothouse.client.chats import ChatCalls, Update
from pilothouse.client.members import MemberCalls
from pilothouse.client.notifications import NotificationCalls
from pilothouse.client.overview import OverviewCalls
from pilothouse.client.phone import PhoneCalls
from pilothouse.client.publishing import PublishingCalls
from pilothouse.client.tidy import TidyCalls
from pilothouse.client.tries import TryCalls
from pilothouse.client.worktrees import WorktreeCalls

__all__ = ["Client", "Update"]


class Client(
    TryCalls,
    ChangeCalls,
    PublishingCalls,
    OverviewCalls,
    ChatCalls,
    MemberCalls,
    PhoneCalls,
    NotificationCalls,
    TidyCalls,
    WorktreeCalls,
):
    """A connection to a gateway, to use with `async with`.

    With no `url` or `token` it uses `PILOTHOUSE_URL` and `PILOTHOUSE_TOKEN`, or else the gateway
    that runs on this machine. Wherever a `thread` is taken, a unique prefix or suffix of its id
    will do, and `home_id` is needed only if two of a host's homes have it. A refusal raises
    `RefusedError`, and a lost connection `ConnectionFailedError`.
    """
