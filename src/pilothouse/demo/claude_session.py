"""Writing a session as Claude Code does, for the demo and the tests."""

import json
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pilothouse.protocol.shape import JsonObject

MODEL = "claude-sonnet-4-5"


class ClaudeSession:
    """Each record follows `last`, so to set that to an earlier one is to rewind."""

    def __init__(self, home: Path, cwd: Path, at: float) -> None:
        self.id = str(uuid.uuid4())
        self.path = home / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(cwd)) / f"{self.id}.jsonl"
        self.last: str | None = None
        self.at = at
        self._home = home
        self._common: JsonObject = {
            "isSidechain": False,
            "entrypoint": "cli",
            "cwd": str(cwd),
            "sessionId": self.id,
            "version": "2.1.358",
            "gitBranch": "main",
        }

    def say(self, content: str | list[JsonObject], **fields: Any) -> Self:
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def reply(self, *blocks: str | JsonObject, **fields: Any) -> Self:
        """Each block is a record, and only the last has all the output's tokens."""
        message_id = f"msg_{uuid.uuid4().hex}"
        for number, block in enumerate(blocks, start=1):
            usage = {"input_tokens": 10, "cache_creation_input_tokens": 20}
            usage |= {"cache_read_input_tokens": 70, "output_tokens": 5 * number}
            content = [{"type": "text", "text": block} if isinstance(block, str) else block]
            message = {"id": message_id, "role": "assistant", "model": MODEL, "content": content}
            self.record("assistant", message=message | {"usage": usage}, **fields)
        return self

    def call(
        self, tool: str, given: JsonObject, result: object, *, failed: bool = False, **fields: Any
    ) -> Self:
        call_id = f"toolu_{uuid.uuid4().hex}"
        self.reply({"type": "tool_use", "id": call_id, "name": tool, "input": given})
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        return self.say([answer | {"is_error": failed}], **fields)

    def name(self, title: str) -> Self:
        return self.write({"type": "custom-title", "customTitle": title, "sessionId": self.id})

    def sub_agent(self, task: str, answer: str) -> "ClaudeSession":
        agent_id = f"a{uuid.uuid4().hex[:16]}"
        agent = ClaudeSession(self._home, Path(), self.at)
        agent.path = self.path.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl"
        agent._common = self._common | {"isSidechain": True, "agentId": agent_id}
        agent.say(task).reply(answer)
        report = [{"type": "text", "text": answer}]
        details = {"agentId": agent_id, "content": report}
        self.call("Agent", {"prompt": task}, report, toolUseResult=details)
        return agent

    def record(self, kind: str, **fields: Any) -> Self:
        parent, self.last, self.at = self.last, str(uuid.uuid4()), self.at + 1
        stamp = f"{datetime.fromtimestamp(self.at, UTC):%Y-%m-%dT%H:%M:%S}.000Z"
        own = {"parentUuid": parent, "type": kind, "uuid": self.last, "timestamp": stamp}
        return self.write(own | self._common | fields)

    def write(self, record: JsonObject) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
        return self
