"""Changing how a chat's turns run, and keeping what is announced of that true."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from msgspec.structs import replace

from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes
from pilothouse.config import switches
from pilothouse.config.schema import APPROVAL_POLICIES, SANDBOXES, Config
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol import scopes
from pilothouse.protocol.catalog import other_agent
from pilothouse.protocol.chat import Models
from pilothouse.protocol.journal import ChatUsed, HostEvent, notice
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.operations import DEFAULT, Adjust
from pilothouse.protocol.refusals import model_locked
from pilothouse.runner import models
from pilothouse.runner.folders import default_folder
from pilothouse.runner.policy import GUARDED_NOTICE, Level, Rules
from pilothouse.store.host.binding import Binding, Ceiling, Changes, Choices
from pilothouse.store.host.bindings import Bindings


@dataclass(frozen=True)
class Settings:
    homes: Homes
    bindings: Bindings
    rules: Callable[[], Rules]

    @handler
    async def list_models(self, query: op.ListModels) -> Models:
        rules = self.rules()
        if query.chat_key:
            home = self.homes.of(self.bindings.get(query.chat_key))
        elif query.supervised:
            switches.require(switches.supervision_refusal(rules.config))
            named = query.source_home_id  # Another agent's session goes on in the default home.
            home = self.homes.get(None if other_agent(named) else named)
        else:
            home = self.homes.agent
        offer, login = await asyncio.gather(home.driver.offer(None), home.driver.login_command())
        return Models(
            models=models.shown(offer, rules.config if home is self.homes.agent else None),
            codex_version=await home.version(),
            home="agent" if home.driver.owns_threads else "user",
            default_cwd=default_folder(rules),
            login_command=login,
        )

    @handler
    async def adjust(self, change: Adjust) -> None:
        """The change applies from the next turn."""
        async with self.bindings.lock(key := change.chat_key):
            binding = self.bindings.get(key)
            if binding.supervised and change.model is not None:
                raise model_locked("change its model")
            switches.require(switches.plugin_refusal(self.rules().config))
            changes = await self._with_model(binding, change)
            news: list[HostEvent] = [ChatUsed()]
            ceiling = binding.ceiling
            if change.sandbox or change.approval_policy:
                ceiling = await self.homes.of(binding).driver.ceiling(binding.cwd)
                changes |= self._with_policy(binding.cwd, changes["choices"], change, ceiling)
            now = self.rules().permissions(binding.cwd, changes["choices"], ceiling)
            if (change.sandbox or change.approval_policy) and now != binding.permissions:
                words = f"the sandbox to {now.sandbox}, with approvals {now.approval_policy}"
                news.append(notice(f"{change.by} set {words}."))
            changes |= Changes(ceiling=ceiling, permissions=now)
            await self._apply(await self.bindings.update(key, *news, **changes))

    async def show_ceiling(self, key: str, ceiling: Ceiling) -> None:
        """Show what the user's own configuration now means for a chat."""
        if ceiling != (binding := self.bindings.get(key)).ceiling:
            now = self.rules().permissions(binding.cwd, binding.choices, ceiling)
            words = f"the sandbox is now {now.sandbox}, with approvals {now.approval_policy}"
            news = [notice(f"By your Codex configuration, {words}.")] * (now != binding.permissions)
            await self.bindings.update(key, *news, durable=False, ceiling=ceiling, permissions=now)

    async def announce(self) -> None:
        """Bring what each chat shows into line with our configuration."""
        rules = self.rules()
        permissions_of, primary = cache(rules.permissions), models.primary(rules.config)

        def outdated(binding: Binding) -> Changes:
            changes = Changes()
            if not binding.in_worktree and rules.is_worktree(binding.cwd):
                changes["in_worktree"] = True
            now = permissions_of(binding.cwd, binding.choices, binding.ceiling)
            if now != binding.permissions:
                changes["permissions"] = now
            has_own_model = binding.supervised or binding.choices.model
            if not has_own_model and primary not in (None, binding.model):
                changes["model"] = primary
            return changes

        for key in [binding.chat_key for binding in self.bindings.all() if outdated(binding)]:
            async with self.bindings.lock(key):
                if (binding := self.bindings.find(key)) and (changes := outdated(binding)):
                    await self._apply(await self.bindings.update(key, durable=False, **changes))

    async def _apply(self, chat: Binding) -> None:
        """A goal's next turn is not ours to start, so its policy must be there beforehand."""
        with suppress(RefusedError):  # Then that turn is stopped, when it is seen to have another.
            policy = partial(self.rules().policy, chat.cwd, chat.choices)
            await self.homes.of(chat).driver.apply(chat, policy)

    async def _with_model(self, binding: Binding, change: Adjust) -> Changes:
        config, choices, changes = self.rules().config, binding.choices, Changes()
        if change.model is not None:
            model = await chosen_model(self.homes.agent, change.model, config)
            choices, changes["model"] = (
                replace(choices, model=model),
                model or models.primary(config),
            )
        if change.effort or (change.model and choices.effort):
            offer = await (await self.homes.connect(binding)).driver.offer(binding.cwd)
            model = changes.get("model", binding.model)
            choices = models.with_effort(choices, change.effort, offer, model)
        changes["choices"] = replace(
            choices,
            fast=choices.fast if change.fast is None else change.fast,
            plan=choices.plan if change.plan is None else change.plan,
        )
        return changes

    def _with_policy(self, cwd: str, choices: Choices, change: Adjust, ceiling: Ceiling) -> Changes:
        rules = self.rules()
        changes = Changes(choices=_with_level(choices, change, rules, ceiling))
        before, after = rules.chosen(choices, ceiling), rules.chosen(changes["choices"], ceiling)
        if after.is_wider(than=before) and not change.may_widen:
            raise scopes.missing(scopes.Scope.ADMIN, "Only an admin widens what a chat may do.")
        if change.sandbox not in (None, DEFAULT, "read-only") and rules.guards(cwd):
            raise RefusedError(Reason.POLICY_BLOCKED, GUARDED_NOTICE)
        if before.is_wider(than=after):
            changes["grants"] = frozenset()
        return changes


async def chosen_model(home: Home, typed: str, config: Config) -> str | None:
    """Give the model that someone means, or None for the default."""
    if typed.strip().lower() == DEFAULT:
        return None
    return models.chosen(typed, await home.driver.offer(None), config)


def _with_level(choices: Choices, change: Adjust, rules: Rules, ceiling: Ceiling) -> Choices:
    def changed(chosen: str | None, in_force: str, new: str | None) -> str | None:
        return None if new == DEFAULT else new or (chosen and in_force)

    known = (None, DEFAULT)
    if (
        change.sandbox not in known + SANDBOXES
        or change.approval_policy not in known + APPROVAL_POLICIES
    ):
        raise RefusedError(Reason.BAD_PARAMS, "There is no such policy. See `/codex help`.")
    now, usual = rules.chosen(choices, ceiling), rules.usual(ceiling)
    sandbox = changed(choices.sandbox, now.sandbox, change.sandbox)
    approval = changed(choices.approval_policy, now.approval, change.approval_policy)
    exceeds = Level(sandbox or usual.sandbox, approval or usual.approval).is_wider(than=usual)
    if exceeds and rules.is_node:
        raise RefusedError(
            Reason.POLICY_BLOCKED,
            "That is wider than this machine allows. Only appServer.sandbox and "
            "appServer.approvalPolicy in its own configuration can change that.",
        )
    return replace(choices, sandbox=sandbox, approval_policy=approval, exceeds=exceeds)
