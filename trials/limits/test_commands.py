"""What a command takes from its input and from files."""

import json
import os

from pilothouse.protocol.shape import KIB, MIB
from tests.kit.steps import PIXEL, said
from trials.limits.caps import capped
from trials.limits.stated import STATED
from trials.limits.test_transcripts import untapped

__all__ = ["untapped"]


async def test_a_piped_line(gateway, client, key):
    limit = STATED["A piped line"]
    async with capped(gateway, seconds=60):
        assert (await gateway.cli("chat", key, stdin="é" * limit + "\n")).status == 0
        for size in (limit + 1, limit * 100):
            outcome = await gateway.cli("chat", key, stdin="é" * size + "\nThe rest\n")
            assert (outcome.status, f"{limit:,} characters" in outcome.err) == (1, True)
        assert (await said(client, key, "user"))[1:] == ["é" * limit]


async def test_a_messages_images(untapped, client, key, tmp_path):
    limit = STATED["A message's images, in all"]

    async def send(size):
        for name in "ab":
            (tmp_path / name).write_bytes(PIXEL)
            os.truncate(tmp_path / name, size // 2)
        images = "--image", tmp_path / "a", "--image", tmp_path / "b"
        return await untapped.cli("chat", key, f"{size} bytes", *images)

    async with capped(untapped, seconds=60):
        assert (await send(limit - KIB)).status == 0
        for size in (limit + 2, limit * 5000):
            outcome = await send(size)
            assert (outcome.status > 0, f"{limit / MIB} MiB" in outcome.err) == (True, True)
        assert (await said(client, key, "user"))[1:] == [f"{limit - KIB} bytes"]


async def test_a_request_to_the_mcp_server(gateway, client):
    limit = STATED["A request to the MCP server"]
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    async with capped(gateway, seconds=60):
        for size in (limit, limit + 1, limit * 10):
            outcome = await gateway.cli("mcp", "recall", stdin=ping.rjust(size) + "\n")
            is_over = size > limit
            assert (outcome.status, f"{limit:,} characters" in outcome.err) == (is_over, is_over)
