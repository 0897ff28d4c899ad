"""Making and discarding branches. Neither loads a thread: that waits for the first turn."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from pilothouse import git
from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes, has_stored
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.chat import Branched
from pilothouse.protocol.journal import ChatOpened, notice
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.operations import Branch
from pilothouse.protocol.refusals import no_such_thread, refusal
from pilothouse.runner import own_thread, rows
from pilothouse.runner.folders import require_folder
from pilothouse.runner.mirror import Mirror, omissions_of, read_mirror
from pilothouse.runner.policy import Rules
from pilothouse.runner.runs import Runs
from pilothouse.store.host.binding import Binding, Choices, Source, new_key
from pilothouse.store.host.bindings import Bindings

_EARLIER_TURN_NOTICE = (
    "This branch starts at an earlier turn of the source, and has nothing after it."
)
_SHARED_FOLDER_NOTICE = (
    "The source is running in another Codex, in this same folder, so this branch starts read-only. "
    "`/codex permissions default` lets it write, and a worktree would give it its own folder."
)


@dataclass(frozen=True)
class Branches:
    homes: Homes
    bindings: Bindings
    runs: Runs
    rules: Callable[[], Rules]

    @handler
    async def open(self, wanted: Branch) -> Branched:
        key = await self._chat_for(wanted)
        return Branched(key, self.bindings.get(key).cwd, [])

    async def _chat_for(self, wanted: Branch) -> str:
        home = await self._home_of(wanted)
        before = self._chat_of(home, wanted)
        async with self.bindings.lock(wanted.thread_id):
            existing = self._chat_of(home, wanted)
            # One that was made while we waited is as fresh as ours would be.
            will_do = not wanted.fresh or existing != before
            if existing and will_do and not (wanted.at_turn or wanted.worktree):
                return existing
            return await self._create(home, wanted)

    @handler
    async def discard(self, discard: op.Discard) -> None:
        home = await self._home_of(discard)
        for binding in reversed(self.bindings.of_source(home.id, discard.thread_id)):
            if discard.chat_key in (None, binding.chat_key):
                return await self.discard_chat(op.DiscardChat(binding.chat_key))
        raise RefusedError(Reason.NOT_FOUND, "This thread has no such branch to discard.")

    @handler
    async def discard_chat(self, discard: op.DiscardChat) -> None:
        bindings, key = self.bindings, discard.chat_key
        source = bindings.get(key).source
        async with bindings.lock(source.id if source else ""), bindings.lock(key):
            if self.runs.is_running(key):
                raise refusal(Reason.RUN_IN_PROGRESS)
            if not (binding := bindings.get(key)).supervised:
                raise RefusedError(
                    Reason.BAD_PARAMS, "This is an ordinary chat. Delete it instead."
                )
            if binding.thread_id:
                driver = (await self.homes.connect(binding)).driver
                if binding.committed and not await driver.is_lost(binding.thread_id):
                    raise RefusedError(
                        Reason.MODEL_LOCKED,
                        "This branch has a Codex thread of its own, so it is kept. Hide its chat, "
                        f"or first run `codex archive {binding.thread_id}`.",
                    )
                binding = await own_thread.delete_stray(driver, bindings, binding)
            await bindings.delete(binding)

    async def _home_of(self, operation: Branch | op.Discard) -> Home:
        """A source that has been archived still has its branches."""

        async def has(home: Home, thread_id: str) -> bool:
            is_branched = bool(self.bindings.of_source(home.id, thread_id))
            return is_branched or await has_stored(home, thread_id)

        return await self.homes.holding(operation.thread, has)

    def _chat_of(self, home: Home, wanted: Branch) -> str | None:
        """Give the thread's chat, unless it is on another provider than the one named."""
        match self.bindings.of_source(home.id, wanted.thread_id):
            case [*_, Binding(source=Source() as source) as newest]:
                provider = newest.model_provider or source.provider
                return newest.chat_key if wanted.provider in (None, provider) else None
        return None

    async def _create(self, home: Home, wanted: Branch) -> str:
        rules, thread_id = self.rules(), wanted.thread_id
        switches.require(switches.supervision_refusal(rules.config))
        identity, began = await home.driver.identity(), time.time()
        if bound := self.bindings.runs_on(home.id, thread_id):
            raise refusal(Reason.BINDING_ACTIVE) if bound.adopted else no_such_thread()
        if not (source := await home.thread(thread_id)).is_source:
            raise no_such_thread()
        summary = source.summary
        if reason := rows.status_block(summary.status):
            raise refusal(reason)
        named = None if wanted.worktree else wanted.cwd
        cwd = require_folder(named or summary.cwd, "Name another with `--cwd`.")
        route = await home.driver.route(thread_id, cwd, wanted.provider)
        mirror = await read_mirror(source.turns, wanted.at_turn)
        omissions = await omissions_of(mirror, home, thread_id)
        notices = list(omissions)
        if wanted.at_turn not in (None, mirror.newest_turn_id):
            notices.append(_EARLIER_TURN_NOTICE)
        if wanted.provider:
            notices.append(f"This branch runs on the model provider `{route.provider}`.")
        if wanted.worktree:
            worktree = await git.add_worktree(cwd, wanted.cwd, rules.state.worktrees)
            cwd = str(worktree.cwd)
            notices.append(
                f"This branch works in a new Git worktree, {worktree.root}, on the branch "
                f"{worktree.branch}. Uncommitted changes stayed behind. It is yours to delete."
            )
        shared = cwd == summary.cwd and await _is_running(home, thread_id, mirror)
        choices = Choices(sandbox="read-only" if shared else None)
        ceiling = await home.driver.ceiling(cwd)
        binding = Binding(
            chat_key=new_key(),
            supervised=True,
            home_id=home.id,
            connection=identity,
            cwd=cwd,
            choices=choices,
            ceiling=ceiling,
            permissions=rules.permissions(cwd, choices, ceiling),
            source=Source(
                id=thread_id,
                last_turn_id=mirror.last_turn_id,
                newest_turn_id=mirror.newest_turn_id,
                branched_at=began,
                cut_turn_id=wanted.at_turn,
                provider=route.provider,
                model=route.model,
                omissions=omissions,
            ),
        )
        if narrowed := rules.why_read_only(cwd, ceiling):
            notices.append(narrowed)
        elif shared:
            notices.append(_SHARED_FOLDER_NOTICE)
        opened = ChatOpened(
            title=summary.shown_title(prompt_titles=False) or PurePath(cwd).name or cwd,
            prompt_title=summary.shown_title(rules.config.codex.session_catalog.prompt_titles),
            facts=binding.facts,
            messages=mirror.messages + [notice(text).message for text in notices],
        )
        await self.bindings.create(binding, opened)
        return binding.chat_key


async def _is_running(home: Home, thread_id: str, mirror: Mirror) -> bool:
    is_unfinished = mirror.newest_turn_id != mirror.last_turn_id
    return is_unfinished and (await home.listed(thread_id)).activity == "running"
