"""A link on loopback that can be made slow, or cut."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit


class Proxy:
    def __init__(self, port: int) -> None:
        self.url = ""
        self.round_trip = 0.0
        self._port = port
        self._whole = asyncio.Event()
        self._writers: list[asyncio.StreamWriter] = []
        self.mend()

    def cut(self) -> None:
        """A new connection then waits for `mend`, so the node's backing off costs no time."""
        self._whole.clear()
        while self._writers:
            self._writers.pop().transport.abort()

    def mend(self) -> None:
        self._whole.set()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await self._whole.wait()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [writer, far_writer]
        await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Bytes are delayed but not held to a rate, as on a long, wide line."""
        on_the_way = asyncio.Queue[tuple[float, bytes]]()

        async def deliver() -> None:
            while (piece := await on_the_way.get())[1]:
                await asyncio.sleep(piece[0] - time.monotonic())
                if not writer.is_closing():
                    writer.write(piece[1])
            writer.close()

        async def take() -> None:
            with suppress(ConnectionError):
                while data := await reader.read(1 << 20):
                    on_the_way.put_nowait((time.monotonic() + self.round_trip / 2, data))
            on_the_way.put_nowait((0, b""))

        await asyncio.gather(take(), deliver())


@asynccontextmanager
async def proxy_to(url: str) -> AsyncIterator[Proxy]:
    proxy = Proxy(int(urlsplit(url).port or 0))
    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as server:
        proxy.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield proxy
        finally:
            proxy.cut()
