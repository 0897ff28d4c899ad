"""Branching one of our own chats. As with a source, the fork waits for the first turn."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from pilothouse.agents.driver import Route
from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.chat import Branched, Message
from pilothouse.protocol.journal import Inheritance
from pilothouse.protocol.methods.operations import ForkChat, Refresh
from pilothouse.protocol.refusals import binding_lost
from pilothouse.runner.folders import NAME_ANOTHER, require_chats_folder, require_folder
from pilothouse.runner.mirror import Mirror, omissions_of, read_mirror_up_to
from pilothouse.runner.new_branch import NewBranch
from pilothouse.runner.policy import Rules
from pilothouse.runner.settings import chosen_model
from pilothouse.store.host.binding import Binding, Choices, Source
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.edits import EditLog

_UNFINISHED = (
    "Its parent's last turn never finished, so this branch leaves it out. "
    "That work may have changed files."
)
_LACKS_FIRST_MESSAGES = "This branch lacks the messages that its parent chat was started with."


@dataclass(frozen=True)
class ChatBranches:
    homes: Homes
    bindings: Bindings
    edits: EditLog
    rules: Callable[[], Rules]
    refresh: Callable[[Refresh], Awaitable[None]]

    @handler
    async def branch(self, wanted: ForkChat) -> Branched:
        await self.refresh(Refresh(wanted.chat_key))  # So that it shows all that its thread has.
        async with self.bindings.lock(self.bindings.get(wanted.chat_key).family[1]):
            rules, parent = self.rules(), self.bindings.get(wanted.chat_key)
            switches.require_turns(rules.config, supervised=parent.supervised)
            home = await self.homes.connect(parent)
            wanted.worktree |= parent.in_worktree and not wanted.cwd
            if wanted.cwd and not wanted.worktree:
                cwd = require_folder(wanted.cwd, NAME_ANOTHER)
            else:
                cwd = require_chats_folder(parent)
            base, mirror = await self.base_of(home, parent, wanted)
            route, choices = await self._route(home, parent, wanted, base, cwd)
            base = replace(base, provider=route.provider, model=route.model)
            branch = NewBranch(home, self.bindings, rules, wanted, cwd, route)
            branch.in_worktree = parent.in_worktree and cwd == parent.cwd
            branch.notices.append(_origin(wanted))
            branch.notices += base.omissions
            source = parent.source
            is_of_source = source is not None and base.id == source.id
            if source and not base.is_full:
                source = replace(source, is_full=False)
            inherits = Inheritance(
                parent.chat_key, base.is_full, wanted.before_message_id, base.before_turn_id
            )
            async with branch.binding(
                choices,
                supervised=parent.supervised,
                connection=parent.connection,
                source=base if is_of_source else source,
                source_is_newer=parent.source_is_newer,
                parent=None if is_of_source else base,
                parent_key=parent.chat_key,
                moved_from=parent.moved_from,
                first_key=parent.first_key or parent.chat_key,
                lacks_tools=base.is_full and parent.lacks_tools,
            ) as binding:
                branched = await branch.open(binding, mirror, inherits=inherits)
            await self.edits.inherit(binding.chat_key, parent.chat_key, binding.cwd)
            return branched

    async def base_of(
        self, home: Home, parent: Binding, wanted: ForkChat
    ) -> tuple[Source, list[Message]]:
        """Give what the branch starts from, and its mirror if it needs one."""
        if parent.committed:
            if await home.driver.is_lost(str(parent.thread_id)):
                raise binding_lost(supervised=parent.supervised)
            base = await _cut(home, str(parent.thread_id), wanted.before_turn_id)
            if base.before_turn_id and not wanted.before_message_id:
                base = replace(base, omissions=(_UNFINISHED,))
        elif parent.parent and wanted.before_turn_id:
            base = await _cut(home, parent.parent.id, wanted.before_turn_id)
        elif parent.base:
            base = parent.base
        else:
            raise RefusedError(
                Reason.NOT_FOUND, "This chat has no turn to branch yet. Start another chat instead."
            )
        if not base.is_full or (wanted.history == "full" and base is parent.source):
            return base, await self.bindings.mirror(parent.chat_key)
        if wanted.history == "full":
            return base, []
        base = replace(base, is_full=False, before_turn_id=None)
        mirror = await read_mirror_up_to(await home.thread(base.id), base.end_turn_id)
        omissions = *_lacked_by(parent, mirror), *await omissions_of(mirror, home, base.id)
        return replace(base, omissions=base.omissions + omissions), mirror.messages

    async def _route(
        self, home: Home, parent: Binding, wanted: ForkChat, base: Source, cwd: str
    ) -> tuple[Route, Choices]:
        """A branch keeps its parent's model, and gets no more rights than a new chat would."""
        its_own = parent.model_provider or base.provider
        named = wanted.model if parent.supervised else None
        ran_on = Route(str(its_own), base.model) if base.home_id else base.id
        route = await home.driver.route(ran_on, cwd, wanted.provider or its_own, named)
        choices = replace(parent.choices, exceeds=False)
        if wanted.model and not parent.supervised:
            model = await chosen_model(home, wanted.model, self.rules().config)
            return route, replace(choices, model=model, effort=None)
        if wanted.model or its_own not in (None, route.provider):
            return route, replace(choices, model=route.model, effort=None)
        return route, replace(choices, model=parent.model) if parent.supervised else choices


async def _cut(home: Home, thread_id: str, before: str | None) -> Source:
    """Give a thread up to before a turn or, with none, up to its last finished one."""
    last, left_out = None, None
    async for stored in home.outline(thread_id, per_page=100):
        if left_out == before if before else stored.finished:
            last = stored.turn.id
            break
        left_out = stored.turn.id
    if before not in (None, left_out):
        raise RefusedError(
            Reason.NOT_FOUND,
            "That message is not in the Codex session that this chat is on now. "
            "Branch at a later one.",
        )
    return Source(thread_id, last, last, time.time(), is_full=True, before_turn_id=left_out)


def _lacked_by(parent: Binding, mirror: Mirror) -> tuple[str, ...]:
    """Say what a parent that was itself started with messages does not hand on."""
    start = next(
        (each for each in (parent.parent, parent.source) if each and not each.is_full), None
    )
    if start is None or mirror.full:
        return ()
    # Only the thread's file has them, and that may be on another machine.
    return (
        (_LACKS_FIRST_MESSAGES,) if start.end_turn_id and not mirror.injected else start.omissions
    )


def _origin(wanted: ForkChat) -> str:
    words = "This chat was branched from another here."
    if wanted.before_message_id and not wanted.worktree:
        words += " The files still have that chat's later changes, unless you restored them."
    return words
