"""Changing how a chat's turns run, and keeping what is announced of that true."""

from functools import cache

from msgspec.structs import replace

from pilothouse.agents.codex.driver.restrictions import Restrictions
from pilothouse.config import switches
from pilothouse.config.schema import APPROVAL_POLICIES, SANDBOXES
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol import scopes
from pilothouse.protocol.journal import ChatUsed, HostEvent, notice
from pilothouse.protocol.methods.operations import DEFAULT, Adjust
from pilothouse.runner import models
from pilothouse.runner.context import Harness
from pilothouse.runner.policy import GUARDED_NOTICE, Level, Rules
from pilothouse.store.host.binding import Binding, Ceiling, Changes, Choices
from pilothouse.text import one_line


async def adjust(harness: Harness, binding: Binding, change: Adjust) -> None:
    """The change applies from the next turn."""
    config, choices = harness.config.current, binding.choices
    switches.require(switches.plugin_refusal(config))
    changes = Changes()
    news: list[HostEvent] = [ChatUsed()]
    if change.model is not None:
        choices = replace(choices, model=await models.chosen(harness, change.model))
        changes["model"] = choices.model or models.primary(config)
    if change.effort or (change.model and choices.effort):
        model = changes.get("model", binding.model)
        choices = replace(choices, effort=await _effort(harness, binding, model, change.effort))
    choices = replace(
        choices,
        fast=choices.fast if change.fast is None else change.fast,
        plan=choices.plan if change.plan is None else change.plan,
    )
    rules, ceiling = harness.rules, binding.ceiling
    if change.sandbox or change.approval_policy:
        ceiling = (await harness.restrictions(binding.cwd, supervised=binding.supervised)).ceiling
        before = rules.chosen(choices, ceiling)
        choices = _with_level(choices, change, rules, ceiling)
        after = rules.chosen(choices, ceiling)
        if after.is_wider(than=before) and not change.may_widen:
            raise scopes.missing(scopes.Scope.ADMIN, "Only an admin widens what a chat may do.")
        if change.sandbox not in (None, DEFAULT, "read-only") and rules.guards(binding.cwd):
            raise RefusedError(Reason.POLICY_BLOCKED, GUARDED_NOTICE)
        if before.is_wider(than=after):
            changes["grants"] = frozenset()
        if (now := rules.permissions(binding.cwd, choices, ceiling)) != binding.permissions:
            words = f"the sandbox to {now.sandbox}, with approvals {now.approval_policy}"
            news.append(notice(f"{change.by} set {words}."))
    changes |= Changes(
        choices=choices,
        ceiling=ceiling,
        permissions=rules.permissions(binding.cwd, choices, ceiling),
    )
    await harness.bindings.update(binding.chat_key, *news, **changes)


async def read_restrictions(harness: Harness, binding: Binding) -> Restrictions:
    """Read the user's configuration afresh, and show what it now means for the chat."""
    found = await harness.restrictions(binding.cwd, supervised=binding.supervised)
    if found.ceiling != binding.ceiling:
        now = harness.rules.permissions(binding.cwd, binding.choices, found.ceiling)
        words = f"the sandbox is now {now.sandbox}, with approvals {now.approval_policy}"
        news = [notice(f"By your Codex configuration, {words}.")] * (now != binding.permissions)
        await harness.bindings.update(
            binding.chat_key, *news, durable=False, ceiling=found.ceiling, permissions=now
        )
    return found


async def announce(harness: Harness) -> None:
    """Bring what each chat shows into line with the configuration."""
    permissions_of = cache(harness.rules.permissions)
    primary = models.primary(harness.config.current)

    def outdated(binding: Binding) -> Changes:
        changes = Changes()
        now = permissions_of(binding.cwd, binding.choices, binding.ceiling)
        if now != binding.permissions:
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


async def _effort(harness: Harness, binding: Binding, model: str | None, typed: str | None) -> str:
    """A thread keeps its last effort, so even the usual one has to be named."""
    efforts, usual = await models.efforts_of(await harness.codex_of(binding), model, binding.cwd)
    if typed is None:  # Only the model has changed.
        return binding.choices.effort if binding.choices.effort in efforts else usual
    if (wanted := typed.strip().lower()) == DEFAULT:
        return usual
    if wanted not in efforts:
        raise RefusedError(
            Reason.UNKNOWN_EFFORT,
            f"This chat's model has no effort {one_line(typed)[:40]!r}. "
            f"Choose one of: {', '.join(efforts)}.",
            {"efforts": efforts},
        )
    return wanted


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
