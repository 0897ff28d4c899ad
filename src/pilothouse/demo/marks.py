"""What the demo's operator has done before: a branch, pins, tags, and sessions left unread."""

from collections.abc import Iterable

from pilothouse.client.client import Client
from pilothouse.demo.model import ScriptedModel
from pilothouse.protocol.shape import JsonObject


async def apply(
    client: Client, model: ScriptedModel, host_id: str, stored: Iterable[tuple[str, JsonObject]]
) -> None:
    for thread_id, sample in stored:
        if not sample.get("never_read"):  # Until then, Codex does not know how its turns ended.
            await client.read_thread(thread_id, host_id=host_id, limit=1)
        if marks := sample.get("marks"):
            await client.mark_thread(thread_id, host_id=host_id, **marks)
        if branch := sample.get("continued"):
            model.orders[branch["prompt"]] = f"!run {branch['command']}"
            model.reports[branch["prompt"]] = branch["reply"]
            key = await client.continue_thread(thread_id, host_id=host_id)
            await client.send(key, branch["prompt"])
