"""The trials stand on the tests' fixtures."""

from tests.conftest import (
    client,
    gateway,
    home,
    key,
    model,
    new_node,
    open_codex,
    place,
    project,
    source,
    store,
    tap,
)

__all__ = [
    "client",
    "gateway",
    "home",
    "key",
    "model",
    "new_node",
    "open_codex",
    "place",
    "project",
    "source",
    "store",
    "tap",
]
