"""What a rollout holds."""

from hypothesis import strategies as st

from pilothouse.agents.codex.appserver.native import Status, Thread
from pilothouse.agents.codex.home.legacy import LegacyFiles
from pilothouse.agents.codex.rollouts.records import CodexRecords
from pilothouse.agents.items import clipped
from pilothouse.agents.records import About, Checkpoint
from pilothouse.protocol.catalog import Item
from tests.fuzz.mutation import assert_sendable, fuzz, mutated, written
from tests.kit.rollouts import THREAD, Kept, count, event, meta, old_thread, record, write

ITEMS = [
    {"type": "UserMessage", "id": "u", "content": [{"type": "skill", "name": "a"}]},
    {"type": "CommandExecution", "id": "c", "command": ["ls"], "aggregated_output": "a"},
    {"type": "FileChange", "id": "f", "changes": {"a": {"type": "add", "content": "b"}}},
]
PAGINATED = [
    meta(history_mode="paginated", history_base={"thread_id": THREAD, "end_byte_offset": 0}),
    event("task_started", turn_id="t"),
    record("token_usage_record", usage={"input_tokens": 1}),
    *(event("item_completed", turn_id="t", item=item) for item in ITEMS),
    count(1, 1),
]
LEGACY = [*old_thread(), *PAGINATED[1:]]


@st.composite
def rollouts(draw):
    sound = draw(st.sampled_from([LEGACY, PAGINATED]))
    lines = [written(each).encode() for each in sound]
    places = st.integers(0, len(lines) - 1)
    for at in draw(st.lists(places, min_size=1, max_size=6)):
        lines[at] = draw(
            mutated(sound[at]).map(lambda each: written(each).encode())
            | st.sampled_from([*lines, lines[at][:-9], lines[at].replace(b'":"', b'":"\xff')])
            | st.binary(max_size=20)
        )
    return b"\n".join(lines) + draw(st.sampled_from([b"\n", b""]))


@fuzz(rollouts())
def test_any_file_gives_records_that_can_be_found_again_and_items_to_send(tmp_path, text):
    write(tmp_path, []).write_bytes(text)
    (file,) = (reader := CodexRecords(tmp_path)).scan()

    given = list(reader.read(file, None))
    steps, _ = LegacyFiles().steps(tmp_path, Thread(THREAD, Status()), (0, 0), with_items=True)

    assert (type(given[0]), type(given[-1])) == (About, Checkpoint)
    texts = Kept(given).texts
    assert reader.texts(file, [each.place for each in texts]) == [each.text for each in texts]
    assert Kept(reader.read(file, given[-1].state)).texts == []
    assert_sendable([clipped(step) if isinstance(step, Item) else step for step in steps])
