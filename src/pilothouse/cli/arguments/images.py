"""Reading the images that go with a message."""

from collections.abc import Iterable
from pathlib import Path

from pilothouse.protocol.chat import Image
from pilothouse.protocol.images import MAX_BYTES, checked, image_of


def read_images(paths: Iterable[Path]) -> list[Image]:
    contents: list[bytes] = []
    images: list[Image] = []
    for path in paths:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # A pipe or a device has no size to ask for.
        contents.append(image_of(content, path.name).content)
        images = checked(contents)  # At each file, so that no more is read than could be sent.
    return images
