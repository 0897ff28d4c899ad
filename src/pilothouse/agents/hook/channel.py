"""Where the hook asks. It listens on loopback, and nothing that comes in can answer a request.

A Unix socket would not do: its path is limited to about a hundred bytes.
"""

import asyncio
import hmac
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress

import msgspec

from pilothouse.agents.hook.client import MAX_INPUT_BYTES, NOTE
from pilothouse.state import StateFolder, write_atomically
from pilothouse.tasks import Tasks, unless

_REQUEST_SECONDS = 5


@asynccontextmanager
async def listening(
    state: StateFolder, judge: Callable[[bytes], Awaitable[str | None]]
) -> AsyncIterator[None]:
    """`judge` gives the verdict, or None. It is cancelled when its hook ends."""
    key, proof, tasks = secrets.token_hex(16), secrets.token_hex(16), Tasks()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError):
            async with asyncio.timeout(_REQUEST_SECONDS):
                if not hmac.compare_digest(await reader.readline(), f"{key}\n".encode()):
                    return
                writer.write(f"{proof}\n".encode())
                if (size := int(await reader.readline())) > MAX_INPUT_BYTES:
                    return
                request = await reader.readexactly(size)
            if verdict := await unless(_hung_up(reader), judge(request)):
                writer.write(f"{verdict}\n".encode())

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tasks.spawn(serve(reader, writer))

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    note = {"port": server.sockets[0].getsockname()[1], "key": key, "proof": proof}
    try:
        write_atomically(state.path / NOTE, msgspec.json.encode(note))
        yield
    finally:
        (state.path / NOTE).unlink(missing_ok=True)
        server.close()
        await tasks.close()


async def _hung_up(reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        await reader.read(1)
