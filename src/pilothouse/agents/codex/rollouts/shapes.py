"""The parts of a rollout's lines that we use.

A line names its type before its content, so the decoder leaves any other line after a few bytes.
"""

from datetime import datetime
from typing import Annotated, Any, TypeAlias

import msgspec

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**48)]

MALFORMED = (ValueError, RecursionError)


class _Plain(msgspec.Struct, gc=False):
    pass


class Base(_Plain):
    """What a paginated file goes on from. Despite its name, `thread_id` is a rollout's id."""

    thread_id: str
    end_byte_offset: Count


class Git(_Plain):
    branch: str | None = None
    repository_url: str | None = None


class Meta(_Plain):
    id: str
    timestamp: str = ""
    cli_version: str = ""
    cwd: str | None = None
    source: str | dict[str, Any] = "vscode"
    model_provider: str | None = None
    git: Git | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_mode: str = "legacy"
    history_base: Base | None = None
    subagent_history_start_ordinal: Count | None = None


class Usage(_Plain):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    output_tokens: Count = 0


class Totals(_Plain):
    total_token_usage: Usage
    last_token_usage: Usage


class Part(_Plain):
    type: str = ""
    text: str | None = None
    name: str | None = None


class Change(_Plain):
    type: str = "update"
    content: str = ""
    unified_diff: str = ""
    move_path: str | None = None


class Failure(_Plain):
    message: str = ""


class Item(_Plain):
    type: str
    id: str
    text: str | None = None
    content: list[Part] | None = None
    command: list[str] | None = None
    aggregated_output: str | None = None
    changes: dict[str, Change] | None = None


class Response(_Plain):
    """Something that the model said or was told, such as a call of a tool or its output."""

    type: str
    id: str | None = None
    role: str | None = None
    call_id: str | None = None
    name: str = ""
    arguments: Any = None
    input: str = ""
    action: Any = None
    output: str | list[Part] | None = None


class Started(_Plain, tag="task_started"):
    turn_id: str | None = None
    started_at: Count | None = None


class Completed(_Plain, tag="task_complete"):
    turn_id: str | None = None
    completed_at: Count | None = None
    error: Failure | None = None


class Aborted(_Plain, tag="turn_aborted"):
    turn_id: str | None = None
    completed_at: Count | None = None


class RolledBack(_Plain, tag="thread_rolled_back"):
    num_turns: Count


class TokenCount(_Plain, tag="token_count"):
    info: Totals | None = None


class ItemDone(_Plain, tag="item_completed"):
    turn_id: str
    item: Item


class Prompt(_Plain, tag="user_message"):
    message: str
    kind: str | None = None
    """The first versions recorded their own instructions as prompts of other kinds."""


class Reply(_Plain, tag="agent_message"):
    message: str


class Thought(_Plain, tag="agent_reasoning"):
    text: str


class RawThought(Thought, tag="agent_reasoning_raw_content"):
    pass


class Work(_Plain):
    """An event of the legacy format that is one item. It is numbered if it has no id."""

    call_id: str | None = None
    event_id: str | None = None
    item_id: str | None = None
    turn_id: str | None = None


class PatchDone(Work, tag="patch_apply_end"):
    changes: dict[str, Change] = {}


# The other such events, and the type of item that App Server makes of each. Some versions
# also recorded the end of a command, but App Server ignores that, and the call tells as much.
OTHER_WORK = {
    "context_compacted": "contextCompaction",
    "entered_review_mode": "enteredReviewMode",
    "exited_review_mode": "exitedReviewMode",
    "image_generation_end": "imageGeneration",
    "mcp_tool_call_end": "mcpToolCall",
    "sub_agent_activity": "subAgentActivity",
    "web_search_end": "webSearch",
}

Event: TypeAlias = (
    Started
    | Completed
    | Aborted
    | RolledBack
    | TokenCount
    | ItemDone
    | Prompt
    | Reply
    | Thought
    | Work
)


class Context(_Plain):
    model: str = ""


class UsageRecord(_Plain):
    usage: Usage


class Compaction(_Plain):
    pass


Payload: TypeAlias = Event | Meta | Response | Context | UsageRecord | Compaction


class Line(_Plain):
    payload: Payload
    timestamp: str = ""
    ordinal: Count = 0


def _decoder(**payloads: Any) -> msgspec.json.Decoder[Line]:
    kinds = [
        msgspec.defstruct(tag, [("payload", payload)], bases=(Line,), tag=tag)
        for tag, payload in payloads.items()
    ]
    return msgspec.json.Decoder(_one_of(*kinds))


def _one_of(first: Any, *others: Any) -> Any:
    return first | _one_of(*others) if others else first


_EVENTS = Started | Completed | Aborted | TokenCount | ItemDone
_LEGACY_EVENTS = _one_of(
    *(_EVENTS, RolledBack, Prompt, Reply, Thought, RawThought, PatchDone),
    *(msgspec.defstruct(tag, [], bases=(Work,), tag=tag) for tag in OTHER_WORK),
)
_COMMON = {"session_meta": Meta, "turn_context": Context, "token_usage_record": UsageRecord}

# A paginated file has each item whole in one event, so what the model was told is not needed.
PAGINATED = _decoder(event_msg=_EVENTS, **_COMMON)
LEGACY = _decoder(event_msg=_LEGACY_EVENTS, response_item=Response, compacted=Compaction, **_COMMON)


def seconds(timestamp: str) -> int:
    try:
        return int(datetime.fromisoformat(timestamp).timestamp())
    except (ValueError, OverflowError):
        return 0
