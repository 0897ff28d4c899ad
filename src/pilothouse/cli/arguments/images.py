"""Reading the images that go with a message."""

from collections.abc import Iterable
from pathlib import Path

import click

from pilothouse.errors import PilothouseError
from pilothouse.protocol.chat import Image
from pilothouse.protocol.frames import MAX_FRAME_BYTES
from pilothouse.protocol.shape import MIB

MAX_BYTES = MAX_FRAME_BYTES * 3 // 4  # In all. They travel in one frame, in base64.
_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


def read_images(paths: Iterable[Path]) -> list[Image]:
    images, room = [], MAX_BYTES
    for path in paths:
        if not (kind := _TYPES.get(path.suffix.lower())):
            raise click.UsageError(f"{path.name} is not a PNG, JPEG, GIF or WebP image.")
        with path.open("rb") as file:
            content = file.read(room + 1)  # A pipe or a device has no size to ask for.
        if (room := room - len(content)) < 0:
            raise PilothouseError(
                f"{path.name} is too large: a message's images may be {MAX_BYTES / MIB:g} MiB in "
                "all. Send a smaller one."
            )
        images.append(Image(f"image/{kind}", content))
    return images
