import asyncio
import json
import os
import shutil
import socket
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.kit.gateway import eventually
from tests.kit.telegram import TOKEN, Telegram


@pytest.fixture
async def telegram(gateway):
    """A bot that hears the users 7 and 8."""
    with Telegram() as telegram:
        bot = {"botToken": TOKEN, "apiRoot": telegram.url, "allowFrom": [" 7 ", "tg:8", "@ada"]}
        gateway.configure({"channels": {"telegram": bot}})
        yield telegram
        await gateway.stop()
    assert telegram.violations == []
    assert "secret" not in gateway.output


class Ntfy:
    """A real ntfy server, which has its address before it is started."""

    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._address = f"127.0.0.1:{probe.getsockname()[1]}"
        self._program, self._settings, self._process = program, folder / "ntfy.yml", None

    def url(self, topic="news"):
        return f"ntfy://{self._address}/{topic}?mode=private"

    async def start(self, refusing=()):
        settings = {"listen-http": self._address, "visitor-request-limit-burst": 100_000}
        settings["disallowed-topics"] = list(refusing)
        self._settings.write_text(json.dumps(settings))
        self._process = await asyncio.create_subprocess_exec(
            self._program, "serve", "--config", self._settings, env={}
        )

    async def stop(self):
        if self._process:
            self._process.kill()
            await self._process.wait()

    async def received(self, count, topic="news"):
        """Give all that a topic has, once that is at least so many."""

        def read():
            address = f"http://{self._address}/{topic}/json?poll=1"
            try:
                with build_opener(ProxyHandler({})).open(address) as response:
                    return [json.loads(line) for line in response]
            except OSError:
                return []

        async def enough():
            found = await asyncio.to_thread(read)
            return len(found) >= count and found

        return await eventually(enough, 40)


@pytest.fixture
async def ntfy(gateway, tmp_path):
    places = os.pathsep.join([os.environ["PATH"], f"{sys.prefix}/ntfy/bin"])
    if not (program := shutil.which("ntfy", path=places)):
        pytest.skip("There is no ntfy server. Put one on PATH, or run `make ntfy` with micromamba.")
    ntfy = Ntfy(program, tmp_path)
    gateway.configure({"notifications": {"urls": [ntfy.url()]}})
    yield ntfy
    await ntfy.stop()
