"""Who is looking at the catalog. Hosts are followed only while someone is."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from functools import partial

from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import LOCAL_HOST_ID

_LATELY_SECONDS = 60
_SECONDS_A_SUBSCRIBER = 0.003  # About what its answer to one notice costs the gateway.


class Viewers:
    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts
        self.of_overview: dict[Hashable, Callable[[], None]] = {}
        self._listeners: list[tuple[Callable[[str], None], Callable[[], None]]] = []
        self._subscribers: dict[Hashable, Callable[[str], None]] = {}
        self._listers: dict[Hashable, asyncio.TimerHandle] = {}
        self._following: dict[str, ExitStack] = {}
        self._untold: dict[str, None] = {}
        self._resting = False
        hosts.on_change(self._came_or_went)

    def on_change(self, host_changed: Callable[[str], None], unheard: Callable[[], None]) -> None:
        """Hear of each change at once, and of the start and end of each time in which none is."""
        self._listeners.append((host_changed, unheard))

    def followed_overview(self, viewer: Hashable, changed: Callable[[], None]) -> None:
        self.of_overview[viewer] = changed
        self._update()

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
        self.of_overview.pop(viewer, None)
        self._stopped_listing(viewer)

    def _stopped_listing(self, viewer: Hashable) -> None:
        if timer := self._listers.pop(viewer, None):
            timer.cancel()
        self._update()

    def _update(self) -> None:
        anyone = bool(self._subscribers or self._listers or self.of_overview)
        if anyone != bool(self._following):
            for host in self._hosts.catalogs():
                self._set_followed(host.host_id, anyone)
            for _, unheard in self._listeners:
                unheard()

    def _came_or_went(self, host_id: str) -> None:
        self._set_followed(host_id, bool(self._following) and host_id in self._hosts)
        self._changed(host_id)

    def _set_followed(self, host_id: str, followed: bool) -> None:
        if followed and host_id not in self._following:
            changes = self._hosts.catalog(host_id).following(partial(self._changed, host_id))
            self._following.setdefault(host_id, ExitStack()).enter_context(changes)
        elif not followed and host_id in self._following:
            self._following.pop(host_id).close()

    def _changed(self, host_id: str) -> None:
        """Every subscriber lists a host that changed, so nodes' changes are told in turn."""
        for host_changed, _ in self._listeners:
            host_changed(host_id)
        if host_id == LOCAL_HOST_ID:
            self._tell(host_id)
        else:
            self._untold[host_id] = None
            if not self._resting:
                self._tell_next()

    def _tell_next(self) -> None:
        self._resting = bool(self._untold)
        if self._untold:
            del self._untold[host_id := next(iter(self._untold))]
            rest = _SECONDS_A_SUBSCRIBER * len(self._subscribers)
            asyncio.get_running_loop().call_later(rest, self._tell_next)
            self._tell(host_id)

    def _tell(self, host_id: str) -> None:
        for tell in list(self._subscribers.values()):
            tell(host_id)
