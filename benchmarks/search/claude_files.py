"""Sessions with the bookkeeping that Claude Code 2.1 writes, in its kinds and its sizes."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from pilothouse.demo.claude_session import MODEL, ClaudeSession
from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command

FORMAT = "claude"
BOOKKEEPING = ('"type":"attachment"', '"type":"api-request')

# The characters of each attachment that follows a session's first prompt.
_OPENING = {
    "environment": 1_000,
    "deferred_tools_delta": 1_100,
    "agent_listing_delta": 3_400,
    "skill_listing": 14_000,
    "prompt_snapshot": 56_000,
}
_TOOLS_CHARACTERS = 36_000
_REQUEST_CHARACTERS = 1_000


class KeptSession(ClaudeSession):
    """Nothing is written until `save`."""

    def __init__(self, home: Path, cwd: Path, at: int, instructions: str) -> None:
        super().__init__(home, cwd, at)
        self.size = 0
        self._lines: list[bytes] = []
        self._filler = instructions * 4

    def converse(self, exchanges: Iterable[Exchange]) -> Self:
        for exchange in exchanges:
            self.ask(exchange.prompt)
            for command in exchange.work:
                self.run(command)
            self._note_request()
            self.reply(exchange.reply, requestedModel=MODEL, requestRef=str(uuid.uuid4()))
            self._note("last-prompt", lastPrompt=exchange.prompt[:200], leafUuid=self.last)
        return self

    def ask(self, prompt: str) -> None:
        is_first = self.last is None
        self._note("queue-operation", operation="enqueue", content=prompt)
        self._note("queue-operation", operation="dequeue")
        self.say(prompt, promptId=str(uuid.uuid4()), permissionMode="default")
        if is_first:
            for kind, length in _OPENING.items():
                self.record("attachment", attachment={"type": kind, "text": self._filler[:length]})
            self._note("api-request-shape", shape=self._filler[:_TOOLS_CHARACTERS])

    def run(self, command: Command) -> None:
        """Its output is stored twice, for the model and for the terminal."""
        self._note_request()
        failed, given = bool(command.exit_code), {"command": command.line}
        output = f"Exit code {command.exit_code}\n" * failed + command.output
        kept = f"Error: {output}" if failed else {"stdout": output, "stderr": ""}
        self._note("call-started", name="Bash", input=given, lastRowUuid=self.last)
        self.call("Bash", given, output, failed=failed, toolUseResult=kept)

    def write(self, record: dict) -> Self:
        self._lines.append(msgspec.json.encode(record) + b"\n")
        self.size += len(self._lines[-1])
        return self

    def save(self) -> Path:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(b"".join(self._lines))
        os.utime(self.path, (self.at, self.at))
        return self.path

    def _note_request(self) -> None:
        self._note("api-request", id=str(uuid.uuid4()), params=self._filler[:_REQUEST_CHARACTERS])

    def _note(self, kind: str, **fields: object) -> None:
        self.write({"type": kind, **fields, "sessionId": self.id})
