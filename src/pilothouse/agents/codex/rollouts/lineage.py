"""The files that a paginated thread goes on from: its sources', and its own before an undo."""

from collections.abc import Iterator

from pilothouse.agents.codex.rollouts import files, shapes
from pilothouse.agents.codex.rollouts.shapes import Base, Meta


def meta_of(path: str) -> Meta | None:
    with files.opened(path) as file:
        _, _, raw = next(files.lines(file, 0), (0, 0, b""))
    try:
        payload = shapes.PAGINATED.decode(raw).payload
    except shapes.MALFORMED:
        return None
    return payload if isinstance(payload, Meta) else None


def bases(home: str, meta: Meta | None) -> Iterator[tuple[files.Name, Base]]:
    """Give them newest first, as far back as their files are there."""
    seen = set[str]()
    while meta and (base := meta.history_base) and base.thread_id not in seen:
        seen.add(base.thread_id)
        try:
            path = files.find(home, base.thread_id)
            meta = meta_of(path)
        except FileNotFoundError:
            return
        yield files.name_of(path), base
