"""The methods about a host as a whole: whether its operator is away, and its usage limits."""

import asyncio
from contextlib import suppress

from pilothouse.errors import RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.host.interfaces import CatalogHost
from pilothouse.host.operations import IsAway, SetAway
from pilothouse.protocol.catalog import LOCAL_HOST_ID, Usage, Usages
from pilothouse.protocol.requests import Away, Aways
from pilothouse.protocol.shape import Done
from pilothouse.tasks import wait_for

_SILENT_HOST_SECONDS = 8


async def list_away(call: Call, params: Params) -> Aways:
    """Only a host that allows control, and answers, is listed."""

    async def ask(host_id: str) -> Away | None:
        with suppress(RefusedError, TimeoutError):
            away = await wait_for(call.on_host(host_id, IsAway()), _SILENT_HOST_SECONDS)
            return Away(host_id, call.gateway.hosts.standing(host_id)[0], away)
        return None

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
