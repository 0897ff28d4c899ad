"""Prints the JSON Schema of every method and event, from which the page's types are made."""

import json
import sys
from pathlib import Path
from typing import TypedDict

import msgspec

sys.path.insert(0, str(Path(__file__).parents[2] / "src"))  # A build has yet to install it.

from pilothouse.protocol.events import EVENTS
from pilothouse.protocol.frames import Connect
from pilothouse.protocol.methods import METHODS

TABLES = {
    "Params": {name: method.request for name, method in METHODS.items()} | {"connect": Connect},
    "Results": {name: method.answer_type for name, method in METHODS.items()},
    "Events": {name: event.payload for name, event in EVENTS.items()},
}


def as_on_the_wire(field: dict[str, object]) -> None:
    """A field that has its default is left out, so one whose default is None is never null."""
    if field.pop("default", ...) is None and isinstance(choices := field.get("anyOf"), list):
        choices.remove({"type": "null"})


tables = {name: TypedDict(name, table) for name, table in TABLES.items()}
_, shapes = msgspec.json.schema_components([TypedDict("Protocol", tables)])
for shape in shapes.values():
    for field in shape.get("properties", {}).values():
        as_on_the_wire(field)
json.dump(shapes.pop("Protocol") | {"$defs": shapes}, sys.stdout)
