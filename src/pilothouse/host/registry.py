"""The hosts that a gateway has."""

from collections.abc import Callable, Collection, Mapping

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost, RunnerHost
from pilothouse.protocol.ids import short_host_id
from pilothouse.protocol.refusals import read_only


class Hosts:
    def __init__(self, catalog: CatalogHost, runner: RunnerHost) -> None:
        self._catalogs = {catalog.host_id: catalog}
        self._runners = {runner.host_id: runner}
        self._listeners: list[Callable[[str], None]] = []
        self._action_listeners: list[Callable[[str], None]] = []

    def __contains__(self, host_id: str) -> bool:
        return host_id in self._catalogs

    def on_change(self, listener: Callable[[str], None]) -> None:
        """Hear the id of each host that is added or removed, or gains or loses control."""
        self._listeners.append(listener)

    def on_action(self, listener: Callable[[str], None]) -> None:
        """Hear of each host whose threads we may just have changed, before it says so itself."""
        self._action_listeners.append(listener)

    def acted_on(self, host_id: str) -> None:
        for listener in self._action_listeners:
            listener(host_id)

    def add(self, host: CatalogHost) -> None:
        self._catalogs[host.host_id] = host
        self._tell(host.host_id)

    def remove(self, host_id: str) -> None:
        if self._catalogs.pop(host_id, None):
            self._tell(host_id)

    def catalog(self, host_id: str) -> CatalogHost:
        if host_id not in self._catalogs:
            raise RefusedError(
                Reason.NOT_FOUND,
                f"There is no machine {host_id}. Use gateway:local for the gateway, or see "
                "Machines in the page or `pilothouse nodes list`.",
            )
        return self._catalogs[host_id]

    def named(self, name: str) -> list[CatalogHost]:
        """Give the hosts that someone may mean by a label, or by an id or its start."""
        typed = name.strip().casefold()
        return [
            host
            for host in self._catalogs.values()
            if typed in (host.label.casefold(), host.host_id.partition(":")[2])
            or host.host_id.startswith((typed, f"node:{typed}"))
        ]

    def catalogs(self, host_ids: Collection[str] | None = None) -> list[CatalogHost]:
        """A host that has gone must not fail a request for the others."""
        wanted = dict.fromkeys(host_ids or self._catalogs)
        known = [host_id for host_id in wanted if host_id in self._catalogs]
        return [self.catalog(host_id) for host_id in known or wanted]

    def runner(self, host_id: str) -> RunnerHost:
        if host_id not in self._runners:
            if not host_id.startswith("node:"):  # A chat outlives its node's pairing.
                self.catalog(host_id)
            raise read_only()
        return self._runners[host_id]

    def set_runner(self, host_id: str, runner: RunnerHost | None) -> None:
        if runner:
            self._runners[host_id] = runner
        else:
            del self._runners[host_id]
        self._tell(host_id)

    def label(self, host_id: str) -> str:
        host = self._catalogs.get(host_id)
        return host.label if host else short_host_id(host_id)

    def why_unreachable(self, host_id: str) -> Reason | None:
        if host_id not in self._runners:
            return Reason.HOST_READ_ONLY
        return None if self._runners[host_id].is_reachable else Reason.NODE_OFFLINE

    def runners(self) -> Mapping[str, RunnerHost]:
        return self._runners

    def _tell(self, host_id: str) -> None:
        for listener in self._listeners:
            listener(host_id)
