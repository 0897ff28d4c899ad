"""The files that a paginated thread goes on from: its sources', and its own before an undo."""

from collections.abc import Iterator

from pilothouse.agents import jsonl
from pilothouse.agents.codex.rollouts import files, shapes
from pilothouse.agents.codex.rollouts.history import Entry, History
from pilothouse.agents.codex.rollouts.shapes import Base, Meta


def meta_of(path: str) -> Meta | None:
    with files.opened(path) as file:
        raw = jsonl.line_at(file, 0)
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


def first_turns(home: str, rollout_id: str) -> list[tuple[str, str]]:
    """Give the thread of each base of a rollout, and the first turn that it has from there."""
    found = []
    for name, base in bases(home, meta_of(files.find(home, rollout_id))):
        history = History(name.thread_id)
        with files.opened(files.find(home, name.rollout_id)) as file:
            for _, end, raw in jsonl.lines(file, 0):
                if end > base.end_byte_offset:
                    break
                if isinstance(entry := history.take(raw), Entry) and entry.item_id:
                    found.append((name.thread_id, entry.turn_id))
                    break
    return found
