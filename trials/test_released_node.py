"""A node of the last release, beside today's gateway."""

import subprocess
import sys

from pilothouse import Place
from tests.kit.steps import ending, hold, refused, said, say
from trials.upgrade.release import RELEASE


async def test_it_is_listed_read_and_controlled(
    gateway, client, new_node, tmp_path, project, source
):
    subprocess.run(  # noqa: ASYNC221
        f"git archive {RELEASE} src | tar -x -C {tmp_path}", shell=True, check=True
    )
    node = new_node()
    node.prefix, node.program = (
        ("env", f"PYTHONPATH={tmp_path}/src", sys.executable, "-m"),
        "pilothouse",
    )
    node.configure(sessionCatalog={"contentSearch": True})
    thread, spare = node.store("Rename the parser"), node.store("Spare", at=1_770_000_000)
    there = {"host_id": (await node.join(gateway, client, control=True)).host_id}

    assert "check-hook" not in str((await client.get_node(node.host_id)).commands)
    (host,) = await client.list_threads(**there)
    assert [row.thread_id for row in host.sessions] == [thread.id, spare.id]
    items = (await client.read_thread(thread.id, **there)).items
    assert [item.view.kind for item in items] == ["reply", "prompt"]
    assert "Rename the parser" in "".join(
        [p.text async for p in client.export_thread(thread.id, **there)]
    )

    assert (await client.read_thread(thread.id, archived=True, **there)).items == items
    with refused("NODE_OUTDATED"):
        await client.read_thread(thread.id, through_turn=items[0].turn_id, **there)
    with refused("NODE_OUTDATED"):
        await client.list_sub_agents(thread.id, **there)

    await client.mark_thread(spare.id, name="Kept here", pinned=True, tags=["later"], **there)
    first = await client.overview(limit=1, **there)
    (last,) = (await client.overview(cursor=first.next_cursor, **there)).sessions
    assert (first.sessions[0].thread_id, last.name) == (thread.id, "Kept here")
    for query in ({"pinned": True}, {"tag": "later"}):
        assert (await client.overview(**query)).sessions == [last]
    (only,) = (await client.list_projects(**there)).projects
    assert len((await client.overview(project=only.id)).sessions) == only.sessions == 2

    (host,) = await client.search_threads('"the parser" host:server')
    assert ([row.thread_id for row in host.sessions], bool(host.notice)) == ([thread.id], True)
    assert (await client.search_threads("parser rename", **there))[0].error.code == "NODE_OUTDATED"
    assert "older Pilothouse" in (await client.report_tokens()).notices[-1]

    key = await client.continue_thread(thread.id, cwd=project, home_id="default", **there)
    await say(client, key, "!approve touch proof", "allow-once")
    assert (project / "proof").exists()
    assert "command" in [m.view.kind for m in (await client.history(key)).messages if m.view]
    with client.updates(key) as updates:
        await hold(client, key, updates)
        await client.send(key, "Queued", queue=True)
        assert [each.message for each in await client.list_queued(key)] == ["Queued"]
        await client.abort(key)
        await ending(updates)
        await client.resume_queue(key)
        await ending(updates)
    assert (await said(client, key))[-1] == "You said: Queued"
    assert not [message for message in (await client.history(key)).messages if message.void]
    assert (await client.release_chat(key)).host_label == "Server"
    await client.archive_thread(spare.id, confirm_no_other_runner=True, descendants=[], **there)
    with refused("NODE_OUTDATED"):
        await client.read_thread(spare.id, archived=True, **there)
    preview = await client.preview_batch([Place(thread_id=spare.id, **there)], action="restore")
    assert preview.steps[0].reason == "NODE_OUTDATED"
    undoing = await client.undo_batch((await client.list_batches())[0].id)
    assert (await client.wait_for_batch(undoing.id)).done.sessions == 1
    with refused("NODE_OUTDATED"):
        await client.continue_thread(thread.id, fresh=True, provider="scripted", **there)
    with refused("NODE_OUTDATED"):
        await client.continue_thread(thread.id, worktree=True, with_changes=True, **there)
    with refused("NODE_OUTDATED"):
        await client.create_chat(cwd=project, worktree=True, **there)
    with refused("NODE_OUTDATED"):
        await client.continue_thread(thread.id, to_host_id=gateway.host_id, **there)
    with refused("NODE_OUTDATED"):
        await client.continue_thread(source.id, to_host_id=node.host_id)
    assert "Server is left out" in (await client.list_worktrees()).notices[0]
