"""Codex numbers a legacy thread's items as it reads them, so none has the id that it ran with."""

import pytest

from pilothouse.chat import projection
from pilothouse.protocol.chat import ChatFacts, Message, text_content
from pilothouse.protocol.journal import ChatOpened, Entry, MessagePut
from pilothouse.store.database import open_database
from pilothouse.store.gateway import messages

FACTS = ChatFacts(
    state="committed", model_locked=True, sandbox="read-only", approval_policy="never", cwd="/"
)


def replies(prefix, texts):
    return [
        Message(f"{prefix}-{n}", "assistant", text_content(text), 1, "run", turn_id="turn")
        for n, text in enumerate(texts)
    ]


@pytest.mark.parametrize("shown", [[], ["I"], ["I see"], ["I see", "I s"], ["I see", "I saw it"]])
async def test_a_reply_that_broke_off_is_completed_from_its_thread_and_not_doubled(tmp_path, shown):
    stored = ["I see", "I saw it"]
    events = [ChatOpened("A chat", FACTS, replies("msg", shown))]
    events += [MessagePut(each, if_new=True, has_other_id=True) for each in replies("item", stored)]

    def follow(sql):
        for seq, event in enumerate(events):
            list(projection.apply(sql, "host", Entry(seq, "chat", 1, event)))
        return [message.text for message in messages.conversation(sql, "chat")]

    async with open_database(tmp_path / "state.db") as database:
        assert await database.run(follow) == stored
