"""The end of a move at which the work arrives. It becomes a whole branch, or nothing."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import tenacity

from pilothouse import disk
from pilothouse.agents.homes import Homes
from pilothouse.backoff import keep_trying
from pilothouse.errors import RefusedError
from pilothouse.git import transfer
from pilothouse.git.worktrees import making
from pilothouse.handlers import handler
from pilothouse.protocol.chat import Branched
from pilothouse.protocol.ids import new_copy_id
from pilothouse.protocol.methods.moves import ExpectParcel, UnpackMove
from pilothouse.protocol.methods.operations import Branch
from pilothouse.runner.jobs import Jobs
from pilothouse.runner.mirror import read_mirror_up_to
from pilothouse.runner.moves import parcels
from pilothouse.runner.moves.parcels import Parcels, damaged, failing_clearly
from pilothouse.runner.moves.planning import Planner
from pilothouse.runner.new_branch import NewBranch
from pilothouse.runner.policy import Rules
from pilothouse.state import write_atomically
from pilothouse.store.host.binding import Source
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import Tasks
from pilothouse.text import one_line

log = logging.getLogger(__name__)

ARRIVED = "This session was moved here from the machine"
_EFFECTS = "effects.json"
_UNDO_SECONDS = 5  # A failure is told after that, even if clearing it away takes longer.
_LONGEST_PAUSE_SECONDS = 30


class _Effects(msgspec.Struct):
    """What unpacking makes. It is stored first, so that a crash leaves nothing unknown."""

    copy_id: str
    worktree: making.Plan | None


@dataclass(frozen=True)
class Receiver:
    homes: Homes
    bindings: Bindings
    planner: Planner
    parcels: Parcels
    jobs: Jobs
    tasks: Tasks
    rules: Callable[[], Rules]

    @handler
    async def expect(self, asked: ExpectParcel) -> None:
        departure, parts = asked.parcel.departure, asked.parcel.parts
        parcels.require_size("history", departure.history.bytes, "")
        if parts.keys() != ({"history", "code"} if departure.code else {"history"}):
            raise damaged("it lacks a part")
        with failing_clearly():
            commits = parts["code"].bytes if departure.code else 0
            self.planner.require_room(departure, asked.clone, asked.parcel.bytes, commits)
            folder = self.parcels.open(asked.id)
            for name, part in parts.items():
                with (folder / name).open("xb") as file:
                    file.truncate(part.bytes)

    @handler
    async def unpack(self, asked: UnpackMove) -> Branched:
        return await self.jobs.run(asked.id, asked, partial(self._unpack, asked))

    async def settle(self, folder: Path) -> None:
        """Undo a move that was cut short. The agent may be down, and that may be what cut it."""
        await keep_trying(
            partial(self._undo, folder),
            RefusedError,
            wait=tenacity.wait_exponential(max=_LONGEST_PAUSE_SECONDS),
            warn=partial(log.warning, "A move that failed is not cleared away yet. %s"),
        )

    async def _undo(self, folder: Path) -> None:
        """Delete a parcel's folder and, unless a chat came of it, all that was made of it."""
        home = self.homes.default
        with suppress(FileNotFoundError):
            effects = _decode(await asyncio.to_thread((folder / _EFFECTS).read_bytes))
            if not self.bindings.of_source(home.id, effects.copy_id):
                if effects.worktree:
                    await effects.worktree.undo()
                await home.driver.histories.delete(effects.copy_id)
        await parcels.delete(folder)

    async def _unpack(self, asked: UnpackMove) -> Branched:
        with failing_clearly():
            folder = self.parcels.take(asked.id)
            try:
                branched = await self._make(folder, asked)
            except Exception:
                await asyncio.wait([self.tasks.spawn(self.settle(folder))], timeout=_UNDO_SECONDS)
                raise
        await parcels.delete(folder)
        return branched

    async def _make(self, folder: Path, asked: UnpackMove) -> Branched:
        departure, tip, rules = asked.parcel.departure, asked.parcel.tip or "", self.rules()
        for name, part in asked.parcel.parts.items():
            if await parcels.part_of(folder / name) != part:
                raise damaged("its checksum is wrong")
        cwd = (await self.planner.landing(departure.code, asked.terms.cwd)).cwd
        plan, notices = None, []
        if code := departure.code:
            plan = await making.plan(cwd, None, rules.state.worktrees, code.commits[0])
            await transfer.take_in(plan.origin, folder / "code", tip, plan.commit)
            disk.require_room((folder, await transfer.checkout_bytes(plan.origin, tip)))
        effects = _Effects(new_copy_id(), plan)
        await asyncio.to_thread(write_atomically, folder / _EFFECTS, _encode(effects))
        # Until it has its chat, a worktree looks unused.
        async with self.bindings.lock(str(plan.root.resolve()) if plan else effects.copy_id):
            if plan and code:
                plan.claim()
                made = await plan.make_of_moved(rules.secrets(), tip, code.branches)
                cwd, notices = _inside(plan.root, code.prefix), [" ".join([plan.in_words, *made])]
            try:
                await self.homes.default.driver.histories.unpack(
                    folder / "history", departure.history, effects.copy_id, cwd
                )
            except ValueError as error:
                raise damaged(error) from error
            return await self._branch(asked, effects.copy_id, cwd, notices)

    async def _branch(
        self, asked: UnpackMove, copy_id: str, cwd: str, notices: list[str]
    ) -> Branched:
        home, departure, terms = self.homes.default, asked.parcel.departure, asked.terms
        route, choices = await self.planner.route(departure, terms, cwd)
        thread, last = await home.thread(copy_id), departure.last_turn_id
        mirror = await read_mirror_up_to(thread, last, to_show=departure.is_full)
        omissions = (_arrival(asked, cwd), *map(one_line, departure.omissions))
        source = Source(
            id=copy_id,
            last_turn_id=last,
            newest_turn_id=last,
            branched_at=time.time(),
            provider=route.provider,
            model=route.model,
            omissions=omissions,
            is_full=departure.is_full,
            before_turn_id=departure.before_turn_id,
        )
        wanted = Branch(provider=terms.provider, model=terms.model, host_id="", thread_id=copy_id)
        branch = NewBranch(
            home, self.bindings, self.rules(), wanted, cwd, route, [*omissions, *notices]
        )
        async with branch.binding(
            choices,
            supervised=True,
            connection=await home.driver.identity(),
            source=source,
            lacks_tools=departure.is_full and departure.lacks_tools,
            project=await self.planner.projects.of_folder(cwd),
            moved_from=asked.moved_from,
        ) as binding:
            title, prompt_title = one_line(departure.title), one_line(departure.prompt_title or "")
            return await branch.open(
                binding, mirror.messages, title=title, prompt_title=prompt_title or None
            )


def _inside(root: Path, prefix: str) -> str:
    """A prefix could lead anywhere, by `..` or by a link, and a turn may write where it works."""
    folder = root.resolve() / prefix
    is_inside = folder.resolve() == folder and folder.is_relative_to(root.resolve())
    return str(folder if is_inside and folder.is_dir() else root)


def _arrival(asked: UnpackMove, cwd: str) -> str:
    departure = asked.parcel.departure
    brought = ["Its commits and uncommitted changes came along."] if departure.code else []
    sentences = [
        f"{ARRIVED} {asked.moved_from.host_label}.",
        f"Its folder has changed from {departure.cwd or 'an unknown one'} to {cwd}.",
        *brought,
        *departure.staying,
    ]
    return one_line(" ".join(sentences))


def _encode(effects: _Effects) -> bytes:
    return msgspec.json.encode(effects, enc_hook=str)


def _decode(stored: bytes) -> _Effects:
    return msgspec.json.decode(stored, type=_Effects, dec_hook=lambda kind, path: kind(path))
