"""A connection to the Codex of one home, which is made when it is first needed."""

from collections.abc import Callable

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.binary import login_required
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import UnavailableError
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.codex.driver.leases import ThreadLeases
from pilothouse.config import switches
from pilothouse.errors import RefusedError
from pilothouse.tasks import Tasks


class Connection:
    """It starts Codex when it is first used, and has it stop while it is forbidden."""

    def __init__(
        self, endpoint: Endpoint, tasks: Tasks, default: "Connection | None" = None
    ) -> None:
        self.endpoint = endpoint
        self.server = AppServer(endpoint)
        self.leases = ThreadLeases(tasks)
        self.default = default
        """Only the agent's own home has one: the connection to the user's default home."""
        self._used = False
        self._refusal: RefusedError | None = None
        self._logged_in: Codex | None = None
        self.on_connected: Callable[[Codex], object] = lambda codex: None
        self.server.add_listener(self)

    def forbid(self, refusal: RefusedError | None) -> None:
        self._refusal = refusal
        self.server.set_wanted(self._used and not refusal)

    def start(self) -> None:
        self._used = True
        self.server.set_wanted(not self._refusal)

    def stop(self) -> None:
        self._used = False
        self.server.set_wanted(False)

    async def connect(self) -> Codex:
        switches.require(self._refusal and RefusedError(self._refusal.reason, str(self._refusal)))
        if not self._used and self.default and self.default.endpoint.home == self.endpoint.home:
            await self.default.connect()  # Two first starts on one home would race to index it.
        self.start()
        return await self.server.connect()

    def follow_upgrade(self) -> None:
        """Once its files have gone, a Codex can no longer run a command in its sandbox."""
        installation = self.server.installation
        if installation.has_changed and not self.leases.by_chat:
            self.server.restart()
        elif installation.is_gone:
            raise UnavailableError(
                "Codex was upgraded, and the old one still runs a turn or background work. "
                "Wait for that to end, or stop it, and then send again."
            )

    async def require_login(self, codex: Codex) -> None:
        """Ask first, since a turn with no login takes a quarter of a minute to fail."""
        if codex is not self._logged_in and not await codex.logged_in():
            raise await login_required(self.endpoint)
        self._logged_in = codex

    def connected(self, codex: Codex) -> None:
        self.on_connected(codex)

    def received(self, codex: Codex, incoming: Incoming) -> None:
        if incoming.method == "error":
            self._logged_in = None  # The login may have expired.
        self.leases.received(codex, incoming)

    def disconnected(self) -> None:
        self.leases.disconnected()
