"""Asking every host at once, so that one host's trouble stays its own."""

import asyncio
from collections.abc import Callable, Collection, Mapping

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost, ListQuery
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import CATALOG_ID, Catalog, Host, HostError, Match
from pilothouse.tasks import log_bug

_SILENT_HOST_SECONDS = 8
_CODES = (Reason.APP_SERVER_STARTING, Reason.APP_SERVER_UNAVAILABLE, Reason.NODE_OFFLINE)


class Fleet:
    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts

    async def list_rows(
        self,
        query: ListQuery,
        host_ids: Collection[str] | None,
        cursors: Mapping[str, str],
        answered: Callable[[Catalog], None],
    ) -> Catalog:
        async def ask(host: CatalogHost) -> Host:
            page = await _page(
                host, msgspec.structs.replace(query, cursor=cursors.get(host.host_id))
            )
            answered(_catalog([page]))
            return page

        return _catalog(await asyncio.gather(*map(ask, self._hosts.catalogs(host_ids))))

    async def resolve(self, fragment: str, host_id: str | None) -> list[Match]:
        async def ask(host: CatalogHost) -> list[Match]:
            try:
                return [
                    Match(host.host_id, thread_id) for thread_id in await host.resolve(fragment)
                ]
            except RefusedError:
                if host_id:
                    raise
                return []

        answers = await asyncio.gather(
            *map(ask, self._hosts.catalogs([host_id] if host_id else None))
        )
        return [match for matches in answers for match in matches]


async def _page(host: CatalogHost, query: ListQuery) -> Host:
    page = Host(host.host_id, host.label, host.kind, connected=True, sessions=[])
    unavailable = Reason.APP_SERVER_UNAVAILABLE
    if host.kind == "node":
        page.node_id, unavailable = host.host_id.removeprefix("node:"), Reason.NODE_INVOKE_FAILED
    try:
        async with asyncio.timeout(_SILENT_HOST_SECONDS):
            found = await host.list_rows(query)
        page.sessions, page.next_cursor, page.indexing = (
            found.rows,
            found.next_cursor,
            found.indexing,
        )
    except TimeoutError:
        page.error = HostError(unavailable, "This host did not answer in time. Try again.")
    except RefusedError as error:
        if (
            error.reason == Reason.BAD_CURSOR and query.cursor
        ):  # The caller's fault, not the host's.
            raise
        page.connected = error.reason != Reason.NODE_OFFLINE
        page.error = HostError(error.reason if error.reason in _CODES else unavailable, str(error))
    except Exception as error:
        log_bug(error)
        page.error = HostError(unavailable, "Listing this host failed. See the gateway's log.")
    return page


def _catalog(hosts: list[Host]) -> Catalog:
    return Catalog(CATALOG_ID, "Codex", {"continueSession": True, "archive": True}, hosts)
