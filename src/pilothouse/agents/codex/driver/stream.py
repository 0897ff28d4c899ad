"""Turning a run's notifications into journal events. No I/O."""

from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import ValidationError

from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.home import items
from pilothouse.agents.items import clipped
from pilothouse.errors import Reason
from pilothouse.protocol.chat import Message, Role, TokenUse, now_ms, text_content
from pilothouse.protocol.journal import (
    LONGEST_NOTICE,
    HostEvent,
    MessagePut,
    RunEnded,
    TextAppended,
    TokensUsed,
    notice,
)
from pilothouse.protocol.shape import KIB, MIB, JsonObject, Shape
from pilothouse.text import cut

_MAX_BYTES: dict[Role, int] = {"assistant": 2 * MIB, "tool": 256 * KIB}
_DELTAS: dict[str, Role] = {
    "item/agentMessage/delta": "assistant",
    "item/commandExecution/outputDelta": "tool",
    "item/plan/delta": "tool",
    "item/reasoning/summaryTextDelta": "tool",
}
_SPEAKERS: dict[object, Role] = {"userMessage": "user", "agentMessage": "assistant"}
_CHECK_MARKS = {"completed": "x", "inProgress": "~"}


class _Tokens(Shape):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class _Usage(Shape):
    total: _Tokens
    last: _Tokens
    model_context_window: int | None = None


class Stream:
    def __init__(self, run_id: str, *, is_review: bool) -> None:
        self._is_review = is_review
        self._run_id = run_id
        self._streamed: Counter[str] = Counter()

    def events(self, notification: Incoming) -> Iterator[HostEvent]:
        try:
            yield from self._events(notification)
        except (KeyError, TypeError, AttributeError, ValidationError):
            words = f"Codex sent {notification.method} in a form that Pilothouse cannot read."
            yield notice(f"{words} Upgrade Pilothouse.", self._run_id, once=True)

    def _events(self, notification: Incoming) -> Iterator[HostEvent]:
        params = notification.params
        if self._is_review and _is_reviewers_draft(notification):
            return
        match notification.method:
            case "item/started" | "item/completed" if params["item"].get("type") != "userMessage":
                yield self._put(
                    params, params["item"], streaming=notification.method == "item/started"
                )
            case method if method in _DELTAS:
                yield from self._append(params, _DELTAS[method], params["delta"])
            case "item/reasoning/summaryPartAdded" if params["summaryIndex"]:
                yield from self._append(params, "tool", "\n\n")
            case "turn/plan/updated":
                yield self._put(params, _plan_item(params), streaming=False)
            case "thread/tokenUsage/updated":
                yield TokensUsed(self._run_id, _token_use(params["tokenUsage"]))
            case "error" if params["willRetry"]:
                yield notice(f"Codex is retrying: {params['error']['message']}", self._run_id)
            case "model/rerouted":
                yield notice(f"Codex moved this turn to {params['toModel']}.", self._run_id)

    def _put(self, params: JsonObject, raw: JsonObject, *, streaming: bool) -> MessagePut:
        message = message_of(raw, params["threadId"], params["turnId"], now_ms())
        message.run_id, message.streaming = self._run_id, streaming
        return MessagePut(message)

    def _append(self, params: JsonObject, role: Role, text: str) -> Iterator[TextAppended]:
        message_id = _message_id(params["turnId"], params["itemId"])
        self._streamed[message_id] += len(text.encode())
        if self._streamed[message_id] <= _MAX_BYTES[role]:
            yield TextAppended(self._run_id, message_id, role, text)


def message_of(raw: JsonObject, thread_id: str, turn_id: str, at_ms: int) -> Message:
    message = Message(_message_id(turn_id, raw.get("id")), "tool", [], at_ms)
    message.thread_id, message.turn_id = str(thread_id), str(turn_id)
    if role := _SPEAKERS.get(raw.get("type")):
        message.role, text = role, cut(items.text_of(raw), _MAX_BYTES["assistant"])
    else:
        item = clipped(items.whole(raw, None), _MAX_BYTES["tool"])
        message.item, text = item.raw, item.text or ""
    message.content = text_content(text)
    return message


def ending(run_id: str, completion: JsonObject) -> RunEnded:
    match completion.get("turn"):
        case {"status": "completed"}:
            return RunEnded(run_id, "final")
        case {"status": "interrupted"}:
            return RunEnded(run_id, "aborted")
        case {"error": {"message": str(cause)}}:
            return RunEnded(run_id, "error", failure(cause), Reason.TURN_FAILED)
    return RunEnded(run_id, "error", failure(None), Reason.TURN_FAILED)


def failure(cause: str | None) -> str:
    if not cause:
        return "The turn failed, and Codex gave no cause."
    return f"The turn failed: {cause}"[:LONGEST_NOTICE]


def _message_id(turn_id: str, item_id: object) -> str:
    return f"{turn_id}:{item_id}"


def _is_reviewers_draft(notification: Incoming) -> bool:
    """The reviewer streams JSON that never completes. Codex's reply comes whole, afterwards."""
    if notification.method == "item/started":
        return bool(notification.params["item"].get("type") == "agentMessage")
    return notification.method == "item/agentMessage/delta"


def _plan_item(params: JsonObject) -> JsonObject:
    """Codex has no item for its check list, so we make one that each update replaces."""
    steps = params["plan"]
    lines = [f"- [{_CHECK_MARKS.get(step['status'], ' ')}] {step['step']}" for step in steps]
    text = "\n".join(filter(None, [params.get("explanation"), *lines]))
    return {"type": "plan", "id": "check-list", "text": text, "steps": steps}


def _token_use(raw: JsonObject) -> TokenUse:
    usage = msgspec.convert(raw, _Usage)
    return TokenUse(
        input=usage.total.input_tokens,
        cached_input=usage.total.cached_input_tokens,
        output=usage.total.output_tokens,
        total=usage.total.total_tokens,
        context=usage.last.total_tokens,
        context_window=usage.model_context_window,
    )
