"""The three programs that search a corpus, each asked as its own clients ask it."""

import asyncio
import http.client
import json
import shutil
import socket
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlencode

import psutil

from benchmarks.footprint import until_quiet
from benchmarks.search.corpus import Corpus
from pilothouse import Client
from pilothouse.protocol.catalog import Host
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway

RESULTS = 20
AGENTSVIEW_VERSION = "0.46.1"
_POLL_SECONDS = 0.2

Found = dict[str, str]
"""The snippets of each thread, by its id."""


def missing_peers() -> list[str]:
    """Say how to get each peer that is not installed."""
    missing = []
    if [each.version for each in metadata.distributions(name="agentsview")] != [AGENTSVIEW_VERSION]:
        install = f"{sys.executable} -m pip install agentsview=={AGENTSVIEW_VERSION}"
        missing.append(f"agentsview {AGENTSVIEW_VERSION} is not installed. Run `{install}`.")
    if not shutil.which("rg"):
        missing.append("ripgrep's `rg` is not on PATH. On Debian, run `apt install ripgrep`.")
    return missing


@dataclass
class Pilothouse:
    gateway: Gateway
    client: Client

    @classmethod
    @asynccontextmanager
    async def serve(cls, corpus: Corpus, state: Path) -> AsyncIterator["Pilothouse"]:
        gateway = Gateway(state, corpus.home, CODEX)
        if corpus.is_claudes:
            gateway.configure({"claude": {"home": str(corpus.claude_home)}})
        try:
            yield cls(gateway, await gateway.start())
        finally:
            await gateway.stop()

    @property
    def pid(self) -> int:
        return self.gateway.process.pid

    async def ask(self, text: str) -> Host:
        (host,) = await self.client.search_threads(text, limit=RESULTS)
        assert not host.error, host.error
        assert not (host.progress and host.progress.fault), host.progress
        return host

    async def find(self, text: str) -> Found:
        rows = (await self.ask(text)).sessions
        return {row.thread_id: " ".join(hit.snippet for hit in row.hits) for row in rows}

    find_in_output = find

    async def is_indexing(self) -> bool:
        return (await self.ask("unsaid" * 3)).indexing

    async def settle(self) -> None:
        while await self.is_indexing():  # noqa: ASYNC110 (nothing announces the end)
            await asyncio.sleep(_POLL_SECONDS)
        await until_quiet(self.pid)

    def workers(self) -> list[psutil.Process]:
        return _not_codex(psutil.Process(self.pid).children())

    def memory(self) -> int:
        return _resident([psutil.Process(self.pid), *self.workers()])

    def disk(self) -> int:
        return _size(self.gateway.state / "search")


@dataclass
class Agentsview:
    process: asyncio.subprocess.Process
    connection: http.client.HTTPConnection
    data: Path

    @classmethod
    @asynccontextmanager
    async def serve(cls, corpus: Corpus, folder: Path) -> AsyncIterator["Agentsview"]:
        """Its home is empty, so it meets no other agent's sessions."""
        folder.mkdir()
        port, data = _free_port(), folder / "data"
        variable = "CLAUDE_PROJECTS_DIR" if corpus.is_claudes else "CODEX_SESSIONS_DIR"
        env = {
            "HOME": str(folder),
            variable: str(corpus.sessions),
            "AGENTSVIEW_DATA_DIR": str(data),
            "AGENTSVIEW_TELEMETRY_ENABLED": "0",
            "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        }
        options = "--port", str(port), "--no-browser", "--no-update-check"
        with (folder / "log").open("w") as log:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-m",
                "agentsview",
                "serve",
                *options,
                env=env,
                stdout=log,
                stderr=log,
            )
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                yield cls(process, connection, data)
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()

    @property
    def pid(self) -> int:
        return self.process.pid

    async def find(self, text: str) -> Found:
        return self._get("search", "results", q=text)

    async def find_in_output(self, text: str) -> Found:
        """Its index has only the messages."""
        return self._get("search/content", "matches", pattern=text)

    async def settle(self) -> None:
        await until_quiet(self.pid)

    def memory(self) -> int:
        process = psutil.Process(self.pid)
        return _resident([process, *process.children(recursive=True)])

    def disk(self) -> int:
        return _size(self.data)

    def _get(self, path: str, key: str, **query: str) -> Found:
        """This blocks, since an asynchronous client would add a millisecond to the peer's time."""
        assert self.process.returncode is None, self.data.with_name("log").read_text()
        query |= {"limit": str(RESULTS), "include_one_shot": "true"}  # Else it hides short threads.
        try:
            self.connection.request("GET", f"/api/v1/{path}?{urlencode(query)}")
            response = self.connection.getresponse()
        except ConnectionRefusedError:  # It listens only after its first sync.
            self.connection.close()
            return {}
        body = response.read()
        assert response.status == http.HTTPStatus.OK, body
        rows = json.loads(body)[key] or []
        return {row["session_id"].removeprefix("codex:"): row["snippet"] for row in rows}


class Ripgrep:
    """It only names the files, with no order and no snippets."""

    def __init__(self, corpus: Corpus) -> None:
        self._sessions = corpus.sessions
        self._ids = {str(thread.rollout): thread.id for thread in corpus.threads}

    async def find(self, text: str) -> Found:
        paths = [str(self._sessions)]
        for word in text.split():
            options = "--no-config", "--no-ignore", "--files-with-matches", "--ignore-case", "-F"
            process = await asyncio.create_subprocess_exec(
                "rg", *options, word, *paths, stdout=asyncio.subprocess.PIPE
            )
            if not (paths := (await process.communicate())[0].decode().splitlines()):
                break
        return dict.fromkeys(map(self._ids.__getitem__, paths), "")

    find_in_output = find


async def until_oldest_is_found(engine: Pilothouse | Agentsview, corpus: Corpus) -> None:
    oldest = corpus.threads[0]
    while oldest.id not in await engine.find_in_output(oldest.output_word):  # noqa: ASYNC110
        await asyncio.sleep(_POLL_SECONDS)


def _not_codex(children: Iterable[psutil.Process]) -> list[psutil.Process]:
    kept = []
    for child in children:
        with suppress(psutil.NoSuchProcess):
            if child.name() != "codex":
                kept += [child, *_not_codex(child.children())]
    return kept


def _resident(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
