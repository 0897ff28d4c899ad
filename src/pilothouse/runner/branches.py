"""Continuing a source, and discarding a branch. No thread is loaded before the first turn."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

from msgspec.structs import replace

from pilothouse.agents.driver import Route
from pilothouse.agents.home import Home, ReadableHome, Thread
from pilothouse.agents.homes import Homes, has_stored
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.chat import Branched, HistoryKind
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.operations import Branch
from pilothouse.protocol.refusals import no_full_history, no_such_thread, refusal
from pilothouse.runner import drift, own_thread, rows
from pilothouse.runner.chats import Chats
from pilothouse.runner.folders import require_folder
from pilothouse.runner.mirror import Mirror, omissions_of, read_mirror
from pilothouse.runner.new_branch import NewBranch
from pilothouse.runner.policy import Rules
from pilothouse.runner.runs import Runs
from pilothouse.store.host.binding import Binding, Choices, Source
from pilothouse.store.host.bindings import Bindings

_EARLIER_TURN_NOTICE = (
    "This branch starts at an earlier turn of the original session, and has nothing after it."
)
_OTHER_AGENT = (
    "The original session ran in {}. This branch has its prompts, replies and plans, but not its "
    "commands, edits or images."
)
_SHARED_FOLDER_NOTICE = (
    "The original session is still running, in this same folder, so this branch starts "
    "read-only. `/codex permissions default` lets it write, and a worktree would give it its own "
    "folder."
)


@dataclass(frozen=True)
class Branches:
    homes: Homes
    bindings: Bindings
    runs: Runs
    chats: Chats
    rules: Callable[[], Rules]

    @handler
    async def open(self, wanted: Branch) -> Branched:
        home = await self._home_of(wanted)
        known = {each.chat_key for each in self.bindings.of_source(home.id, wanted.thread_id)}
        async with self.bindings.lock(wanted.thread_id):
            branches = [
                each
                for each in self.bindings.of_source(home.id, wanted.thread_id)
                # One that was made while we waited is as fresh as ours would be.
                if _is_as(each, wanted) and not (wanted.fresh and each.chat_key in known)
            ]
            is_new = wanted.at_turn or wanted.worktree or wanted.with_changes
            if (chat := rows.chat_among(branches)) and not is_new:
                return await self._reopen(chat, wanted.cwd)
            return await self._create(home, wanted)

    @handler
    async def discard(self, discard: op.Discard) -> None:
        home = await self._home_of(discard)
        for binding in reversed(self.bindings.of_source(home.id, discard.thread_id)):
            if discard.chat_key in (None, binding.chat_key):
                return await self.discard_chat(op.DiscardChat(binding.chat_key))
        raise RefusedError(Reason.NOT_FOUND, "This session has no such branch to delete.")

    @handler
    async def discard_chat(self, discard: op.DiscardChat) -> None:
        bindings, key = self.bindings, discard.chat_key
        source = bindings.get(key).source
        async with bindings.lock(source.id if source else ""), bindings.lock(key):
            if self.runs.is_running(key):
                raise refusal(Reason.RUN_IN_PROGRESS)
            if not (binding := bindings.get(key)).supervised:
                raise RefusedError(
                    Reason.BAD_PARAMS,
                    "This chat is stored in Pilothouse. Use `pilothouse chats delete`.",
                )
            if binding.thread_id or binding.forking_at:
                driver = (await self.homes.connect(binding)).driver
                if binding.committed and not await driver.is_lost(str(binding.thread_id)):
                    raise RefusedError(
                        Reason.MODEL_LOCKED,
                        "This chat has a session of its own in Codex, so it cannot be deleted. "
                        "Archive the chat instead, or first run "
                        f"`codex archive {binding.thread_id}`.",
                    )
                binding = await own_thread.delete_stray(driver, bindings, binding)
            await bindings.delete(binding)

    async def _home_of(self, operation: Branch | op.Discard) -> ReadableHome:
        """A source that has been archived still has its branches."""

        async def has(home: Home, thread_id: str) -> bool:
            is_branched = bool(self.bindings.of_source(home.id, thread_id))
            return is_branched or await has_stored(home, thread_id)

        thread = operation.thread
        return await self.homes.other_holding(thread) or await self.homes.holding(thread, has)

    async def _reopen(self, chat: Binding, cwd: str | None) -> Branched:
        key, notices = chat.chat_key, [drift.NEWER] * chat.source_is_newer
        if cwd and not chat.has_folder:
            await self.chats.relocate(op.Relocate(cwd, chat_key=key))
            notices.append(f"This chat's folder, {chat.cwd}, is gone, so it has moved.")
        elif cwd and cwd != chat.cwd:
            notices.append(f"This session has a chat already, which works in {chat.cwd}.")
        return Branched(key, self.bindings.get(key).cwd, notices)

    async def source_in(self, home: ReadableHome, thread_id: str) -> Thread:
        """Give a thread that may be branched now."""
        if bound := self.bindings.runs_on(home.id, thread_id):
            raise refusal(Reason.BINDING_ACTIVE) if bound.adopted else no_such_thread()
        if not (thread := await home.thread(thread_id)).is_source:
            await home.listed(thread_id)  # That of a script or a sub-agent will do, but not ours.
        if reason := rows.status_block(thread.summary.status):
            raise refusal(reason)
        return thread

    async def base_of(
        self, home: ReadableHome, thread: Thread, at_turn: str | None, history: HistoryKind | None
    ) -> tuple[Source, Mirror]:
        """Give what a branch of a thread starts from, which has no route yet."""
        thread_id, began = thread.summary.id, time.time()
        own = self.homes.find(home.id)
        if history == "full" and not own:
            raise no_full_history(f"Codex cannot take in the tool calls of {home.label}")
        mirror = await read_mirror(thread, at_turn, to_show=bool(own) and history != "messages")
        is_full = own is not None and history != "messages" and _can_be_full(own, at_turn, mirror)
        omissions = mirror.unfinished if is_full else await omissions_of(mirror, home, thread_id)
        source = Source(
            id=thread_id,
            last_turn_id=mirror.last_turn_id,
            newest_turn_id=mirror.newest_turn_id,
            branched_at=began,
            cut_turn_id=at_turn,
            omissions=omissions if own else (_OTHER_AGENT.format(home.label), *omissions),
            is_full=is_full,
            home_id=None if own else home.id,
        )
        return source, mirror

    async def _create(self, home: ReadableHome, wanted: Branch) -> Branched:
        rules, thread_id = self.rules(), wanted.thread_id
        switches.require(switches.supervision_refusal(rules.config))
        runs_in = self.homes.find(home.id) or self.homes.default
        identity = await runs_in.driver.identity()
        summary = (thread := await self.source_in(home, thread_id)).summary
        named = None if wanted.worktree else wanted.cwd
        cwd = require_folder(named or summary.cwd, "Name another with `--cwd`.")
        if runs_in is home:
            route = await runs_in.driver.route(thread_id, cwd, wanted.provider, wanted.model)
        else:
            ran_on = Route(summary.model_provider or home.label, None)
            with _taking_over_from(home.label):
                route = await runs_in.driver.route(ran_on, cwd, wanted.provider, wanted.model)
        source, mirror = await self.base_of(home, thread, wanted.at_turn, wanted.history)
        source = replace(source, provider=route.provider, model=route.model)
        branch = NewBranch(runs_in, self.bindings, rules, wanted, cwd, route)
        branch.notices += source.omissions
        if source.is_cut:
            branch.notices.append(_EARLIER_TURN_NOTICE)
        is_shared = cwd == summary.cwd and not wanted.worktree
        is_shared = is_shared and await _is_running(home, thread_id, mirror)
        async with branch.binding(
            Choices(model=wanted.model and route.model, sandbox="read-only" if is_shared else None),
            supervised=True,
            connection=identity,
            source=source,
            lacks_tools=source.is_full,
        ) as binding:
            if is_shared and not rules.why_read_only(binding.cwd, binding.ceiling):
                branch.notices.append(_SHARED_FOLDER_NOTICE)
            return await branch.open(
                binding,
                mirror.messages,
                title=summary.shown_title(prompt_titles=False) or PurePath(cwd).name or cwd,
                prompt_title=summary.shown_title(rules.config.codex.session_catalog.prompt_titles),
            )


def _is_as(branch: Binding, wanted: Branch) -> bool:
    assert branch.base, "It is of a source."
    return (
        wanted.provider in (None, branch.model_provider or branch.base.provider)
        and wanted.history in (None, branch.facts.history)
        and (not wanted.model or wanted.model.strip().lower() == (branch.model or "").lower())
    )


@contextmanager
def _taking_over_from(agent: str) -> Iterator[None]:
    """The usual advice, to configure the session's own provider, does not fit another agent's."""
    try:
        yield
    except RefusedError as error:
        if error.reason != Reason.PROVIDER_DIFFERS:
            raise
        usual = error.details["defaultProvider"]
        words = (
            f"This session ran in {agent}, and Codex would now send its messages to the model "
            f"provider `{usual}`. To allow that, continue it with `--provider {usual}`."
        )
        raise RefusedError(error.reason, words, {**error.details, "sourceAgent": agent}) from None


def _can_be_full(home: Home, at_turn: str | None, mirror: Mirror) -> bool:
    """With no finished turn there is nothing to fork at, and nothing to forget."""
    if (last := at_turn or mirror.last_turn_id) is None:
        return False
    if last != mirror.newest_turn_id and not home.driver.can_fork_at(last):
        raise no_full_history("this session is so old that Codex can only fork all of it")
    return True


async def _is_running(home: ReadableHome, thread_id: str, mirror: Mirror) -> bool:
    is_unfinished = mirror.newest_turn_id != mirror.last_turn_id
    return is_unfinished and (await home.listed(thread_id)).activity == "running"
