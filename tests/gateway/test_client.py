"""The client, when what answers is not a Pilothouse gateway."""

import json

import pytest
from websockets.asyncio.server import serve

from pilothouse import Client, ConnectionFailedError


@pytest.mark.parametrize(
    "payload",
    [b"null", b'{"catalogs": 7}', b'{"catalogs": [{"id": "\xff"}]}'],
    ids=["nothing", "another shape", "not text"],
)
async def test_an_answer_that_cannot_be_read_names_its_method(payload):
    async def answer(socket):
        async for frame in socket:
            request = json.loads(frame)
            result = b"{}" if request["method"] == "connect" else payload
            await socket.send(
                b'{"type":"res","ok":true,"id":"%s","payload":%s}'
                % (request["id"].encode(), result)
            )

    async with serve(answer, "127.0.0.1", 0) as server:
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with Client(url, token="any") as client:
            with pytest.raises(ConnectionFailedError, match=r"catalog\.list was not understood"):
                await client.list_threads()
