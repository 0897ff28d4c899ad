"""What the client covers, and how it fares when what answers is not a Pilothouse gateway."""

import inspect
import json
import re
import typing

import msgspec
import pytest
from websockets.asyncio.server import serve

import pilothouse
from pilothouse import Client, ConnectionFailedError
from pilothouse.protocol.methods import METHODS

CALLS = {n: c for n, c in inspect.getmembers(Client, inspect.isfunction) if not n.startswith("_")}


def test_every_method_of_the_wire_has_a_typed_call():
    source = "".join(map(inspect.getsource, Client.__mro__[1:-1]))
    built = set(re.findall(r"(\w+)\(", source))
    assert [name for name, each in METHODS.items() if each.request.__name__ not in built] == []


def test_every_call_and_method_has_a_docstring():
    documented = CALLS | {name: method.request for name, method in METHODS.items()}
    assert [name for name, each in documented.items() if not each.__doc__] == []


def test_every_shape_that_a_call_gives_is_public():
    def shapes(kind):
        if isinstance(kind, msgspec.StructMeta):
            yield kind.__name__
            kind = tuple[*(field.type for field in msgspec.structs.fields(kind))]
        for inner in typing.get_args(kind):
            yield from shapes(inner)

    results = [inspect.signature(call).return_annotation for call in CALLS.values()]
    assert {name for result in results for name in shapes(result)} <= set(pilothouse.__all__)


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
