"""The messages that were injected into a thread before its first turn. App Server shows none."""

from contextlib import suppress

import msgspec

from pilothouse.agents import jsonl
from pilothouse.agents.codex.rollouts import files, lineage, shapes
from pilothouse.agents.home import Said


class _Payload(msgspec.Struct):
    type: str = ""
    role: str = ""
    content: list[shapes.Part] | None = None


class _Line(msgspec.Struct):
    type: str
    payload: _Payload


def messages(home: str, path: str) -> list[Said]:
    """`path` is the thread's newest file. They are in its oldest."""
    for name, _ in lineage.bases(home, lineage.meta_of(path)):
        path = files.find(home, name.rollout_id)
    found, has_context = list[Said](), False
    with files.opened(path) as file:
        for _, _, raw in jsonl.lines(file, 0):
            with suppress(*shapes.MALFORMED):
                match msgspec.json.decode(raw, type=_Line):
                    case _Line("turn_context"):
                        has_context = True  # Up to here, Codex spoke as the user.
                    case _Line("event_msg", _Payload("task_started")):
                        break
                    case _Line("event_msg", _Payload("user_message")):
                        return []  # The first versions recorded no start of a turn.
                    case _Line(_, _Payload("message", role, [*parts])) if has_context:
                        text = "".join(part.text or "" for part in parts)
                        if role in ("user", "assistant"):
                            found.append(Said("user" if role == "user" else "assistant", text))
    return found
