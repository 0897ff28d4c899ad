"""A gateway as a real process, and the commands that talk to it."""

import asyncio
import json
import os
import re
import resource
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pilothouse import Client
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from tests.kit.codex import environment

PILOTHOUSE = str(Path(sys.executable).with_name("pilothouse"))
_EARLY = ("PYTHON", "LC_", "TZ")  # Variables that Python reads as it starts.


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


class Gateway:
    fork_server = None
    """The tests set one. Benchmarks and trials start each process as a user would."""

    def __init__(self, state: Path, codex_home: Path, command: str):
        state.mkdir()
        self.state = state
        self.front, self.host_id = self, LOCAL_HOST_ID  # A `RemoteHost` has others.
        self.config_file = state / "pilothouse.json5"
        self.agent_home = state / "agents" / "main" / "codex-home"
        self.config = {"gateway": {"port": 0}}
        self.env = environment(codex_home) | {
            "PILOTHOUSE_HOME": str(state),
            "TMPDIR": str(state.parent / "tmp"),
            "LANG": "C.UTF-8",
        }
        Path(self.env["TMPDIR"]).mkdir(exist_ok=True)
        self.prefix, self.program = (), PILOTHOUSE
        self.output = ""
        self.process = None
        self._clients = []
        self._printed = asyncio.Condition()
        self.configure(
            sessionCatalog={"promptTitles": True},
            supervision={"enabled": True},
            appServer={"command": command},
        )

    def configure(self, root=None, **codex):
        """Change the file. Keywords go in the Codex plugin's section, and `root` at the top."""
        section = {"plugins": {"entries": {"codex": {"config": codex}}}}
        self.config = merged(merged(self.config, section), root or {})
        self.config_file.write_text(json.dumps(self.config))

    async def reconfigure(self, root=None, **codex):
        since = len(self.output)
        self.configure(root, **codex)
        await self.printed("Applied the changes", since)

    async def launch(self, *arguments, ready):
        since = len(self.output)
        self.process = await self._spawn(arguments, self.env, merge_errors=True)
        self._reading = asyncio.create_task(self._read(self.process))
        return await self.printed(ready, since)

    async def start(self):
        """Start serving, and give a client with every scope."""
        self.url = (await self.launch("gateway", ready=r"Listening on (\S+)"))[1]
        return await self.connect()

    async def printed(self, pattern, since=0):
        def search():
            return re.search(pattern, self.output[since:])

        async with self._printed:
            await self._printed.wait_for(lambda: search() or self.process.stdout.at_eof())
        assert search(), f"The gateway ended without printing {pattern!r}:\n{self.output}"
        return search()

    @property
    def token(self):
        return json.loads((self.state / "gateway.json").read_text())["token"]

    async def connect(self, token=None, kind=Client, **options):
        client = await kind(self.url, token or self.token, **options).__aenter__()
        self._clients.append(client)
        return client

    async def disconnect_clients(self):
        while self._clients:
            await self._clients.pop().__aexit__()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def codex(self):
        """Give the process of the real Codex."""
        return next(child for child in self.descendants() if child.name() == "codex")

    async def stop(self, kill=False):
        if self.process and self.process.returncode is None:
            children = []
            # It may be ending by itself just now, as a revoked node does.
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                children = self.descendants()
                self.process.kill() if kill else self.process.terminate()
            await self.process.wait()
            await self._reading
            await self.disconnect_clients()
            await all_ended(children)

    async def restart(self, kill=False):
        await self.stop(kill)
        return await self.start()

    async def cli(self, *arguments, stdin="", **env):
        process = await self._spawn(arguments, self.env | env, merge_errors=False)
        out, err = await process.communicate(stdin.encode())
        assert b"Traceback" not in err, err.decode()
        return Outcome(process.returncode, out.decode(), err.decode())

    async def _spawn(self, arguments, env, *, merge_errors):
        command = [*self.prefix, self.program, *map(os.fspath, arguments)]
        is_read_at_start = env["LANG"] != "C.UTF-8" or any(n.startswith(_EARLY) for n in env)
        if self.fork_server and command[0] == PILOTHOUSE and not is_read_at_start:
            return await self.fork_server.start(command, env, merge_errors=merge_errors)
        return await asyncio.create_subprocess_exec(
            *command,
            env=env,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT if merge_errors else asyncio.subprocess.PIPE,
            start_new_session=True,
        )

    async def _read(self, process):
        while True:
            line = await process.stdout.readline()
            self.output += line.decode()
            async with self._printed:
                self._printed.notify_all()
            if not line:
                return


async def all_ended(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE and process.is_running()
        except psutil.NoSuchProcess:
            return False

    await eventually(lambda: not any(map(running, processes)))


async def eventually(condition, seconds=20):
    """For the few things that announce nothing, such as a stranger's exit or a new socket."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := await result if asyncio.iscoroutine(result) else result:
                return result
            await asyncio.sleep(0.02)


@contextmanager
def no_room(program):
    process = psutil.Process(program.process.pid)
    before = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    process.rlimit(resource.RLIMIT_FSIZE, before)
