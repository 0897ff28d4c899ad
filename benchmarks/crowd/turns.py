"""Replies that stream at a model's pace, and how late and how whole they reach a client."""

import time
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from pilothouse import Client, RunUpdate
from pilothouse.demo.model import ScriptedModel
from pilothouse.protocol.shape import JsonObject

DELTAS = 100
DELTA_CHARACTERS = 16  # As the scripted model cuts a reply.
_PAUSE_SECONDS = 0.05


class SteadyModel(ScriptedModel):
    def __init__(self) -> None:
        super().__init__(lambda name: "".join(f"{word} " for word in _words(name)))
        self.sent_at: dict[str, float] = {}

    def respond(self, request: JsonObject) -> Iterator[JsonObject]:
        for event in super().respond(request):
            if "delta" in event:
                time.sleep(_PAUSE_SECONDS)
                self.sent_at[event["delta"].strip()] = time.perf_counter()
            yield event
        self.requests.clear()


class Streamed(NamedTuple):
    delays: list[float]
    faults: int
    """Deltas that were missing, extra or out of place."""


async def stream(client: Client, model: SteadyModel, key: str) -> Streamed:
    name, heard, delays = key[-10:], [], []
    async for update in client.converse(key, name):
        if isinstance(update, RunUpdate):
            words = (update.delta_text or "").split()
            heard += words
            delays += (time.perf_counter() - model.sent_at[word] for word in words)
    assert update.state == "final", update
    in_order = SequenceMatcher(None, _words(name), heard, autojunk=False).get_matching_blocks()
    return Streamed(delays, max(DELTAS, len(heard)) - sum(block.size for block in in_order))


def _words(name: str) -> list[str]:
    return [f"{name}-{number:04}" for number in range(DELTAS)]
