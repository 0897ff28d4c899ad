"""Where a move would arrive on this machine, and whether it can."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pilothouse import disk
from pilothouse.agents.driver import Route
from pilothouse.agents.homes import Homes
from pilothouse.config import switches
from pilothouse.git import transfer
from pilothouse.handlers import handler
from pilothouse.protocol.methods.moves import PlanMove, Terms
from pilothouse.protocol.moves import Code, Departure, Landing
from pilothouse.runner.folders import NAME_ANOTHER, default_folder, require_folder
from pilothouse.runner.moves import clones
from pilothouse.runner.moves.parcels import failing_clearly
from pilothouse.runner.policy import Rules
from pilothouse.runner.projects import Projects
from pilothouse.store.host.binding import Choices
from pilothouse.store.host.bindings import Bindings


@dataclass(frozen=True)
class Planner:
    homes: Homes
    bindings: Bindings
    projects: Projects
    rules: Callable[[], Rules]

    @handler
    async def plan(self, asked: PlanMove) -> Landing:
        departure, rules = asked.departure, self.rules()
        switches.require(switches.supervision_refusal(rules.config))
        await self.homes.default.driver.histories.require_readable(departure.history)
        landing = await self.landing(departure.code, asked.terms.cwd)
        await self.route(departure, asked.terms, landing.cwd)
        with failing_clearly():
            self.require_room(departure, landing.cwd, 0, 0)
        return landing

    async def landing(self, code: Code | None, named: str | None) -> Landing:
        if code is None:
            self.rules().state.workspace.mkdir(parents=True, exist_ok=True)
            return Landing(require_folder(named or default_folder(self.rules()), NAME_ANOTHER))
        if named:
            clone = await clones.named(named, code)
        else:
            clone = await clones.among(await self._folders_of(code.project.id), code)
        return Landing(str(clone.root), await transfer.known_among(clone, code.commits))

    async def _folders_of(self, project_id: str) -> list[str]:
        summaries = [each for home in self.homes for each in await home.summaries()]
        used = [
            *zip((each.cwd for each in summaries), await self.projects.of(summaries), strict=True),
            *((chat.cwd, chat.project) for chat in self.bindings.all()),
        ]
        return [cwd for cwd, project in used if cwd and project and project.id == project_id]

    async def route(self, departure: Departure, terms: Terms, cwd: str) -> tuple[Route, Choices]:
        """A chat keeps its model and its effort while it keeps its provider."""
        its_own = Route(departure.history.provider, departure.history.model)
        keeps = departure.keeps_model and terms.provider in (None, its_own.provider)
        model = terms.model or (its_own.model if keeps else None)
        route = await self.homes.default.driver.route(its_own, cwd, terms.provider, model)
        effort = departure.effort if keeps and not terms.model else None
        return route, Choices(model=model and route.model, effort=effort)

    def require_room(self, departure: Departure, clone: str, parcel: int, commits: int) -> None:
        checkout = departure.code.checkout_bytes if departure.code else 0
        disk.require_room(
            # Codex keeps the items of a thread a second time, to page them or in a fork.
            (self.homes.default.folder, 2 * departure.history.bytes),
            (self.rules().state.path, parcel + checkout),
            (Path(clone), commits),
        )
