"""Finding the approvals and questions that wait."""

from pilothouse.client.base import matching, only
from pilothouse.client.client import Client
from pilothouse.protocol.requests import Approval, Question


async def waiting_requests(client: Client, key: str | None = None) -> list[Approval | Question]:
    """Give those of one chat, or all, oldest first."""
    found: list[Approval | Question] = [
        *await client.list_approvals(),
        *await client.list_questions(),
    ]
    found.sort(key=lambda each: each.created_at_ms)
    return [each for each in found if key in (None, each.request.session_key)]


async def request_named(client: Client, part: str) -> Approval | Question:
    by_id = {each.id: each for each in await waiting_requests(client)}
    hint = "It may have been answered. `pilothouse inbox` lists what waits."
    return by_id[only(matching({id_.lower(): id_ for id_ in by_id}, part), "request", part, hint)]
