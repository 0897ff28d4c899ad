"""The methods that report on the gateway and its hosts as a whole."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from pilothouse.channels import extras
from pilothouse.chat.control import Control
from pilothouse.chat.service import ChatService
from pilothouse.config.live import LiveConfig
from pilothouse.errors import RefusedError
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.host.interfaces import CatalogHost
from pilothouse.host.registry import Hosts
from pilothouse.protocol.audit import AuditEntries
from pilothouse.protocol.catalog import LOCAL_HOST_ID, Usage
from pilothouse.protocol.methods import gateway as m
from pilothouse.protocol.methods.operations import CheckHook, IsAway
from pilothouse.protocol.requests import Away, HookStatus
from pilothouse.store.gateway.audit import AuditLog, Query
from pilothouse.tasks import wait_for
from pilothouse.text import one_line

_SILENT_HOST_SECONDS = 8
_LONGEST_PROBLEM = 2000


@dataclass(frozen=True)
class HostMethods:
    config: LiveConfig
    hosts: Hosts
    chats: ChatService
    control: Control
    audit: AuditLog
    storage_problems: Callable[[], Awaitable[list[str]]]
    demo: bool

    @handler
    async def health(self, _: m.GetHealth, caller: Connection) -> m.Health:
        config, problems = self.config.current, await self.storage_problems()
        warnings = [*problems, *self.config.warnings, *extras.missing(config)]
        label = self.hosts.label(LOCAL_HOST_ID)
        return m.Health(not problems, self.demo, config.codex.supervision.enabled, warnings, label)

    @handler
    async def list_audit(self, asked: m.ListAudit, caller: Connection) -> AuditEntries:
        thread = asked.thread_id and asked.thread_id.strip().lower()
        await self.chats.catch_up()
        return await self.audit.page(
            Query(asked.limit, asked.host_id, thread, asked.since, asked.until, asked.before)
        )

    @handler
    async def list_away(self, _: m.ListAway, caller: Connection) -> list[Away]:
        async def check_hook(host_id: str) -> HookStatus:
            try:
                checking = self.control.perform(caller.sender, CheckHook(host_id=host_id))
                return await wait_for(checking, _SILENT_HOST_SECONDS)
            except RefusedError as error:
                return HookStatus("unknown", f"The hook could not be checked. {error}")
            except TimeoutError:
                return HookStatus("unknown", "The hook could not be checked in time.")

        async def ask(host_id: str) -> Away | None:
            try:
                asking = self.control.perform(caller.sender, IsAway(host_id=host_id))
                away = await wait_for(asking, _SILENT_HOST_SECONDS)
            except (RefusedError, TimeoutError):
                return None
            hook = await check_hook(host_id)
            problem = None if hook.state == "working" else one_line(hook.message[:_LONGEST_PROBLEM])
            return Away(host_id, self.hosts.label(host_id), away, hook.state, problem)

        return list(filter(None, await asyncio.gather(*map(ask, self.hosts.runners()))))

    @handler
    async def list_usage(self, asked: m.ListUsage, caller: Connection) -> list[Usage]:
        async def ask(host: CatalogHost) -> Usage:
            usage = Usage(host.host_id, host.label, [])
            with suppress(RefusedError, TimeoutError):
                usage.limits = await wait_for(host.usage(), _SILENT_HOST_SECONDS)
            return usage

        hosts = self.hosts.catalogs([asked.host_id] if asked.host_id else None)
        return await asyncio.gather(*map(ask, hosts))
