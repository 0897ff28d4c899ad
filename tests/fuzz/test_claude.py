"""What a file of Claude Code's holds."""

import asyncio
import json

from hypothesis import strategies as st

from pilothouse.agents.claude.home import ClaudeHome
from pilothouse.agents.claude.records import ClaudeRecords
from pilothouse.agents.items import clipped
from pilothouse.agents.records import About, Checkpoint
from pilothouse.demo.claude_session import ClaudeSession
from pilothouse.protocol.catalog import Item
from pilothouse.tasks import Tasks
from tests.fuzz.mutation import assert_sendable, fuzz, mutated, written
from tests.kit.rollouts import Kept

IMAGE = {"type": "image", "source": {"media_type": "image/png", "data": "AA=="}}
HUNK = {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-a", "+b"]}


def sound_session(folder):
    session = ClaudeSession(folder, folder, 1_780_000_000)
    session.say([{"type": "text", "text": "Look"}, IMAGE]).name("Named")
    session.call("Bash", {"command": "make"}, "Exit code 2\nBroken", failed=True)
    edit = {"file_path": "a", "old_string": "a", "new_string": "b"}
    session.call("Edit", edit, "Done", toolUseResult={"structuredPatch": [HUNK]})
    session.call("TodoWrite", {"todos": [{"content": "a", "status": "completed"}]}, [IMAGE])
    session.call("ExitPlanMode", {}, "Approved", toolUseResult={"plan": "1. Mend"})
    session.sub_agent("Check it", "Fine")
    session.record("attachment", attachment={"type": "queued_command", "prompt": "Also"})
    kept = session.reply({"type": "thinking", "thinking": "Hmm"}, "Done").last
    session.say("<bash-input>ls</bash-input>").last = kept
    session.record("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=kept)
    return session.say("<command-name>/review</command-name>").reply("Good")


def damaged(draw, lines):
    lines, sound = list(lines), [json.loads(line) for line in lines]
    for at in draw(st.lists(st.integers(0, len(lines) - 1), min_size=1, max_size=8)):
        lines[at] = draw(
            mutated(sound[at]).map(lambda each: written(each).encode())
            | mutated(sound[at].get("message", {})).map(
                lambda each, at=at: written(sound[at] | {"message": each}).encode()
            )
            | st.sampled_from([*lines, lines[at][:-9], lines[at].replace(b'":"', b'":"\xff')])
            | st.binary(max_size=20)
        )
    return b"\n".join(lines) + draw(st.sampled_from([b"\n", b"\r\n", b""]))


async def all_that_is_shown(folder, thread_id):
    home = ClaudeHome(folder, Tasks(), is_usual=True)
    thread = await home.thread(thread_id)
    steps, _ = await thread.steps(None, 1000, with_items=True)
    page = await thread.whole_turns(None, "asc")
    items = [step for step in steps if isinstance(step, Item)]
    assert [item.id for turn in page.turns for item in turn.items] == [item.id for item in items]
    listed = await home.listed(thread_id)
    about = listed.summary.title, listed.summary.cwd, listed.ending
    return items, [[*map(clipped, items)], about, await home.sub_agents(thread_id)]


@fuzz(st.data(), share=0.5)
def test_any_file_opens_and_what_is_found_in_it_is_shown(tmp_path_factory, data):
    session = sound_session(folder := tmp_path_factory.mktemp("claude"))
    text = damaged(data.draw, session.path.read_bytes().splitlines())
    reader, kept = ClaudeRecords(folder), []

    def read(checkpoint):
        (file,) = (each for each in reader.scan() if each.thread_id == session.id)
        return file, list(reader.read(file, checkpoint))

    for part in (text[: data.draw(st.integers(1, 9000))], text):  # It is read as it grows.
        session.path.write_bytes(part)
        file, given = read(kept[-1].state if kept else None)
        kept = given if isinstance(given[0], About) else kept + given
    items, shown = asyncio.run(all_that_is_shown(folder, session.id))

    assert (type(kept[0]), type(kept[-1])) == (About, Checkpoint)
    texts = Kept(kept).texts
    assert [each.place for each in texts] == [each.place for each in Kept(read(None)[1]).texts]
    assert reader.texts(file, [each.place for each in texts]) == [each.text for each in texts]
    ids = {item.id for item in items}
    assert [each for each in texts if each.item_id not in ids] == []
    assert_sendable(shown)
