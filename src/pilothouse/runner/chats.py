"""Making a chat that has no source, and moving, handing back and deleting a chat."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

from msgspec.structs import replace

from pilothouse.agents.home import Listed
from pilothouse.agents.homes import Homes
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.chat import Completion, Released, in_words
from pilothouse.protocol.journal import (
    ChatCleared,
    ChatOpened,
    ChatUsed,
    HostEvent,
    MessagePut,
    notice,
)
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.refusals import already_bound, model_locked, refusal
from pilothouse.runner import models, rows
from pilothouse.runner.background import in_time
from pilothouse.runner.folders import NAME_ANOTHER, default_folder, require_folder
from pilothouse.runner.mirror import read_mirror
from pilothouse.runner.new_worktree import folder_for
from pilothouse.runner.policy import Rules
from pilothouse.runner.runs import Runs
from pilothouse.runner.settings import chosen_model
from pilothouse.store.host.binding import Binding, Ceiling, Changes, Choices, State, new_key
from pilothouse.store.host.bindings import Bindings
from pilothouse.text import fold

log = logging.getLogger(__name__)

_MOST_ROWS = 20


@dataclass(frozen=True)
class Chats:
    homes: Homes
    bindings: Bindings
    runs: Runs
    rules: Callable[[], Rules]
    host_label: str

    @handler
    async def create(self, wanted: op.Create) -> str:
        """Unless a model has to be checked, this does not start the agent of our own home."""
        rules, supervised = self.rules(), wanted.supervised
        switch = switches.supervision_refusal if supervised else switches.plugin_refusal
        switches.require(switch(rules.config))
        if supervised and wanted.model:
            raise model_locked("be given a model")
        home = self.homes.get(wanted.source_home_id) if supervised else self.homes.agent
        if not wanted.cwd:
            rules.state.workspace.mkdir(parents=True, exist_ok=True)
        cwd = require_folder(wanted.cwd or default_folder(rules), NAME_ANOTHER)
        choices = Choices(
            model=wanted.model and await chosen_model(home, wanted.model, rules.config)
        )
        title = f"New chat in {PurePath(cwd).name or cwd}" if wanted.cwd else "New chat"
        async with folder_for(wanted, cwd, rules, self.bindings) as (cwd, told):
            ceiling = Ceiling()
            with suppress(RefusedError):  # The first turn insists on reading it.
                ceiling = await home.driver.ceiling(cwd)
            binding = Binding(
                chat_key=new_key(),
                supervised=supervised,
                home_id=home.id,
                connection=await home.driver.identity() if supervised else None,
                cwd=cwd,
                in_worktree=wanted.worktree,
                permissions=rules.permissions(cwd, choices, ceiling),
                ceiling=ceiling,
                choices=choices,
                model=None if supervised else choices.model or models.primary(rules.config),
            )
            narrowed = rules.why_read_only(cwd, ceiling)
            notices = [notice(text).message for text in (*told, narrowed) if text]
            await self.bindings.create(binding, ChatOpened(title, binding.facts, notices))
        return binding.chat_key

    @handler
    async def rebind(self, change: op.Rebind) -> None:
        action = "be reset" if change.clear_history else "move to another session"
        async with self.bindings.lock(change.chat_key):
            self.runs.require_idle(binding := self._ordinary(change.chat_key, action))
            if binding.queued:
                raise RefusedError(
                    Reason.RUN_IN_PROGRESS,
                    "Messages are queued for this session. Send `/queue resume` or `/queue clear`.",
                )
            await self.move(binding, change)
            self.runs.requests.followups.withdraw(change.chat_key)

    @handler
    async def relocate(self, change: op.Relocate) -> None:
        """What an admin or the operator allowed in the old folder does not come along."""
        async with self.bindings.lock(key := change.chat_key):
            binding, rules = self.bindings.get(key), self.rules()
            switches.require(switches.plugin_refusal(rules.config))
            if (cwd := require_folder(change.cwd, NAME_ANOTHER)) == binding.cwd:
                return
            self.runs.require_idle(binding)
            ceiling = await (await self.homes.connect(binding)).driver.ceiling(cwd)
            choices = replace(binding.choices, exceeds=False)
            words = f"This chat now works in {cwd}.", rules.why_read_only(cwd, ceiling)
            await self.bindings.update(
                key,
                ChatUsed(),
                notice(" ".join(filter(None, words))),
                cwd=cwd,
                in_worktree=rules.is_worktree(cwd),
                choices=choices,
                ceiling=ceiling,
                permissions=rules.permissions(cwd, choices, ceiling),
                grants=frozenset(),
            )

    @handler
    async def delete(self, delete: op.Delete) -> None:
        """In our own home, the threads that were made for the chat go with it."""
        bindings, home = self.bindings, self.homes.agent
        async with bindings.lock(delete.chat_key):
            self.runs.require_idle(binding := self._ordinary(delete.chat_key, "be deleted"))
            switches.require(switches.plugin_refusal(self.rules().config))
            await bindings.delete(binding)
            threads = binding.own_threads if home.driver.owns_threads else ()
            family = [each for each in bindings.all() if each.family == binding.family]
            heirs = [each for each in family if each.parent and each.parent.id in threads]
            if not heirs:
                threads = await self._delete_threads(binding, threads, delete.only_ours)
            # Codex keeps a thread that a fork rests on, so it goes when the fork's chat does.
            # Retention hands on none, since one may have work that it would have spared.
            if (
                threads
                and not delete.only_ours
                and (heir := next(iter(heirs or reversed(family)), None))
            ):
                left = bindings.get(heir.chat_key).left_threads
                await bindings.update(heir.chat_key, left_threads=threads + left)

    @handler
    async def release(self, release: op.Release) -> Released:
        async with self.bindings.lock(key := release.chat_key):
            if self.runs.is_running(key):
                raise refusal(Reason.RUN_IN_PROGRESS)
            if not ((binding := self.bindings.get(key)).committed and binding.thread_id):
                raise RefusedError(
                    Reason.NOT_FOUND,
                    "This chat has no Codex session of its own yet. Send it a message first.",
                )
            self.runs.requests.followups.withdraw(key)
            ended = []
            if held := self.runs.held.of(key):
                ended = held.background
                await in_time(held.close())
            policy = partial(self.rules().policy, binding.cwd, binding.choices)
            command = await (await self.homes.connect(binding)).driver.hand_back(binding, policy)
            cost = f", which ended {in_words(ended)}" if ended else ""
            told = notice(f"Handed back{cost}. On {self.host_label}, run: {command}")
            news = [] if binding.handed_back else [told]
            await self.bindings.update(key, ChatUsed(), *news, handed_back=True)
            return Released(binding.thread_id, command, binding.cwd, self.host_label, ended)

    @handler
    async def complete(self, query: op.Complete) -> list[Completion]:
        binding = self.bindings.get(query.chat_key)
        if query.sigil == "/":
            path = f"/{query.typed}"
            return [Completion(path, path)] if os.path.lexists(path) else []
        home = await self.homes.connect(binding)
        return await home.driver.complete(binding.cwd, query.sigil, query.typed)

    @handler
    async def list_threads(self, query: op.ListThreads) -> list[Row]:
        home, found = await self.homes.connect(self.bindings.get(query.chat_key)), []
        async for summary in home.recent():
            row = rows.row_in(home.id, Listed(summary), self.bindings, self.rules().config)
            if fold(query.search) in fold(row.name or ""):
                found.append(row)
            if len(found) == _MOST_ROWS:
                break
        return found

    async def move(self, binding: Binding, change: op.Rebind) -> None:
        """The thread that the chat leaves can be resumed. The caller holds the chat's lock."""
        config, choices = self.rules().config, binding.choices
        switches.require(switches.plugin_refusal(config))
        if change.model:
            model = await chosen_model(self.homes.agent, change.model, config)
            choices = replace(choices, model=model)
        if change.thread:
            await self._attach(binding, change.thread, change.cwd, choices)
            return
        cwd = require_folder(change.cwd, NAME_ANOTHER) if change.cwd else binding.cwd
        left = "This chat has left its Codex session. Codex knows nothing of the messages above."
        news: list[HostEvent] = [notice(left)] if binding.committed else []
        changes = await self._moved(cwd, choices) | Changes(
            state=State.PENDING,
            connection=None,
            thread_id=None,
            adopted=False,
            left_threads=binding.own_threads,
            parent=None,
        )
        news = [ChatCleared()] if change.clear_history else news
        await self.bindings.update(binding.chat_key, ChatUsed(), *news, **changes)

    async def _attach(
        self, binding: Binding, fragment: str, cwd: str | None, choices: Choices
    ) -> None:
        bindings, home = self.bindings, self.homes.agent
        thread_id = await home.driver.adoptable(fragment)
        async with bindings.lock(thread_id):
            if bindings.runs_on(home.id, thread_id) or bindings.of_source(home.id, thread_id):
                raise already_bound()
            thread = await home.thread(thread_id)
            advice = "Name another with `/codex bind SESSION --cwd FOLDER`."
            cwd = require_folder(cwd or thread.summary.cwd, advice)
            # A fork of the chat's own thread has the turns that the chat already shows.
            mirror = await read_mirror(thread, after=binding.known_turn_id)
            # Only the agent can tell for sure that no other process holds a thread.
            await home.driver.save_policy(
                thread_id, cwd, partial(self.rules().policy, cwd, choices)
            )
            changes = await self._moved(cwd, choices) | Changes(
                state=State.COMMITTED,
                connection=await home.driver.identity(),
                thread_id=thread_id,
                model_provider=None,
                known_turn_id=mirror.newest_turn_id,
                adopted=thread_id not in binding.own_threads,
                left_threads=tuple(id_ for id_ in binding.own_threads if id_ != thread_id),
            )
            for message in mirror.messages:
                message.thread_id = thread_id
            shown = "whose newest messages follow" if mirror.full else "which follows"
            ending = f", {shown}." if mirror.messages else "."
            arrival = notice(f"This chat now runs on the Codex session {thread_id}{ending}")
            await bindings.update(
                binding.chat_key, ChatUsed(), arrival, *map(MessagePut, mirror.messages), **changes
            )

    async def _delete_threads(
        self, binding: Binding, threads: tuple[str, ...], only_ours: bool
    ) -> tuple[str, ...]:
        """Give those that could not be deleted."""
        bindings, home, left = self.bindings, self.homes.agent, list[str]()
        for thread_id in reversed(threads):  # A fork must go before its source can.
            try:
                async with bindings.lock(thread_id):
                    if not bindings.runs_on(home.id, thread_id):
                        await home.driver.identity(binding.connection)
                        await home.driver.delete(thread_id, only_ours=only_ours)
            except RefusedError as error:
                log.warning("The session %s outlives its chat. %s", thread_id, error)
                left.append(thread_id)
        return tuple(reversed(left))

    async def _moved(self, cwd: str, choices: Choices) -> Changes:
        ceiling, rules = await self.homes.agent.driver.ceiling(cwd), self.rules()
        return Changes(
            cwd=cwd,
            in_worktree=rules.is_worktree(cwd),
            choices=choices,
            ceiling=ceiling,
            permissions=rules.permissions(cwd, choices, ceiling),
            model=choices.model or models.primary(rules.config),
            grants=frozenset(),
            handed_back=False,
            known_turn_id=None,
        )

    def _ordinary(self, chat_key: str, action: str) -> Binding:
        if (binding := self.bindings.get(chat_key)).supervised:
            raise model_locked(action)
        return binding
