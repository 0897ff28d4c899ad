"""Rollouts with all that real work leaves in them: instructions, calls, output and token counts."""

import os
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import msgspec

from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command

FORMATS = ("legacy", "paginated")
MODEL = "scripted-1"

Record = tuple[str, dict]


class Rollout:
    """A paginated one has each command twice, as the model saw it and as an item."""

    def __init__(self, history_mode: str, cwd: Path, at: int, dice: Random) -> None:
        self._is_paginated = history_mode == "paginated"
        self._cwd, self._at, self._dice = cwd, at, dice
        self._moment = datetime.fromtimestamp(at, UTC)
        self._stamp = f"{self._moment:%Y-%m-%dT%H:%M:%S}.000Z"
        self._read = self._written = 0
        self.id = self._new_id()

    def write(self, home: Path, instructions: str, exchanges: Sequence[Exchange]) -> Path:
        records = [self._meta(instructions), *(r for each in exchanges for r in self._turn(each))]
        lines = [{"timestamp": self._stamp, "type": t, "payload": p} for t, p in records]
        if self._is_paginated:
            lines = [{"ordinal": ordinal, **line} for ordinal, line in enumerate(lines)]
        name = f"{self._moment:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        path = home / "sessions" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.Encoder().encode_lines(lines))
        os.utime(path, (self._at, self._at))
        return path

    def _meta(self, instructions: str) -> Record:
        meta = {
            "id": self.id,
            "timestamp": self._stamp,
            "cwd": str(self._cwd),
            "originator": "codex-tui",
            "cli_version": "0.154.0",
            "source": "cli",
            "model_provider": "scripted",
            "base_instructions": {"text": instructions},
            "git": {"branch": "main"},
        }
        if self._is_paginated:
            meta |= {"session_id": self.id, "history_mode": "paginated"}
        return "session_meta", meta

    def _turn(self, exchange: Exchange) -> Iterator[Record]:
        turn, prompt, reply = self._new_id(), exchange.prompt, exchange.reply
        yield _event("task_started", turn_id=turn, started_at=self._at)
        policy = {"approval_policy": "on-request", "sandbox_policy": {"type": "read-only"}}
        context = {"turn_id": turn, "cwd": str(self._cwd), "model": MODEL, "summary": "auto"}
        yield "turn_context", context | policy
        yield _item("message", role="user", content=[{"type": "input_text", "text": prompt}])
        if self._is_paginated:
            content = [{"type": "text", "text": prompt, "text_elements": []}]
            yield self._completed(turn, {"type": "UserMessage", "content": content})
        else:
            yield _event("user_message", message=prompt, images=[])
        for command in exchange.work:
            yield from self._command(turn, command)
        yield _item("message", role="assistant", content=[{"type": "output_text", "text": reply}])
        if self._is_paginated:
            content = [{"type": "Text", "text": reply}]
            yield self._completed(turn, {"type": "AgentMessage", "content": content})
        else:
            yield _event("agent_message", message=reply)
        yield self._tokens()
        yield _event("task_complete", turn_id=turn, last_agent_message=reply, completed_at=self._at)

    def _command(self, turn: str, command: Command) -> Iterator[Record]:
        call = f"call_{self._dice.randbytes(12).hex()}"
        arguments = msgspec.json.encode({"cmd": command.line}).decode()
        yield _item("function_call", name="exec_command", arguments=arguments, call_id=call)
        if self._is_paginated:
            yield self._completed(turn, command.item(self._cwd) | {"id": call})
        ending = f"Wall time: 0.0400 seconds\nProcess exited with code {command.exit_code}"
        output = f"Chunk ID: {call[-6:]}\n{ending}\nOutput:\n{command.output}"
        yield _item("function_call_output", call_id=call, output=output)

    def _completed(self, turn: str, item: dict) -> Record:
        times = dict.fromkeys(("started_at_ms", "completed_at_ms"), self._at * 1000)
        item = {"id": self._new_id(), **item}
        return _event("item_completed", thread_id=self.id, turn_id=turn, item=item, **times)

    def _tokens(self) -> Record:
        read, written = self._dice.randint(5_000, 90_000), self._dice.randint(100, 4_000)
        self._read += read
        self._written += written
        total, last = _usage(self._read, self._written), _usage(read, written)
        return _event("token_count", info={"total_token_usage": total, "last_token_usage": last})

    def _new_id(self) -> str:
        noise = self._dice.randbytes(9).hex()
        return str(uuid.UUID(f"{self._at * 1000:012x}7{noise[:3]}8{noise[3:]}"))


def _event(kind: str, **fields: object) -> Record:
    return "event_msg", {"type": kind, **fields}


def _item(kind: str, **fields: object) -> Record:
    return "response_item", {"type": kind, **fields}


def _usage(read: int, written: int) -> dict[str, int]:
    return {
        "input_tokens": read,
        "cached_input_tokens": read // 2,
        "output_tokens": written,
        "reasoning_output_tokens": 0,
        "total_tokens": read + written,
    }
