"""Work that outlives a turn: listing it, stopping it, and saying when it is lost."""

import logging
from collections import Counter
from collections.abc import Awaitable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pilothouse.agents.driver import HeldThread
from pilothouse.agents.homes import Homes
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.chat import MOST_HELD, Background, in_words
from pilothouse.protocol.journal import LONGEST_NOTICE, BackgroundChanged, HostEvent, notice
from pilothouse.protocol.methods import operations as op
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import wait_for

log = logging.getLogger(__name__)

_STOP_SECONDS = 10


@dataclass(frozen=True)
class HeldThreads:
    homes: Homes
    bindings: Bindings

    def by_chat(self) -> Mapping[str, HeldThread]:
        homes = *self.homes, self.homes.agent
        return {key: held for home in homes for key, held in home.driver.held.items()}

    def of(self, chat_key: str) -> HeldThread | None:
        return self.by_chat().get(chat_key)

    def require_room(self, chat_key: str, starting: Collection[str]) -> None:
        others = {*self.by_chat(), *starting}
        if chat_key not in others and len(others) >= MOST_HELD:
            raise RefusedError(
                Reason.TOO_MANY_LOADED,
                f"{MOST_HELD} chats on this machine have a turn or background work, which is the "
                "most. Wait for one to end, or stop its work with `/background stop all`.",
            )

    @handler
    async def listed(self, query: op.ListBackground) -> list[Background]:
        held = self.of(self.bindings.get(query.chat_key).chat_key)
        return held.background if held else []

    @handler
    async def stop(self, stop: op.StopBackground) -> list[Background]:
        query = op.ListBackground(chat_key=stop.chat_key)
        work = next((each for each in await self.listed(query) if each.id == stop.id), None)
        if not (work and (held := self.of(stop.chat_key))):
            raise RefusedError(
                Reason.NOT_FOUND, "That is not alive in this chat. It may have ended."
            )
        await in_time(held.stop_background(work))
        return await self.listed(query)

    async def tell_of_stop(self) -> None:
        """Call this as we stop, and again at the next start in case we were killed."""
        for chat in self.bindings.all():
            if chat.background:
                news = BackgroundChanged(), *lost_work("Pilothouse stopped", chat.background)
                await self.bindings.update(chat.chat_key, *news, durable=False, background=())

    def log_what_ends(self) -> None:
        """It names no command or goal, since those are transcript text."""
        for key, held in self.by_chat().items():
            if kinds := Counter(work.kind for work in held.background):
                counts = ", ".join(f"{kind}s: {count}" for kind, count in kinds.items())
                log.warning("Stopping ends the background work of the chat %s (%s).", key, counts)


async def in_time(stopping: Awaitable[None]) -> None:
    try:
        await wait_for(stopping, _STOP_SECONDS)
    except TimeoutError:
        words = "Codex has not stopped that yet. Try again."
        raise RefusedError(Reason.APP_SERVER_UNAVAILABLE, words) from None


def lost_work(cause: str, lost: Sequence[Background]) -> Iterator[HostEvent]:
    if lost:
        goes_on = " The goal goes on with your next message." * any(w.kind == "goal" for w in lost)
        yield notice(f"{cause}, which ended {in_words(lost)[:LONGEST_NOTICE]}.{goes_on}")
