"""The one list of sessions and chats, and what they are marked with."""

import time

from pilothouse import Approval
from pilothouse.demo.home import Exchange
from tests.kit.codex_terminal import codex_terminal
from tests.kit.gateway import eventually
from tests.kit.node import until_connected
from tests.kit.repository import Repo
from tests.kit.steps import next_of, refused, rows


async def sessions(client, **query):
    """Give every page, each as long as it may be."""
    found, cursor = [], None
    while True:
        page = await client.overview(cursor=cursor, **query)
        assert len(page.sessions) <= query.get("limit", 50)
        found += page.sessions
        if not (cursor := page.next_cursor):
            return found


async def names(client, **query):
    return [each.name for each in await sessions(client, **query)]


async def becomes(client, own_id, state, unread):
    async def session():
        for each in await sessions(client):
            if own_id in (each.thread_id, each.session_key):
                return (each.state, each.unread) == (state, unread) and each
        return None

    return await eventually(session)


async def test_each_session_has_one_state_and_is_unread_until_it_is_seen(
    gateway, store, model, open_codex
):
    endings = ["completed", "failed", "interrupted", None]
    old = [store(Exchange("Go", "Gone", ending=ending)).id for ending in endings]
    client = await gateway.start()
    for thread, state in zip(old, ["finished", "failed", "stopped", "stopped"], strict=True):
        await becomes(client, thread, state, unread=False)
    assert await sessions(client, inbox=True) == []

    other, thread = await open_codex(), old[0]
    await other.call("thread/resume", threadId=thread, excludeTurns=True)
    await other.begin(thread, "!hold So far")
    await becomes(client, thread, "running", unread=False)
    model.release.set()
    assert "So far" in await eventually(lambda: reply_of(client, thread))
    await client.mark_thread(thread, unread=False)
    await becomes(client, thread, "finished", unread=False)
    await other.turn(thread, "!fail")
    failed = await becomes(client, thread, "failed", unread=True)
    assert failed.last_reply == "The script said to fail."

    model.release.clear()
    key = await client.continue_thread(old[1])
    with client.updates(key) as updates:
        await client.send(key, "!approve touch x")
        approval = await next_of(updates, Approval)
        await becomes(client, key, "needsYou", unread=False)
        await client.abort(key)
    await becomes(client, key, "stopped", unread=True)
    assert approval.request.session_key == key
    await client.mark_thread(old[2], unread=True)

    client = await gateway.restart()
    inbox = await sessions(client, inbox=True)
    assert [each.thread_id or each.session_key for each in inbox] == [key, thread, old[2]]
    await gateway.reconfigure(sessionCatalog={"contentSearch": False})
    assert {each.last_reply for each in await sessions(client)} == {None}
    await client.mark_all_read()
    assert await sessions(client, inbox=True) == []


async def test_rows_far_down_are_marked_as_read_and_lose_their_replies_too(gateway, store):
    soon = int(time.time()) + 3600
    for number in range(52):
        store(Exchange("Go", "Gone"), at=soon + number)
    client = await gateway.start()

    async def replies():
        return {each.last_reply for each in await sessions(client, limit=100)}

    async def has_every_reply():
        return await replies() == {"Gone"}

    await eventually(has_every_reply)
    await gateway.reconfigure(sessionCatalog={"contentSearch": False})
    assert await replies() == {None}
    assert len(await sessions(client, inbox=True)) == 52
    client = await gateway.restart()
    await client.mark_all_read()
    assert await sessions(client, inbox=True) == []


async def test_a_turn_that_is_cut_off_is_unread_though_it_began_long_before(
    client, home, project, source
):
    await client.list_threads()
    async with codex_terminal(home, project, "Hello") as terminal:
        await terminal.say("!hold So far")
        thread = (await eventually(lambda: sessions(client, inbox=True)))[0].thread_id
        await becomes(client, thread, "running", unread=False)
        await client.send(key := await client.continue_thread(source.id), "!fail")
        await becomes(client, key, "failed", unread=True)
        await client.mark_all_read()

        terminal.process.kill()

        await becomes(client, thread, "stopped", unread=True)
    await client.mark_thread(thread, unread=False)
    await becomes(client, thread, "stopped", unread=False)


