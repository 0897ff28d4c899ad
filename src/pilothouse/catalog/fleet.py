"""Asking every host at once, so that one host's trouble stays its own."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from functools import partial

import msgspec

from pilothouse.catalog.chat_names import ChatNames
from pilothouse.catalog.concurrency import Coalescer, Limiter
from pilothouse.catalog.marks import MarkStore
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost, FindQuery, ListQuery
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import (
    AGENTS,
    CATALOG_ID,
    Catalog,
    CatalogId,
    Host,
    HostError,
    Match,
)
from pilothouse.protocol.refusals import after_its_name
from pilothouse.search.query import Query, parse
from pilothouse.tasks import log_bug, wait_for

_SILENT_HOST_SECONDS = 8
_SEARCHING_HOST_SECONDS = 24  # An older node reads every rollout.
_CODES = (
    Reason.APP_SERVER_STARTING,
    Reason.APP_SERVER_UNAVAILABLE,
    Reason.NODE_OFFLINE,
    Reason.CONTENT_SEARCH_DISABLED,
    Reason.NODE_OUTDATED,
    Reason.POLICY_BLOCKED,
)


class Fleet:
    def __init__(self, hosts: Hosts, chat_names: ChatNames, marks: MarkStore) -> None:
        self._hosts = hosts
        self._chat_names = chat_names
        self._marks = marks
        self._coalescer = Coalescer[Host]()
        self._limiter = Limiter()

    async def pages(
        self,
        query: ListQuery | FindQuery,
        host_ids: Collection[str] | None,
        cursors: Mapping[str, str],
        answered: Callable[[Catalog], None],
    ) -> Catalog:
        hosts, catalog_id = self._hosts.catalogs(host_ids), CATALOG_ID
        if isinstance(query, ListQuery):
            catalog_id = query.catalog_id or CATALOG_ID
            hosts = [host for host in hosts if _has(host, catalog_id)]
        else:
            hosts = self._fitting(hosts, parsed := parse(query.text))
            query.tagged = await self._tagged(parsed.tags)
        alone = len(hosts) == 1

        async def ask(host: CatalogHost) -> Host:
            own_query = msgspec.structs.replace(query, cursor=cursors.get(host.host_id))
            # A bad cursor is the caller's fault, but must not cost them the other hosts' rows.
            fetch = partial(page_of, host, own_query, blame_caller=alone)
            question = (host.host_id, repr(own_query), alone)
            page = await self._coalescer.answer(question, fetch)
            if isinstance(query, FindQuery):
                await self._chat_names.put_in(host.host_id, page.sessions)
            for row in page.sessions:
                self._marks.put_in(host.host_id, row)
            answered(_catalog(catalog_id, [page]))
            return page

        pages = [await ask(hosts[0])] if alone else await self._limiter.map(ask, hosts)
        return _catalog(catalog_id, pages)

    async def resolve(self, fragment: str, host_id: str | None) -> list[Match]:
        async def ask(host: CatalogHost) -> list[Match]:
            return [Match(host.host_id, thread_id) for thread_id in await host.resolve(fragment)]

        if host_id:
            return await ask(self._hosts.catalog(host_id))
        asked = (wait_for(ask(host), _SILENT_HOST_SECONDS) for host in self._hosts.catalogs())
        answers = await asyncio.gather(*asked, return_exceptions=True)
        return [match for matches in answers if isinstance(matches, list) for match in matches]

    async def _tagged(self, tags: Collection[str]) -> frozenset[str]:
        places = self._marks.where(lambda marks: set(marks.tags) & set(tags)) if tags else []
        keys = [place.id for place in places if not place.home_id]
        return frozenset(
            place.id for place in places if place.home_id
        ) | await self._chat_names.threads_of(keys)

    def _fitting(self, hosts: list[CatalogHost], query: Query) -> list[CatalogHost]:
        """Leave out the hosts that a query's filters rule out."""
        if query.agents:
            hosts = [host for host in hosts if any(id_ in query.agents for id_ in host.catalog_ids)]
        named = {host.host_id for name in query.hosts for host in self._hosts.named(name)}
        return [host for host in hosts if host.host_id in named or not query.hosts]


def _has(host: CatalogHost, catalog_id: str) -> bool:
    """Our own machine always has Codex, and would look at the disk to name the others."""
    return (catalog_id == CATALOG_ID and host.kind != "node") or catalog_id in host.catalog_ids


async def page_of(host: CatalogHost, query: ListQuery | FindQuery, *, blame_caller: bool) -> Host:
    page = Host(host.host_id, host.label, host.kind, connected=True, sessions=[])
    unavailable = Reason.APP_SERVER_UNAVAILABLE
    if host.kind == "node":
        page.node_id, unavailable = host.host_id.removeprefix("node:"), Reason.NODE_INVOKE_FAILED
    try:
        if isinstance(query, FindQuery):
            found = await wait_for(host.find(query), _SEARCHING_HOST_SECONDS)
        else:
            found = await wait_for(host.list_rows(query), _SILENT_HOST_SECONDS)
        page.sessions, page.next_cursor = found.rows, found.next_cursor
        page.indexing, page.folders, page.homes = found.indexing, found.folders, found.homes
        page.progress, page.notice = found.progress, found.notice
    except TimeoutError:
        page.error = HostError(unavailable, "It did not answer in time. Try again.")
    except RefusedError as error:
        if error.reason == Reason.BAD_CURSOR and query.cursor and blame_caller:
            raise
        page.connected = error.reason != Reason.NODE_OFFLINE
        code = error.reason if error.reason in _CODES else unavailable
        page.error = HostError(code, after_its_name(error))
    except Exception as error:
        log_bug(error)
        page.error = HostError(
            unavailable, "Its sessions could not be listed. See the gateway's log."
        )
    return page


def _catalog(id_: CatalogId, hosts: list[Host]) -> Catalog:
    return Catalog(id_, AGENTS[id_], {"continueSession": True, "archive": id_ == CATALOG_ID}, hosts)
