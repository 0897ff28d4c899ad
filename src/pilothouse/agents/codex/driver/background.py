"""What is alive in a chat's threads beside its own turn, as Codex's notifications tell. No I/O."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from pilothouse.agents.codex.appserver.native import Command
from pilothouse.protocol.chat import Background
from pilothouse.protocol.shape import JsonObject
from pilothouse.text import one_line

_LONGEST_LABEL = 200
_WORDS_ONLY = ("agentMessage", "reasoning", "subAgentActivity")


class SubAgent(NamedTuple):
    parent_id: str
    name: str


@dataclass
class BackgroundWork:
    commands: dict[str, list[Command]] = field(default_factory=dict)
    """By thread, those that have outlived their turns."""
    agents: dict[str, SubAgent] = field(default_factory=dict)
    goal: str | None = None
    _results: dict[str, list[str]] = field(default_factory=dict)
    """By parent, what its sub-agents have reported since its model was last sure to be told."""
    _ended_commands: set[str] = field(default_factory=set)

    def listed(self, working: Collection[str]) -> list[Background]:
        found = [Background("goal", "goal", _label(self.goal))] if self.goal is not None else []
        found += [
            Background(thread_id, "agent", _label(agent.name))
            for thread_id, agent in self.agents.items()
            if thread_id in working
        ]
        return found + [
            Background(command.item_id, "command", _label(command.command))
            for commands in self.commands.values()
            for command in commands
        ]

    def spawned_by(self, thread_id: str, item: JsonObject) -> list[str]:
        """Note the sub-agents that an item names, and give those that it has just started."""
        match item:
            case {"type": "collabAgentToolCall", "receiverThreadIds": list(ids)}:
                name, is_spawn = str(item.get("prompt") or ""), item.get("tool") == "spawnAgent"
            case {"type": "subAgentActivity", "agentThreadId": str(one)}:
                ids, is_spawn = [one], item.get("kind") == "started"
                name = PurePosixPath(str(item.get("agentPath") or "")).name
            case _:
                return []
        new = [each for each in ids if each not in self.agents]
        self.agents |= dict.fromkeys(new, SubAgent(thread_id, name or "Sub-agent"))
        return new if is_spawn else []

    def found_commands(self, thread_id: str, found: list[Command]) -> None:
        """The news that a command has ended can overtake a list that still has it."""
        self.commands[thread_id] = [c for c in found if c.item_id not in self._ended_commands]

    def item_completed(self, thread_id: str, item: JsonObject) -> None:
        if item.get("type") == "commandExecution":
            self._ended_commands.add(item["id"])
            self.found_commands(thread_id, self.commands.get(thread_id, []))
        if item.get("type") not in _WORDS_ONLY:  # The model is called again, with all news.
            self._results.pop(thread_id, None)

    def turn_completed(self, thread_id: str, turn: JsonObject) -> None:
        if (agent := self.agents.get(thread_id)) and turn.get("status") == "completed":
            said = [i.get("text") for i in turn.get("items", ()) if i.get("type") == "agentMessage"]
            report = {"agent_path": thread_id, "status": {"completed": said[-1] if said else None}}
            self._results.setdefault(agent.parent_id, []).append(
                f"<subagent_notification>\n{msgspec.json.encode(report).decode()}\n</subagent_notification>"
            )

    def take_results(self, busy: Collection[str]) -> dict[str, list[str]]:
        """Codex keeps them only in memory until its next turn, or stores them a moment too late."""
        return {id_: self._results.pop(id_) for id_ in self._results.keys() - busy}


def _label(text: str) -> str:
    return one_line(text[: 4 * _LONGEST_LABEL])[:_LONGEST_LABEL]