async def reply_of(client, thread):
    return (await becomes(client, thread, "finished", unread=True)).last_reply


async def test_machines_are_one_list_with_one_project_and_a_branch_by_its_source(
    gateway, store, new_node, project, tap
):
    secret, node = "https://me:secret@Forge.example/Team/Harbour.git", new_node()
    oldest = store(name="0", at=1_780_000_000, remote="git@forge.example:team/harbour")
    for number in range(1, 130):
        details = {"name": str(number), "at": 1_780_000_000 + number}
        if number % 2:
            node.store("Go", **details, remote=secret)
        else:
            store(**details, remote=None)
    client = await gateway.start()
    await node.join(gateway, client)
    newest_first = [str(number) for number in reversed(range(130))]
    assert await names(client, limit=7) == await names(client, limit=1000) == newest_first
    assert await names(client, host_id=node.host_id) == newest_first[::2]

    shared, folder = (await client.list_projects()).projects
    assert (shared.label, shared.sessions, folder.label) == ("Harbour", 66, project.name)
    assert await names(client, project=shared.id) == [*newest_first[::2], "0"]
    assert "forge.example" not in repr(await client.overview()).lower()
    assert await sessions(client, inbox=True) == []

    keys = [await client.continue_thread(oldest.id, fresh=True) for _ in range(2)]
    family = (await sessions(client, limit=2))[:4]
    assert [each.thread_id or each.session_key for each in family[:3]] == [oldest.id, *keys[::-1]]
    assert [each.family == family[0].family for each in family] == [True, True, True, False]

    theirs = family[3].thread_id
    await client.mark_thread(theirs, host_id=node.host_id, name="Kept here", pinned=True)
    await client.mark_thread(
        oldest.id, name=" In  Codex ", pinned=True, tags=["#Urgent ", "urgent"]
    )
    await client.mark_chat(keys[0], name="Second try", tags=["urgent"])
    assert await names(client, pinned=True) == ["Kept here", "In Codex"]
    assert await names(client, tag="URGENT") == ["In Codex", "Second try"]
    assert (await rows(client, host_id=node.host_id))[0].name == "Kept here"
    assert (len(tap.sent("thread/name/set")), len(tap.sent("thread/section/move"))) == (1, 1)
    with refused("BAD_PARAMS", "Give it another"):
        await client.mark_thread(oldest.id, name=" ")

    async def found_by_tag():
        return [
            row.thread_id
            for host in await client.search_threads("tag:Urgent")
            for row in host.sessions
        ]

    assert await eventually(found_by_tag) == [oldest.id]

    await node.stop()
    await until_connected(client, node.host_id, connected=False)
    page = await client.overview()
    assert [host.connected for host in page.hosts] == [True, False]
    assert "Kept here" in [each.name for each in page.sessions]
    await client.mark_thread(theirs, host_id=node.host_id, unread=True)
    assert await names(client, inbox=True) == ["Kept here"]


async def test_a_repository_with_no_remote_is_one_project_and_pins_are_codexs_own(
    gateway, store, project, tmp_path, open_codex
):
    repo = Repo(project)
    repo.git("commit", "--allow-empty", "-m", "Begin")
    repo.git("worktree", "add", tmp_path / "elsewhere")
    (inside := project / "src").mkdir()
    first, _ = (store(cwd=folder, remote=None) for folder in (inside, tmp_path / "elsewhere"))
    client = await gateway.start()
    await client.continue_thread(first.id, worktree=True)
    (only,) = (await client.list_projects()).projects
    assert (only.label, only.sessions) == (project.name, 3)

    other = await open_codex()

    async def section():
        thread = (await other.call("thread/read", threadId=first.id))["thread"]
        return thread["section"] and thread["section"]["name"]

    await client.mark_thread(first.id, pinned=True)
    assert await section() == "Pinned"
    own = (await other.call("threadSection/create", name="Later"))["section"]["id"]
    await other.call("thread/section/move", threadId=first.id, sectionId=own)
    await client.mark_thread(first.id, pinned=False)
    assert (await section(), await sessions(client, pinned=True)) == ("Later", [])
