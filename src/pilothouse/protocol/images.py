"""Which images a message may have. Clients check before they send, and the gateway again."""

import re
from collections.abc import Sequence

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Image
from pilothouse.protocol.frames import MAX_FRAME_BYTES
from pilothouse.protocol.shape import MIB

MAX_IMAGES = 20
MAX_BYTES = MAX_FRAME_BYTES * 3 // 4  # In all. They travel in one frame, in base64.
_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF.{4}WEBP",
}


def image_of(content: bytes, name: str) -> Image:
    """Its first bytes decide its type, whatever a file's name or a sender says."""
    for mime_type, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return Image(mime_type, content)
    raise RefusedError(Reason.BAD_PARAMS, f"{name} is not a PNG, JPEG, GIF or WebP image.")


def checked(contents: Sequence[bytes]) -> list[Image]:
    if len(contents) > MAX_IMAGES:
        raise RefusedError(
            Reason.BAD_PARAMS,
            f"A message may have {MAX_IMAGES} images at most. Send the rest in another.",
        )
    images = [image_of(each, f"Attachment {number}") for number, each in enumerate(contents, 1)]
    if sum(map(len, contents)) > MAX_BYTES:
        raise RefusedError(
            Reason.BAD_PARAMS,
            f"A message's images may be {MAX_BYTES / MIB:g} MiB in all. "
            "Attach fewer or smaller ones.",
        )
    return images
