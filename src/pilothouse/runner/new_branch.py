"""What every new branch needs, whether of a source or of a chat: a folder, a policy and a name."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from pilothouse.agents.driver import Route
from pilothouse.agents.home import Home
from pilothouse.protocol.chat import Branched, Message
from pilothouse.protocol.journal import ChatOpened, Inheritance, notice
from pilothouse.protocol.methods.operations import Branch, ForkChat
from pilothouse.runner.new_worktree import folder_for
from pilothouse.runner.policy import Rules
from pilothouse.store.host.binding import Binding, Choices, new_key
from pilothouse.store.host.bindings import Bindings


@dataclass
class NewBranch:
    home: Home
    bindings: Bindings
    rules: Rules
    wanted: Branch | ForkChat
    cwd: str
    """Where it works or, if it gets a worktree, the folder of which that is made."""
    route: Route
    notices: list[str] = field(default_factory=list)
    in_worktree: bool = False
    """`cwd` is known to be in a worktree, wherever that was put."""

    @asynccontextmanager
    async def binding(self, choices: Choices, **fields: Any) -> AsyncIterator[Binding]:
        """Enter this when nothing is left to refuse, since it makes the worktree. Then `open`."""
        wanted = self.wanted
        if wanted.provider:
            self.notices.append(f"This branch runs on the model provider `{self.route.provider}`.")
        if wanted.model and fields["supervised"]:
            self.notices.append(
                f"This branch uses the model `{choices.model}`. To change it, branch again."
            )
        async with folder_for(wanted, self.cwd, self.rules, self.bindings) as (cwd, notices):
            self.notices += notices
            ceiling = await self.home.driver.ceiling(cwd)
            if narrowed := self.rules.why_read_only(cwd, ceiling):
                self.notices.append(narrowed)
            yield Binding(
                chat_key=new_key(),
                home_id=self.home.id,
                cwd=cwd,
                in_worktree=wanted.worktree or self.in_worktree or self.rules.is_worktree(cwd),
                choices=choices,
                model=choices.model,
                ceiling=ceiling,
                permissions=self.rules.permissions(cwd, choices, ceiling),
                used_at=time.time(),
                **fields,
            )

    async def open(
        self,
        binding: Binding,
        mirror: list[Message],
        *,
        title: str = "",
        prompt_title: str | None = None,
        inherits: Inheritance | None = None,
    ) -> Branched:
        """The caller holds the lock of the binding's `family`."""
        family = (each for each in self.bindings.all() if each.family == binding.family)
        number = 1 + max((each.number for each in family), default=0)
        binding = replace(binding, number=number, traits=self._traits(binding))
        messages = mirror + [notice(text).message for text in self.notices]
        await self.bindings.create(
            binding, ChatOpened(title, binding.facts, messages, prompt_title, inherits)
        )
        return Branched(binding.chat_key, binding.cwd, self.notices)

    def _traits(self, binding: Binding) -> tuple[str, ...]:
        wanted = self.wanted
        is_cut = bool(binding.source and binding.source.is_cut)
        is_cut |= isinstance(wanted, ForkChat) and bool(wanted.before_message_id)
        traits = [
            f"from {binding.moved_from.host_label}" if binding.moved_from else None,
            "earlier turn" * is_cut,
            wanted.model and binding.model,
            wanted.provider,
            "worktree" * wanted.worktree,
            "messages" * (wanted.history == "messages"),
        ]
        return tuple(filter(None, traits))
