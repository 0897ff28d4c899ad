"""The demo's projects and threads, whose text is in `samples.toml`."""

import base64
import math
import struct
import time
import tomllib
import zlib
from importlib import resources
from pathlib import Path
from typing import Any

from pilothouse.agents.codex.appserver import binary
from pilothouse.demo.home import Exchange, ScratchHome, Tokens
from pilothouse.demo.other_codex import name_threads
from pilothouse.demo.work import Command, Patch, Plan, Step, Thought
from pilothouse.protocol.shape import JsonObject

_HOUR = 3600
_STEPS: dict[str, type[Step]] = {
    "command": Command,
    "patch": Patch,
    "plan": Plan,
    "thought": Thought,
}


def threads() -> list[JsonObject]:
    """Give the samples, newest first."""
    text = resources.files("pilothouse.demo").joinpath("samples.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(text)["thread"])


def exchanges(thread: JsonObject) -> list[Exchange]:
    return [
        Exchange(
            turn["prompt"],
            turn.get("reply", ""),
            images=[_clipped_tide_chart()] if turn.get("attach_chart") else [],
            ending=turn.get("ending", "completed"),
            work=[_step(**fields) for fields in turn.get("work", [])],
            tokens=Tokens(**turn["tokens"]),
        )
        for turn in thread["turn"]
    ]


async def populate(
    home: ScratchHome, projects: Path, chosen: list[JsonObject], codex: str | None = None
) -> list[str]:
    """Store some samples, have `codex`, by default the bundled one, name them, and give the ids."""
    ids, names = [], {}
    for thread in chosen:
        folder = projects / thread["project"]
        folder.mkdir(parents=True, exist_ok=True)
        readme = f"# {folder.name}\n\nA sample project.\n"
        for name, text in {"README.md": readme, **thread.get("files", {})}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        stored = home.store(
            exchanges(thread),
            cwd=folder,
            at=time.time() - thread["hours_ago"] * _HOUR,
            source=thread["source"],
            branch=thread["branch"],
            remote=remote_of(folder),
        )
        ids.append(stored.id)
        if "name" in thread:
            names[stored.id] = thread["name"]
    await name_threads(codex or binary.bundled(), home.path, names)
    return ids


def remote_of(folder: Path) -> str:
    return f"https://git.example.invalid/harbour/{folder.name}.git"


def open_turn() -> JsonObject:
    """Give a `prompt` that suits the session which takes replies, and the model's `reply`."""
    return next(dict(thread["open"]) for thread in threads() if "open" in thread)


def reply_to(prompt: str) -> str:
    if prompt == (turn := open_turn())["prompt"]:
        return str(turn["reply"])
    return (
        "This is the demo's scripted model, so I cannot act on that. The rest is real Codex: "
        "send `!approve touch hello.txt` to see an approval, `!ask` for a question, or "
        "`!write notes.txt` for a change to review. For work in the "
        "background, send `!serve sleep 600`, `!spawn !hold Counting` or `!goal Tidy`."
    )


def _step(kind: str, **fields: Any) -> Step:
    return _STEPS[kind](**fields)


def _clipped_tide_chart() -> str:
    """Draw a tide curve whose peaks are cut flat, as a PNG in a `data:` URL."""
    width, height, ceiling = 320, 120, 28
    sky_and_sea = bytes.fromhex("eef4f8 2f7fb5")
    surface = [max(ceiling, 56 + 44 * math.cos(x / 25)) for x in range(width)]
    # Each row opens with its filter, none; each pixel is an index into the palette.
    rows = b"".join(bytes([0, *(y >= level for level in surface)]) for y in range(height))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE" + sky_and_sea,
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    )
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return "data:image/png;base64," + base64.b64encode(png).decode()
