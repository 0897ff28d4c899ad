"""What an agent does between a prompt and its reply, and the item Codex records for each."""

from dataclasses import dataclass
from pathlib import Path

from pilothouse.protocol.shape import JsonObject


@dataclass(frozen=True)
class Thought:
    summary: str

    def item(self, cwd: Path) -> JsonObject:
        return {"type": "Reasoning", "summary_text": [self.summary], "raw_content": []}


@dataclass(frozen=True)
class Plan:
    markdown: str

    def item(self, cwd: Path) -> JsonObject:
        return {"type": "Plan", "text": self.markdown}


@dataclass(frozen=True)
class Command:
    line: str
    output: str = ""
    exit_code: int = 0
    milliseconds: int = 40

    def item(self, cwd: Path) -> JsonObject:
        seconds, milliseconds = divmod(self.milliseconds, 1000)
        return {
            "type": "CommandExecution",
            "command": ["/bin/bash", "-lc", self.line],
            "cwd": cwd.absolute().as_uri(),
            "parsed_cmd": [{"type": "unknown", "cmd": self.line}],
            "source": "unified_exec_startup",
            "status": "failed" if self.exit_code else "completed",
            "aggregated_output": self.output,
            "exit_code": self.exit_code,
            "duration": {"secs": seconds, "nanos": milliseconds * 1_000_000},
        }


@dataclass(frozen=True)
class Patch:
    """`text` is the hunks of a unified diff, or the whole content of a file that is `new`."""

    path: str
    text: str
    new: bool = False

    def item(self, cwd: Path) -> JsonObject:
        added = {"type": "add", "content": self.text}
        updated = {"type": "update", "unified_diff": self.text}
        changes = {str(cwd / self.path): added if self.new else updated}
        return {"type": "FileChange", "changes": changes, "status": "completed"}


Step = Thought | Plan | Command | Patch
