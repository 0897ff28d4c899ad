"""Following a reply from another Codex's queue to its answer."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

from pilothouse.cli.codex.locating import TEMPORARY, Located
from pilothouse.cli.terminal.requests import card
from pilothouse.cli.terminal.style import aside
from pilothouse.cli.waiting.sessions import Events, State, TerminalSession, ending_of, next_news
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Item, Reply, Turn
from pilothouse.text import one_line

T = TypeVar("T")


class AwaitedReply:
    """Whatever holds it up is told on standard error, once."""

    def __init__(self, client: Client, found: Located, reply_id: str) -> None:
        self._client = client
        self._found = found
        self._id = reply_id
        self._session = TerminalSession(client, found)
        self._told: set[str] = set()

    async def now(self) -> Reply:
        for reply in await self._client.list_replies(**self._found):
            if reply.id == self._id:
                return reply
        raise RefusedError(Reason.NOT_FOUND, "That reply is no longer kept. See the transcript.")

    async def until_it_leaves_the_queue(self, events: Events) -> Reply:
        async def look() -> Reply | None:
            if (reply := await self.now()).state != "waiting":
                return reply
            is_first_look = not self._told
            self._tell("Waiting for its Codex to take it. Ctrl-C withdraws it.")
            # A turn that is seen later is most likely its own, which shows before it is "taken".
            if await self._is_at_work() and is_first_look:
                self._tell("It is in the middle of a turn, and takes the message after that.")
            return None

        return await self._until(look, events)

    async def until_answered(self, events: Events, turn_id: str) -> tuple[State, str]:
        async def look() -> Turn | None:
            is_at_work = await self._is_at_work()
            page = await self._client.read_thread(**self._found, limit=1, through_turn=turn_id)
            # A turn that runs in another Codex reads as interrupted, with no time for its end.
            turn = next((each for each in page.turns if each.id == turn_id), None)
            if turn and (turn.completed_at or turn.status in ("completed", "failed")):
                return turn
            return None if is_at_work else turn

        return ending_of(await self._until(look, events)), await self._answer(turn_id)

    async def _until(self, look: Callable[[], Awaitable[T | None]], events: Events) -> T:
        while True:
            try:
                if seen := await look():
                    return seen
            except RefusedError as error:
                if error.reason not in TEMPORARY:
                    raise
                self._tell(one_line(f"{error} Still waiting."))
            await next_news(events, self._session.hear)

    async def _is_at_work(self) -> bool:
        status = await self._session.at_work()
        if status and status.state == "needsYou" and not status.requests:
            self._tell("It asks for an approval in its own terminal.")
        for request in status.requests if status else ():
            if request.id not in self._told:
                self._told.add(request.id)
                click.echo(card(request), err=True)
        return status is not None

    async def _answer(self, turn_id: str) -> str:
        """Join all that the model said in the turn."""
        items: list[Item] = []
        cursor = None
        while True:
            page = await self._client.read_thread(
                **self._found, cursor=cursor, through_turn=turn_id
            )
            items += page.items
            if not (cursor := page.next_cursor) or (items and items[-1].turn_id != turn_id):
                break
        said = [i for i in reversed(items) if i.turn_id == turn_id and i.type == "agentMessage"]
        return "\n".join([await self._whole(item) for item in said])

    async def _whole(self, item: Item) -> str:
        if item.truncated:
            item = (await self._client.read_thread(**self._found, item_id=item.id)).items[0]
        return item.text or ""

    def _tell(self, words: str) -> None:
        if words not in self._told:
            self._told.add(words)
            aside(words)
