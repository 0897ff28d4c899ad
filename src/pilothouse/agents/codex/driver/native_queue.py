"""Codex's own queue of messages, which whichever process holds a thread runs. Nothing is loaded."""

from pilothouse.agents.codex.appserver.api import CLIENT_NAME, Codex
from pilothouse.agents.codex.appserver.errors import CodexError

_TURNS_PER_PAGE = 3


def _client_id(key: str) -> str:
    """It differs from a chat's, so that a later branch does not take the turn for its own."""
    return f"{CLIENT_NAME}-reply:{key}"


async def add(codex: Codex, thread_id: str, key: str, text: str) -> None:
    await codex.enqueue(thread_id, text, _client_id(key))


async def ids_by_key(codex: Codex, thread_id: str) -> dict[str, str]:
    try:
        queued = await codex.list_queued(thread_id)
    except CodexError as error:
        if error.thread_is_gone:
            return {}
        raise
    prefix = _client_id("")
    ours = (each for each in queued if each.client_user_message_id.startswith(prefix))
    return {each.client_user_message_id.removeprefix(prefix): each.id for each in ours}


async def remove(codex: Codex, thread_id: str, key: str) -> bool:
    queued_id = (await ids_by_key(codex, thread_id)).get(key)
    return queued_id is not None and await codex.dequeue(thread_id, queued_id)


async def turn_that_took(codex: Codex, thread_id: str, key: str, since: float) -> str | None:
    cursor = None
    while True:
        try:
            page = await codex.list_turns(thread_id, limit=_TURNS_PER_PAGE, cursor=cursor)
        except CodexError as error:
            if error.thread_is_gone:
                return None
            raise
        for turn in page.data:
            if any(item.get("clientId") == _client_id(key) for item in turn.items):
                return turn.id
            if (turn.started_at or since) < since - 1:
                return None
        if page.next_cursor in (None, cursor):
            return None
        cursor = page.next_cursor
