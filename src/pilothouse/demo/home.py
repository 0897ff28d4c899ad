"""Scratch Codex homes, with rollouts that are made up."""

import json
import os
import secrets
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pilothouse.demo.work import Step
from pilothouse.protocol.shape import JsonObject

_Record = tuple[str, JsonObject]

# Every call to a vendor is off, or aimed at the scripted model.
_CONFIG = """\
model = "{model}"
model_provider = "scripted"
openai_base_url = "{url}/openai"
chatgpt_base_url = "{url}/chatgpt/"
check_for_update_on_startup = false
suppress_unstable_features_warning = true
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
{settings}

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
default_mode_request_user_input = true
plugins = false
remote_plugin = false
shell_snapshot = false
unbounded_connection_retries = false
{features}

[model_providers.scripted]
name = "Scripted model"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
_FAILURE = "The connection to the model was lost before it had answered."


@dataclass(frozen=True)
class Tokens:
    """What a turn took of a model. `input` includes the cached part."""

    model: str
    input: int
    cached: int
    output: int


@dataclass(frozen=True)
class Exchange:
    """One turn. `ending` is `completed`, `failed`, `interrupted`, or None if it never ended."""

    prompt: str
    reply: str
    images: Sequence[str] = ()
    ending: str | None = "completed"
    work: Sequence[Step] = ()
    tokens: Tokens | None = None


@dataclass(frozen=True)
class StoredThread:
    id: str
    rollout: Path


class ScratchHome:
    def __init__(self, path: Path, model_url: str) -> None:
        self.path = path
        self.config = path / "config.toml"
        self._model_url = model_url
        path.mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self, model: str = "scripted-1", settings: str = "", features: str = "") -> None:
        text = _CONFIG.format(
            url=self._model_url, model=model, settings=settings, features=features
        )
        self.config.write_text(text, encoding="utf-8")

    def store(
        self,
        exchanges: Sequence[Exchange],
        *,
        cwd: Path,
        at: float,
        name: str | None = None,
        source: str | JsonObject = "cli",
        provider: str = "scripted",
        branch: str = "main",
        remote: str | None = "https://git.example.invalid/sample.git",
    ) -> StoredThread:
        """Write a thread, which Codex indexes when it first starts.

        The format is the legacy one unless an exchange has work, which only the paginated one
        keeps. Codex shows a paginated thread's turns once it has been forked or resumed, and
        ignores its `name`: see `other_codex`.
        """
        paginated = any(exchange.work for exchange in exchanges)
        thread_id, moment = _time_ordered_id(at), datetime.fromtimestamp(at, UTC)
        stamp = f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"
        meta = {
            "id": thread_id,
            "timestamp": stamp,
            "cwd": str(cwd),
            "originator": "codex-tui",
            "cli_version": "0.154.0",
            "source": source,
            "model_provider": provider,
            "git": {
                "branch": branch,
                "commit_hash": "5eed" * 10,
                "repository_url": remote,
            },
        }
        if paginated:
            meta |= {"session_id": thread_id, "history_mode": "paginated"}
        records = [("session_meta", meta)]
        spent: Counter[str] = Counter()
        for exchange in exchanges:
            turn_id = _time_ordered_id(int(at))
            if paginated:
                body = _paginated_body(exchange, cwd, thread_id, turn_id, int(at))
            else:
                body = _legacy_body(exchange)
            if exchange.tokens:
                body = _counted(body, exchange.tokens, spent, cwd, turn_id)
            records += _turn(turn_id, body, exchange.ending, int(at))
        lines: list[JsonObject] = [
            {"timestamp": stamp, "type": t, "payload": p} for t, p in records
        ]
        if paginated:
            lines = [{"ordinal": ordinal, **line} for ordinal, line in enumerate(lines)]
        folder = self.path / "sessions" / f"{moment:%Y/%m/%d}"
        folder.mkdir(parents=True, exist_ok=True)
        rollout = folder / f"rollout-{moment:%Y-%m-%dT%H-%M-%S}-{thread_id}.jsonl"
        _append(rollout, lines)
        os.utime(rollout, (at, at))
        if name:
            naming = {"id": thread_id, "thread_name": name, "updated_at": stamp}
            _append(self.path / "session_index.jsonl", [naming])
        return StoredThread(thread_id, rollout)


def _turn(turn_id: str, body: Iterator[_Record], ending: str | None, at: int) -> Iterator[_Record]:
    yield "event_msg", {"type": "task_started", "started_at": at, "turn_id": turn_id}
    yield from body
    ended = {"completed_at": at, "turn_id": turn_id}
    if ending == "completed":
        yield "event_msg", {"type": "task_complete", "last_agent_message": None, **ended}
    elif ending == "failed":
        failure = {"message": _FAILURE, "codex_error_info": "other"}
        yield "event_msg", {"type": "task_complete", "error": failure, **ended}
    elif ending == "interrupted":
        yield "event_msg", {"type": "turn_aborted", "reason": "interrupted", **ended}


def _counted(
    body: Iterator[_Record], tokens: Tokens, spent: Counter[str], cwd: Path, turn_id: str
) -> Iterator[_Record]:
    """Name the model before a turn's work and count after it, adding to the thread's `spent`."""
    context = {"turn_id": turn_id, "cwd": str(cwd), "model": tokens.model, "summary": "auto"}
    policy = {"approval_policy": "on-request", "sandbox_policy": {"type": "workspace-write"}}
    yield "turn_context", context | policy
    yield from body
    last = {
        "input_tokens": tokens.input,
        "cached_input_tokens": tokens.cached,
        "output_tokens": tokens.output,
        "reasoning_output_tokens": 0,
        "total_tokens": tokens.input + tokens.output,
    }
    spent.update(last)
    info = {"total_token_usage": dict(spent), "last_token_usage": last}
    yield "event_msg", {"type": "token_count", "info": info}


def _legacy_body(exchange: Exchange) -> Iterator[_Record]:
    prompt, reply = exchange.prompt, exchange.reply
    yield "response_item", _message("user", "input_text", prompt)
    yield "event_msg", {"type": "user_message", "message": prompt, "images": list(exchange.images)}
    yield "response_item", _message("assistant", "output_text", reply)
    yield "event_msg", {"type": "agent_message", "message": reply}


def _paginated_body(
    exchange: Exchange, cwd: Path, thread_id: str, turn_id: str, at: int
) -> Iterator[_Record]:
    def completed(item: JsonObject) -> _Record:
        return "event_msg", {
            "type": "item_completed",
            "thread_id": thread_id,
            "turn_id": turn_id,
            "item": {"id": _time_ordered_id(at), **item},
            "started_at_ms": at * 1000,
            "completed_at_ms": at * 1000,
        }

    prompt, reply = exchange.prompt, exchange.reply
    text = {"type": "text", "text": prompt, "text_elements": []}
    images = [{"type": "image", "image_url": url} for url in exchange.images]
    yield "response_item", _message("user", "input_text", prompt)
    yield completed({"type": "UserMessage", "content": [text, *images]})
    for step in exchange.work:
        yield completed(step.item(cwd))
    if reply:  # A turn that is cut short during its work has none.
        yield "response_item", _message("assistant", "output_text", reply)
        yield completed({"type": "AgentMessage", "content": [{"type": "Text", "text": reply}]})


def _message(role: str, kind: str, text: str) -> JsonObject:
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


def _time_ordered_id(at: float) -> str:
    """Make a version 7 UUID, as Codex does."""
    noise = secrets.token_hex(9)
    return str(uuid.UUID(f"{int(at * 1000):012x}7{noise[:3]}8{noise[3:]}"))


def _append(path: Path, records: list[JsonObject]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
