"""The parts of a session's records that we use. What is large is decoded only when shown."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Raw

from pilothouse.protocol.structure import mended

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**48)]

_NULL = Raw(b"null")
_MALFORMED = (ValueError, RecursionError)


class Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Raw = _NULL
    tool_use_id: str = ""
    content: Raw = _NULL
    is_error: bool | None = None
    source: Raw = _NULL


class Usage(msgspec.Struct, gc=False):
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    output_tokens: Count | None = None


class Message(msgspec.Struct, gc=False):
    """One reply of a model is stored as a record for each of its blocks, all with one `id`."""

    content: str | list[Block] = ""
    id: str = ""
    model: str = ""
    stop_reason: str | None = None
    usage: Usage | None = None


class _Camel(msgspec.Struct, gc=False, rename="camel"):
    pass


class Attachment(_Camel):
    type: str = ""
    prompt: str | list[Block] = ""
    command_mode: str = "prompt"


class Origin(_Camel):
    session_id: str = ""


class Snapshot(_Camel):
    timestamp: str = ""


class Compaction(_Camel):
    messages_summarized: int | None = None
    """Only one of a part of the conversation has this."""


class Record(_Camel):
    """Those with a `uuid` form a tree. The rest is bookkeeping."""

    type: str = ""
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    compact_metadata: Compaction | None = None
    timestamp: str = ""
    message: Message | None = None
    attachment: Attachment | None = None
    snapshot: Snapshot | None = None
    tool_use_result: Raw = _NULL
    tool_denial_kind: str | None = None
    is_meta: bool = False
    is_sidechain: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    session_id: str = ""
    request_session_id: str = ""
    forked_from: Origin | None = None
    cwd: str = ""
    git_branch: str | None = None
    version: str = ""
    entrypoint: str = ""
    custom_title: str = ""
    ai_title: str = ""

    @property
    def blocks(self) -> list[Block]:
        holder = (
            self.attachment.prompt if self.attachment else self.message and self.message.content
        )
        return [Block("text", holder)] if isinstance(holder, str) else holder or []

    @property
    def follows(self) -> str:
        """A compaction has no parent, and names the last record before it, unless it is partial."""
        is_partial = self.compact_metadata and self.compact_metadata.messages_summarized
        return self.parent_uuid or (None if is_partial else self.logical_parent_uuid) or ""

    @property
    def at_ms(self) -> int:
        stamp = self.timestamp or (self.snapshot.timestamp if self.snapshot else "")
        with suppress(ValueError, OverflowError):
            return max(int(datetime.fromisoformat(stamp).timestamp() * 1000), 0)
        return 0


_decode = msgspec.json.Decoder(Record).decode


def record_in(line: bytes) -> Record | None:
    with suppress(*_MALFORMED):
        return _decode(line)
    with suppress(*_MALFORMED):
        return _decode(mended(line))
    return None


def value_of(raw: Raw) -> Any:
    with suppress(*_MALFORMED):
        return msgspec.json.decode(raw)
    return None


def object_in(raw: Raw) -> dict[str, Any]:
    return value if isinstance(value := value_of(raw), dict) else {}
