"""The real OpenClaw as a process, on a home of its own."""

import asyncio
import os
import shutil
import signal
from contextlib import suppress

from interop.installation import write_settings
from tests.kit.gateway import Outcome, eventually, merged

_PATIENCE_SECONDS = 300
_PARTING_SECONDS = 20


class OpenClaw:
    token = "interop-token"

    def __init__(self, installation, folder, codex_home, more_settings=None):
        self._command = installation.command
        self._scratch, self._log = folder / "tmp", folder / "openclaw.log"
        self._scratch.mkdir(parents=True)
        self._home = shutil.copytree(installation.template, folder / "home", symlinks=True)
        self._env = installation.environment(self._home, self._scratch)
        self._env["CODEX_HOME"] = str(codex_home)
        self._processes = []
        codex = {"sessionCatalog": {"enabled": True}, "supervision": {"enabled": True}}
        settings = {
            "gateway": {
                "mode": "local",
                "auth": {"mode": "token", "token": self.token},
                "nodes": {"pairing": {"autoApproveLocal": False}},  # As for another machine.
            },
            "plugins": {"entries": {"codex": {"enabled": True, "config": codex}}},
        }
        write_settings(self._home, merged(settings, more_settings or {}))

    @property
    def output(self):
        return self._log.read_text() if self._log.exists() else ""

    @property
    def pid(self):
        return self._server.pid

    async def cli(self, *arguments):
        pipe = asyncio.subprocess.PIPE
        process = await self._spawn(arguments, {}, stdout=pipe, stderr=pipe)
        out, err = await process.communicate()
        return Outcome(process.returncode, out.decode(), err.decode())

    async def serve(self, *arguments, **env):
        with self._log.open("a") as log:
            self._server = await self._spawn(arguments, env, stdout=log, stderr=log)

    async def until(self, condition):
        """Wait for something that the gateway or node is to bring about."""

        async def reached():
            assert self._server.returncode is None, "OpenClaw has ended."
            await asyncio.sleep(0.5)
            return await condition()

        return await eventually(reached, _PATIENCE_SECONDS)

    async def close(self):
        for process in self._processes:
            _signal_group(process, signal.SIGTERM)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _PARTING_SECONDS)
            _signal_group(process, signal.SIGKILL)
            await process.wait()
        for large in (self._scratch, self._home):  # Each holds copies of the plugin.
            shutil.rmtree(large, ignore_errors=True)

    async def _spawn(self, arguments, env, **streams):
        process = await asyncio.create_subprocess_exec(
            *(self._command, *arguments),
            env=self._env | env,
            cwd=self._home,
            stdin=asyncio.subprocess.DEVNULL,
            start_new_session=True,
            **streams,
        )
        self._processes.append(process)
        return process


def _signal_group(process, number):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)
