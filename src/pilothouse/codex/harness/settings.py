"""Changing how a chat's turns run, and keeping what is announced of that true."""

from functools import cache
from typing import TypeVar

from pilothouse.codex import switches
from pilothouse.codex.harness import models
from pilothouse.codex.harness.context import Harness
from pilothouse.codex.harness.policy import READ_ONLY_NOTICE, is_wider
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import HostEvent, notice
from pilothouse.host.interfaces import DEFAULT, Adjustment
from pilothouse.protocol import scopes
from pilothouse.store.bindings import Binding, Changes, Choices

T = TypeVar("T")


async def adjust(harness: Harness, binding: Binding, change: Adjustment) -> None:
    """The change applies from the next turn."""
    switches.require(switches.plugin_refusal(harness.config.current))
    old = binding.choices
    choices = Choices(
        model=old.model if change.model is None else await models.chosen(harness, change.model),
        fast=_changed(old.fast, change.fast),
        sandbox=_changed(old.sandbox, change.sandbox),
        approval_policy=_changed(old.approval_policy, change.approval_policy),
    )
    before, after = harness.policy(binding.cwd, old), harness.policy(binding.cwd, choices)
    if is_wider(after, than=before) and not change.may_widen:
        raise scopes.missing(scopes.Scope.ADMIN, "Only an admin widens what a chat may do.")
    if change.sandbox not in (None, DEFAULT, after.sandbox):
        raise RefusedError(Reason.POLICY_BLOCKED, READ_ONLY_NOTICE)
    changes = Changes(choices=choices, permissions=harness.permissions(binding.cwd, choices))
    if change.model is not None:
        changes["model"] = choices.model or models.primary(harness.config.current)
    news: list[HostEvent] = []
    if after != before:
        words = f"{change.by} set the sandbox to {after.sandbox}, with approvals {after.approval}."
        news.append(notice(words))
    if is_wider(before, than=after):
        changes["grants"] = frozenset()
    await harness.bindings.update(binding.chat_key, *news, **changes)


async def announce(harness: Harness) -> None:
    """Bring what each chat shows into line with the configuration."""
    permissions_of, primary = cache(harness.permissions), models.primary(harness.config.current)

    def outdated(binding: Binding) -> Changes:
        changes = Changes()
        if (now := permissions_of(binding.cwd, binding.choices)) != binding.permissions:
            changes["permissions"] = now
        if not (binding.supervised or binding.choices.model) and primary not in (
            None,
            binding.model,
        ):
            changes["model"] = primary
        return changes

    for key in [binding.chat_key for binding in harness.bindings.all() if outdated(binding)]:
        async with harness.lock(key):
            if (binding := harness.bindings.find(key)) and (changes := outdated(binding)):
                await harness.bindings.update(key, durable=False, **changes)


def _changed(old: T | None, new: T | None) -> T | None:
    return None if new == DEFAULT else old if new is None else new
