"""The end of a move that the work leaves. Nothing of the source is changed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

from msgspec.structs import replace

from pilothouse import disk
from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes
from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository, transfer
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.methods.moves import DescribeMove, DropParcel, PackMove, Start
from pilothouse.protocol.methods.operations import ForkChat, Refresh
from pilothouse.protocol.moves import Code, Departure, Parcel
from pilothouse.runner.branches import Branches
from pilothouse.runner.chat_branches import ChatBranches
from pilothouse.runner.jobs import Jobs
from pilothouse.runner.moves.parcels import Parcels, failing_clearly, part_of, require_size
from pilothouse.runner.moves.receiving import ARRIVED
from pilothouse.runner.policy import Rules
from pilothouse.store.host.binding import Source
from pilothouse.store.host.bindings import Bindings

_STAY = "Continue it on its own machine."
_LATER_CHANGES = "A later or running turn is left out, but its changes to files so far come along."


@dataclass(frozen=True)
class Sender:
    homes: Homes
    bindings: Bindings
    branches: Branches
    chat_branches: ChatBranches
    parcels: Parcels
    jobs: Jobs
    rules: Callable[[], Rules]

    @handler
    async def describe(self, asked: DescribeMove) -> Departure:
        return (await self._departure(asked.start))[1]

    @handler
    async def pack(self, asked: PackMove) -> Parcel:
        return await self.jobs.run(asked.id, asked, partial(self._pack, asked))

    async def _pack(self, asked: PackMove) -> Parcel:
        with failing_clearly():
            folder = self.parcels.open(asked.id)
            try:
                parcel = await self._fill(folder, asked)
                self.parcels.require_open(asked.id)  # It may have been dropped as it was filled.
            except Exception:
                await self.parcels.drop(DropParcel(asked.id))
                raise
        return parcel

    async def _fill(self, folder: Path, asked: PackMove) -> Parcel:
        home, departure = await self._departure(asked.start)
        disk.require_room((folder, departure.history.bytes))
        packing = home.driver.histories.pack(departure.thread_id, folder / "history")
        departure.history.bytes = await packing
        parcel = Parcel(departure, {"history": await part_of(folder / "history")})
        if departure.code:
            here, head = await repository.require(departure.cwd), departure.code.commits[0]
            known = await transfer.known_among(here, asked.known_commits)
            parcel.tip = await transfer.pack(here, head, known, self._secrets, folder / "code")
            part = parcel.parts["code"] = await part_of(folder / "code")
            require_size("commits", part.bytes, "Push them, and fetch them at the other end.")
        return parcel

    async def _departure(self, start: Start) -> tuple[Home, Departure]:
        home, departure = await (self._of_chat if start.chat_key else self._of_thread)(start)
        require_size("history", departure.history.bytes, _STAY)
        departure.code, departure.staying = await self._code_in(departure.cwd)
        if departure.code and (start.at_turn or start.before_message_id):
            departure.staying.append(_LATER_CHANGES)
        return home, departure

    async def _of_thread(self, start: Start) -> tuple[Home, Departure]:
        home = await self.homes.holding(ThreadRef(start.thread_id or "", start.home_id))
        thread = await self.branches.source_in(home, start.thread_id or "")
        # To find its turns, Codex may parse all of it.
        history = await home.driver.histories.describe(thread.summary.id, thread.summary.cwd or "")
        require_size("history", history.bytes, _STAY)
        base, _ = await self.branches.base_of(home, thread, start.at_turn, start.history)
        departure = await _leaving(home, base, thread.summary.cwd or "")
        departure.title = thread.summary.shown_title(prompt_titles=False) or departure.title
        prompt_titles = self.rules().config.codex.session_catalog.prompt_titles
        departure.prompt_title = thread.summary.shown_title(prompt_titles)
        return home, departure

    async def _of_chat(self, start: Start) -> tuple[Home, Departure]:
        key = start.chat_key or ""
        await self.chat_branches.refresh(Refresh(key))
        home = await self.homes.connect(chat := self.bindings.get(key))
        fork = ForkChat(start.before_turn_id, start.before_message_id, start.history, chat_key=key)
        base, _ = await self.chat_branches.base_of(home, chat, fork)
        if base.home_id:
            words = "This chat has no session in Codex yet. Send it a message, and then move it."
            raise RefusedError(Reason.SESSION_READ_ONLY, words)
        departure = await _leaving(home, base, chat.cwd)
        departure.lacks_tools, departure.effort = chat.lacks_tools, chat.choices.effort
        if chat.model:
            provider = chat.model_provider or base.provider or departure.history.provider
            departure.history = replace(departure.history, provider=provider, model=chat.model)
            departure.keeps_model = True
        return home, departure

    async def _code_in(self, cwd: str) -> tuple[Code | None, list[str]]:
        if not cwd or not await asyncio.to_thread(Path(cwd).is_dir):
            cause = "The session's folder is gone"
        elif not (here := await repository.find(cwd)) or await here.ignores_its_folder():
            cause = f"{cwd} is in no Git repository"
        elif not await here.commit_of("HEAD"):
            cause = f"The repository of {cwd} has no commit yet"
        else:
            return await transfer.describe(here, self._secrets)
        return None, [f"{cause}, so only the history goes, and no files."]

    @property
    def _secrets(self) -> list[Path]:
        return self.rules().secrets()


async def _leaving(home: Home, base: Source, cwd: str) -> Departure:
    return Departure(
        thread_id=base.id,
        home_id=home.id,
        title=PurePath(cwd).name or cwd,
        prompt_title=None,
        cwd=cwd,
        history=await home.driver.histories.describe(base.id, cwd),
        last_turn_id=base.end_turn_id,
        before_turn_id=base.before_turn_id,
        is_full=base.is_full,
        # What an earlier move says of its folder would no longer be true.
        omissions=[each for each in base.omissions if not each.startswith(ARRIVED)],
    )
