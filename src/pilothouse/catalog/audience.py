"""Who is looking at the catalog. Hosts are watched only while someone is."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from functools import partial

from pilothouse.host.registry import Hosts

_LATELY_SECONDS = 60


class Audience:
    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts
        self._subscribers: dict[Hashable, Callable[[str], None]] = {}
        self._listers: dict[Hashable, asyncio.TimerHandle] = {}
        self._watches: ExitStack | None = None

    def subscribed(self, viewer: Hashable, host_changed: Callable[[str], None]) -> None:
        self._subscribers[viewer] = host_changed
        self._update()

    def listed(self, viewer: Hashable) -> None:
        if timer := self._listers.get(viewer):
            timer.cancel()
        loop = asyncio.get_running_loop()
        self._listers[viewer] = loop.call_later(_LATELY_SECONDS, self._stopped_listing, viewer)
        self._update()

    def left(self, viewer: Hashable) -> None:
        self._subscribers.pop(viewer, None)
        self._stopped_listing(viewer)

    def _stopped_listing(self, viewer: Hashable) -> None:
        if timer := self._listers.pop(viewer, None):
            timer.cancel()
        self._update()

    def _update(self) -> None:
        anyone = bool(self._subscribers or self._listers)
        if anyone and self._watches is None:
            self._watches = ExitStack()
            for host in self._hosts.catalogs():
                self._watches.enter_context(host.watch(partial(self._changed, host.host_id)))
        elif not anyone and self._watches is not None:
            self._watches.close()
            self._watches = None

    def _changed(self, host_id: str) -> None:
        for tell in list(self._subscribers.values()):
            tell(host_id)
