"""The hosts that a gateway has."""

from collections.abc import Collection

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost, RunnerHost


class Hosts:
    def __init__(self, catalog: CatalogHost, runner: RunnerHost) -> None:
        self._catalogs = {catalog.host_id: catalog}
        self._runners = {runner.host_id: runner}

    def catalog(self, host_id: str) -> CatalogHost:
        if host_id not in self._catalogs:
            raise RefusedError(
                Reason.NOT_FOUND,
                f"There is no host {host_id}. The hosts are {', '.join(self._catalogs)}.",
            )
        return self._catalogs[host_id]

    def catalogs(self, host_ids: Collection[str] | None = None) -> list[CatalogHost]:
        """A host that has gone must not fail a request for the others."""
        wanted = dict.fromkeys(host_ids or self._catalogs)
        known = [host_id for host_id in wanted if host_id in self._catalogs]
        return [self.catalog(host_id) for host_id in known or wanted]

    def runner(self, host_id: str) -> RunnerHost:
        return self._runners[self.catalog(host_id).host_id]

    def runners(self) -> list[RunnerHost]:
        return list(self._runners.values())
