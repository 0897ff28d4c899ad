"""The methods about a host as a whole: whether its operator is away, and its usage limits."""

import asyncio
from contextlib import suppress

from pilothouse.errors import RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.protocol.catalog import LOCAL_HOST_ID, Usage, Usages
from pilothouse.protocol.hosts import CatalogHost
from pilothouse.protocol.operations import CheckHook, IsAway, SetAway
from pilothouse.protocol.requests import Away, Aways, HookStatus
from pilothouse.protocol.shape import Done
from pilothouse.tasks import wait_for
from pilothouse.text import one_line

_SILENT_HOST_SECONDS = 8
_LONGEST_PROBLEM = 2000


async def list_away(call: Call, params: Params) -> Aways:
    """Only a host that allows control, and answers, is listed."""

    async def check_hook(host_id: str) -> HookStatus:
        try:
            return await wait_for(call.on_host(host_id, CheckHook()), _SILENT_HOST_SECONDS)
        except RefusedError as error:
            return HookStatus("unknown", f"The hook could not be checked. {error}")
        except TimeoutError:
            return HookStatus("unknown", "The hook could not be checked in time.")

    async def ask(host_id: str) -> Away | None:
        try:
            away = await wait_for(call.on_host(host_id, IsAway()), _SILENT_HOST_SECONDS)
        except (RefusedError, TimeoutError):
            return None
        hook = await check_hook(host_id)
        problem = None if hook.state == "working" else one_line(hook.message[:_LONGEST_PROBLEM])
        return Away(host_id, call.gateway.hosts.standing(host_id)[0], away, hook.state, problem)

    answers = await asyncio.gather(*map(ask, call.gateway.hosts.runners()))
    return Aways([answer for answer in answers if answer])


class AwayParams(Params):
    away: bool
    host_id: Id = LOCAL_HOST_ID


async def set_away(call: Call, params: AwayParams) -> Done:
    await call.on_host(params.host_id, SetAway(away=params.away))
    return Done(ok=True)


class UsageParams(Params):
    host_id: Id | None = None


async def list_usage(call: Call, params: UsageParams) -> Usages:
    async def ask(host: CatalogHost) -> Usage:
        with suppress(RefusedError, TimeoutError):
            return Usage(
                host.host_id, host.label, await wait_for(host.usage(), _SILENT_HOST_SECONDS)
            )
        return Usage(host.host_id, host.label, [])

    hosts = call.gateway.hosts.catalogs([params.host_id] if params.host_id else None)
    return Usages(await asyncio.gather(*map(ask, hosts)))
