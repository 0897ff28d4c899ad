"""Making and discarding branches. Neither loads a thread: that waits for the first turn."""

import time
from functools import partial
from pathlib import PurePath

from pilothouse import git
from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.driver import loading, providers
from pilothouse.agents.codex.home import summaries, threads
from pilothouse.agents.codex.home.activity import ActivityMonitor
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.journal import ChatOpened, notice
from pilothouse.protocol.methods.operations import Branch
from pilothouse.runner.context import Harness, require_folder
from pilothouse.runner.mirror import Mirror, omissions_of, read_mirror
from pilothouse.runner.refusals import refusal
from pilothouse.store.host.binding import Binding, Choices, Source, new_key

_EARLIER_TURN_NOTICE = (
    "This branch starts at an earlier turn of the source, and has nothing after it."
)
_SHARED_FOLDER_NOTICE = (
    "The source is running in another Codex, in this same folder, so this branch starts read-only. "
    "`/codex permissions default` lets it write, and a worktree would give it its own folder."
)


class Branches:
    def __init__(
        self, harness: Harness, reader: threads.TurnReader, activity: ActivityMonitor
    ) -> None:
        self._activity = activity
        self._harness = harness
        self._reader = reader

    async def chat_for(self, wanted: Branch) -> str:
        before = self._chat_of(wanted)
        async with self._harness.lock(wanted.thread_id):
            existing = self._chat_of(wanted)
            # One that was made while we waited is as fresh as ours would be.
            will_do = not wanted.fresh or existing != before
            if existing and will_do and not (wanted.at_turn or wanted.worktree):
                return existing
            return await self._create(wanted)

    def find(self, thread_id: str, chat_key: str | None) -> Binding:
        for binding in reversed(self._harness.bindings.of_source(thread_id)):
            if chat_key in (None, binding.chat_key):
                return binding
        raise RefusedError(Reason.NOT_FOUND, "This thread has no such branch to discard.")

    async def discard(self, binding: Binding) -> None:
        if not binding.supervised:
            raise RefusedError(Reason.BAD_PARAMS, "This is an ordinary chat. Delete it instead.")
        if binding.committed:
            if not await loading.is_lost(await self._harness.codex_of(binding), binding):
                raise RefusedError(
                    Reason.MODEL_LOCKED,
                    "This branch has a Codex thread of its own, so it is kept. Hide its chat, or "
                    f"first run `codex archive {binding.thread_id}`.",
                )
        elif binding.thread_id:
            codex = await self._harness.codex_of(binding)
            binding = await loading.delete_stray(codex, self._harness.bindings, binding)
        await self._harness.bindings.delete(binding)

    def _chat_of(self, wanted: Branch) -> str | None:
        """Give the thread's chat, unless it is on another provider than the one named."""
        match self._harness.bindings.of_source(wanted.thread_id):
            case [*_, Binding(source=Source() as source) as newest]:
                provider = newest.model_provider or source.provider
                return newest.chat_key if wanted.provider in (None, provider) else None
        return None

    async def _create(self, wanted: Branch) -> str:
        harness, thread_id = self._harness, wanted.thread_id
        config = harness.config.current
        switches.require(switches.supervision_refusal(config))
        codex, began = await harness.supervision.connect(), time.time()
        if bound := harness.bindings.runs_on(thread_id):
            raise refusal(Reason.BINDING_ACTIVE) if bound.adopted else threads.not_found()
        source = await threads.read_source(codex, thread_id)
        summary = summaries.summarize(source)
        if reason := summaries.status_block(summary.status):
            raise refusal(reason)
        named = None if wanted.worktree else wanted.cwd
        cwd = require_folder(named or summary.cwd, "Name another with `--cwd`.")
        route = await providers.for_branch(codex, source, cwd, wanted.provider)
        mirror = await read_mirror(partial(self._reader.page, codex, source), wanted.at_turn)
        omissions = await omissions_of(mirror, codex, thread_id)
        notices = list(omissions)
        if wanted.at_turn not in (None, mirror.newest_turn_id):
            notices.append(_EARLIER_TURN_NOTICE)
        if wanted.provider:
            notices.append(f"This branch runs on the model provider `{route.provider}`.")
        if wanted.worktree:
            worktree = await git.add_worktree(cwd, wanted.cwd, harness.state.worktrees)
            cwd = str(worktree.cwd)
            notices.append(
                f"This branch works in a new Git worktree, {worktree.root}, on the branch "
                f"{worktree.branch}. Uncommitted changes stayed behind. It is yours to delete."
            )
        shared = cwd == summary.cwd and await self._is_running(codex, summary, mirror)
        choices = Choices(sandbox="read-only" if shared else None)
        ceiling = (await harness.restrictions(cwd, supervised=True)).ceiling
        binding = Binding(
            chat_key=new_key(),
            supervised=True,
            connection=codex.identity,
            cwd=cwd,
            choices=choices,
            ceiling=ceiling,
            permissions=harness.rules.permissions(cwd, choices, ceiling),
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
        if narrowed := harness.rules.why_read_only(cwd, ceiling):
            notices.append(narrowed)
        elif shared:
            notices.append(_SHARED_FOLDER_NOTICE)
        opened = ChatOpened(
            title=summary.shown_title(prompt_titles=False) or PurePath(cwd).name or cwd,
            prompt_title=summary.shown_title(config.codex.session_catalog.prompt_titles),
            facts=binding.facts,
            messages=mirror.messages + [notice(text).message for text in notices],
        )
        await harness.bindings.create(binding, opened)
        return binding.chat_key

    async def _is_running(self, codex: Codex, source: summaries.Summary, mirror: Mirror) -> bool:
        if mirror.newest_turn_id == mirror.last_turn_id:
            return False
        await self._activity.holder_now(codex, source.id)
        await self._activity.study(codex, source)
        return self._activity.of(source.id) == "running"
