"""The items in which a thread deals with its sub-agents, in words.

Codex has two kinds of sub-agent, and the model's name decides which one a thread gets.
"""

from typing import NamedTuple

from pilothouse.protocol.shape import JsonObject

_LABELS = {
    "spawnAgent": "Started a sub-agent",
    "sendInput": "Wrote to a sub-agent",
    "sendMessage": "Wrote to a sub-agent",
    "followupTask": "Gave a sub-agent another task",
    "resumeAgent": "Resumed a sub-agent",
    "wait": "Waited for sub-agents",
    "interruptAgent": "Stopped a sub-agent",
    "closeAgent": "Closed a sub-agent",
    "listAgents": "Listed the sub-agents",
    # The newer kind tells what happened, and not which tool did it.
    "started": "Started a sub-agent",
    "interacted": "Wrote to a sub-agent",
    "interrupted": "Stopped a sub-agent",
    "completed": "A sub-agent finished",
}


class AgentStep(NamedTuple):
    label: str
    task: str
    answers: dict[str, str]
    """The id of each sub-agent that it concerns, with what that one answered, if anything."""

    @property
    def text(self) -> str:
        agents = (_joined(f"Sub-agent {id_}", answer) for id_, answer in self.answers.items())
        return "\n".join([_joined(self.label, self.task), *agents])


def step_in(raw: JsonObject) -> AgentStep | None:
    match raw:
        case {"type": "collabAgentToolCall", "receiverThreadIds": list(ids)}:
            states = raw.get("agentsStates")
            answers = {id_: _answer(states, id_) for id_ in ids if isinstance(id_, str)}
            return AgentStep(_label(raw.get("tool")), str(raw.get("prompt") or ""), answers)
        case {"type": "subAgentActivity", "agentThreadId": str(id_), "agentPath": str(path)}:
            return AgentStep(_label(raw.get("kind")), task_name(path), {id_: ""})
    return None


def task_name(agent_path: str) -> str:
    return agent_path.rpartition("/")[2]


def _label(action: object) -> str:
    return _LABELS.get(str(action), "Sub-agent")


def _answer(states: object, thread_id: str) -> str:
    match states.get(thread_id) if isinstance(states, dict) else None:
        case {"message": str(message)}:
            return message
    return ""


def _joined(heading: str, detail: str) -> str:
    return f"{heading}: {detail}" if detail else heading
