"""What an agent tells the approval hook."""

from hypothesis import example
from hypothesis import strategies as st

from pilothouse.agents.claude.hook import request as claude
from pilothouse.agents.codex.hook import request as codex
from pilothouse.agents.hook import request
from pilothouse.protocol.requests import ApprovalRequest
from tests.fuzz.mutation import assert_sendable, fuzz, mutated, written
from tests.hook.steps import THREAD

ASKED = {
    "session_id": THREAD,
    "cwd": "/work",
    "hook_event_name": "PermissionRequest",
    "tool_name": "Bash",
    "tool_input": {"command": "ls", "description": "To look", "more": {"network": ["host"]}},
}
WRITE = ASKED | {"tool_name": "Write", "tool_input": {"file_path": "a", "content": "b\n"}}


@fuzz(
    (mutated(ASKED) | mutated(WRITE)).map(lambda asked: written(asked).encode())
    | st.binary(max_size=20)
)
@example(written(ASKED).encode().replace(b"/work", b"/w\xffrk"))
def test_an_input_makes_a_card_with_its_whole_command_or_none(raw):
    for agent in (codex, claude):
        if (asked := request.parse(raw)) and (subject := agent.subject_of(asked)):
            card = request.card(asked, subject, "Laptop", None)
            assert card.kind != "command" or card.command == asked.tool_input["command"]
            assert_sendable(card, ApprovalRequest)
