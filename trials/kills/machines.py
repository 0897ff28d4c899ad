"""A gateway and a controlled node, and killing any process of theirs."""

import asyncio
import shutil
import socket
from contextlib import suppress

import psutil

from pilothouse.demo.home import Exchange, ScratchHome
from pilothouse.demo.work import Command
from tests.kit.codex import CODEX, OtherCodex
from trials.kills.commits import make_repository

SOURCES = 8
SPARES = 6


class Machine:
    """`program` is the gateway or the node. Sources are continued, and spares archived."""

    def __init__(self, name, program, home, model, *arguments):
        self.name, self.program = name, program
        self.project = program.state.with_name("work")
        self.project.mkdir()
        agents = ScratchHome(program.state / "agents" / "main" / "codex-home", model.url)
        self.homes = {"user": home.path, "agent": agents.path}
        stored = [
            home.store([_exchange(n)], cwd=self.project, at=1_780_000_000 + n)
            for n in range(SOURCES + SPARES)
        ]
        self.repository = make_repository(program.state.with_name("repository"))
        self.coded = home.store([_exchange(0)], cwd=self.repository.path, at=1_779_000_000)
        self.sources, self.spares = stored[:SOURCES], stored[SOURCES:]
        self.rollouts = {thread.id: thread.rollout.read_bytes() for thread in [*stored, self.coded]}
        self.terminal = None
        """A Codex of the user's own, which is never killed. It holds the sessions in `held`."""
        self.held = []
        self._arguments = arguments
        self._ever_seen = set()

    def codex(self, home):
        for child in psutil.Process(self.program.process.pid).children():
            with suppress(psutil.Error):
                if child.environ().get("CODEX_HOME") == str(self.homes[home]):
                    return child
        return None

    def indexer(self):
        for child in psutil.Process(self.program.process.pid).children():
            with suppress(psutil.Error):
                if "pilothouse.search.worker" in child.cmdline():
                    return child
        return None

    async def kill(self, victim):
        """Kill the program, its indexer, or the Codex of a home. Say if it was there to kill."""
        assert self.program.process.returncode is None, f"It ended:\n{self.program.output}"
        self._ever_seen.update(self.program.descendants())
        if victim == "program":
            self.program.process.kill()
            await self.program.process.wait()
            # As under systemd, nobody waits for its children to go.
            await self.program.launch(*self._arguments, ready="")
            return True
        with suppress(psutil.NoSuchProcess):
            if process := self.indexer() if victim == "indexer" else self.codex(victim):
                process.kill()
                return True
        return False

    async def lose_index(self):
        await self.program.stop()
        shutil.rmtree(self.program.state / "search")
        await self.program.launch(*self._arguments, ready="Listening on|Connected to")

    def processes(self):
        """Give all that it started and that still runs. An orphan is known by its environment."""
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_ours = process in self._ever_seen or (
                    process.environ().get("TMPDIR") == self.program.env["TMPDIR"]
                )
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.add(process)
        return found

    async def end(self):
        if self.terminal:
            await self.terminal.close()
        with suppress(TimeoutError):
            await self.program.stop()
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _exchange(number):
    """Work makes a thread paginated. A fork points to such a source, and copies a legacy one."""
    return Exchange(f"Source {number}", "Done", work=[Command("ls")] * (number % 4 < 2))


def two_machines(gateway, home, node, model):
    with socket.create_server(("127.0.0.1", 0)) as free:  # The node must find it again.
        port = free.getsockname()[1]
    gateway.configure({"gateway": {"port": port}}, appServer={"command": CODEX})
    node.configure(sessionCatalog={"contentSearch": True})
    here = Machine("gateway", gateway, home, model, "gateway")
    there = Machine("node", node, node.home, model, "node", "run", "--allow-control")
    here.other, there.other = there, here
    return [here, there]


async def start(machines):
    """Have each home indexed, since a kill during that locks every Codex out of it."""
    gateway, node = (machine.program for machine in machines)
    client = await gateway.start()
    await node.join(gateway, client, control=True)
    await asyncio.gather(
        *(
            client.list_models(host_id=machine.program.host_id, home=home)
            for machine in machines
            for home in machine.homes
        )
    )
    for machine in machines:
        machine.terminal = await OtherCodex.start(machine.homes["user"])
