"""A gateway and two nodes, each with a session and a clone of one project that holds its work."""

import asyncio
from contextlib import suppress
from random import Random

from pilothouse import RefusedError
from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command
from tests.kit.gateway import eventually
from tests.kit.repository import Repo

MEGABITS = 4  # So that a fault has time to fall in the sending.
_RECOVERY_SECONDS = 90  # A Codex that keeps dying is started again after 30 s at most.


def work_in(repository):
    asked = ["status", "--short"], ["rev-parse", "HEAD"], ["diff", "--cached"]
    return repository.fingerprint(), [repository.git("--no-optional-locks", *a) for a in asked]


class Machine:
    """A `paginated` thread's branch points to its copy, and a legacy one's copies that again."""

    def __init__(self, name, program, origin, *arguments, paginated):
        self.name, self.program, self._arguments = name, program, arguments
        noise = Random(name).randbytes
        origin.git("clone", ".", str(program.folder / "clone"))
        self.repository = Repo(program.folder / "clone")
        self.repository.commit({f"unpushed on {name}": noise(100_000)})
        self.repository.write({"shared": f"Staged on {name}", "untracked": noise(100_000)})
        self.repository.sh("git add shared; echo Unstaged >>shared")
        self.prompts = [f"Step {number} on {name}" for number in range(20)]
        work = [[Command("ls", noise(10_000).hex())] * paginated for _ in self.prompts]
        exchanges = [Exchange(p, "Done", work=w) for p, w in zip(self.prompts, work, strict=True)]
        self.thread = program.home.store(exchanges, cwd=self.repository.path, at=1_780_000_000)
        self.at_first = self.own_work()
        self.known_keys = set()

    @property
    def host_id(self):
        return self.program.host_id

    def own_work(self):
        return self.thread.rollout.read_bytes(), work_in(self.repository)

    async def kill(self):
        """As under systemd, it is started again at once, and nobody waits for its children."""
        self.program.process.kill()
        await self.program.process.wait()
        await self.program.launch(*self._arguments, ready="Listening on|Connected to")

    async def kill_codex(self):
        codex = self.program.codex()
        codex.kill()
        await eventually(lambda: not codex.is_running())

    def strays(self, chats):
        """Each chat has one of all that a move makes, and no parcel stays."""
        state, git = self.program.state, self.repository.git
        made = {
            "copies": list(self.program.home.path.glob("sessions/*/*/*/*-00000000-0000-8000-*")),
            "folders": list(state.glob("worktrees/*")),
            "worktrees": list(self.repository.path.glob(".git/worktrees/*")),
            "branches": git("for-each-ref", "refs/heads/pilothouse-*").splitlines(),
        }
        for kind, found in made.items():
            if len(found) != len(chats):
                yield f"{self.name} has {len(chats)} chats, and {len(found)} {kind}"
        for left in (*state.glob("parcels/*"), *self.repository.path.glob(".git/**/*.lock")):
            yield f"{self.name} still has {left}"


class Fleet:
    def __init__(self, network):
        self._gateway = gateway = network.gateway
        origin = Repo(gateway.folder / "origin", {"shared": "Committed", "sub/file": "1"})
        as_node = "node", "run", "--allow-control"
        self.machines = [
            Machine("Gateway", gateway, origin, "gateway", paginated=True),
            Machine("Laptop", network.new_node(), origin, *as_node, paginated=False),
            Machine("Server", network.new_node(), origin, *as_node, paginated=True),
        ]

    async def start(self):
        self.client = await self._gateway.start()
        for node in self.machines[1:]:
            await node.program.join(self._gateway, self.client, node.name, control=True)
            node.program.link.shape(MEGABITS)
        await self.recovered()
        for machine in self.machines:  # Codex shows a written thread's turns once it is forked.
            key = await self.client.continue_thread(machine.thread.id, host_id=machine.host_id)
            await self.client.call("sessions.discard", {"key": key})

    async def recovered(self):
        async def answers(machine):
            with suppress(RefusedError):
                return await self.client.list_models(host_id=machine.host_id, home="user")

        await self._gateway.disconnect_clients()
        self.client = await self._gateway.connect()
        for machine in self.machines:
            await eventually(lambda: answers(machine), _RECOVERY_SECONDS)  # noqa: B023

    async def chats_on(self, machine):
        chats = []
        while page := (await self.client.list_chats(offset=len(chats))).sessions:
            chats += page
        return [chat for chat in chats if chat.host_id == machine.host_id]

    async def strays(self):
        return [s for each in self.machines for s in each.strays(await self.chats_on(each))]

    async def is_tidy(self):
        return not await self.strays()

    async def end(self):
        await asyncio.gather(*(machine.program.stop() for machine in self.machines))
