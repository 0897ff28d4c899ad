import json

import pytest

from tests.kit.gateway import eventually
from tests.kit.steps import listed, on_both_hosts, refused, rows, said, say


@on_both_hosts
@pytest.mark.exhaustive("local")
async def test_its_sessions_are_listed_found_marked_and_continued_in_codex(
    place, gateway, client, source, folder, new_session, model, project
):
    async def catalogs():
        return [each["id"] for each in (await client.call("sessions.catalog.list"))["catalogs"]]

    assert await catalogs() == ["codex"]
    if place == "remote":  # The two have one HOME.
        await gateway.front.reconfigure({"claude": {"enabled": False}})
    session = new_session(1_790_000_000).say("Mend the lexer")
    session.call("Bash", {"command": "make"}, "Okapi").reply("Mended")
    before, at = session.path.read_bytes(), {"host_id": gateway.host_id}
    if place == "remote":
        assert await catalogs() == ["codex"]
        with refused("NOT_FOUND"):
            await client.read_thread(session.id)
        since = len(gateway.output)
        settings = {"sessionCatalog": {"contentSearch": True}}
        await gateway.reconfigure({"claude": {"enabled": True}}, **settings)
        await gateway.printed("Connected to", since)

    assert (await catalogs(), await listed(client)) == (["codex", "claude"], [source.id])
    (row,) = await rows(client, catalog_id="claude")
    assert (row.name, row.can_continue, row.can_archive) == ("Mend the lexer", True, False)
    command = (await client.get_thread(session.id[:8])).resume_command
    assert command == f"cd {project} && claude --resume {session.id}"
    locator = {"catalogId": "claude", "hostId": gateway.host_id, "threadId": session.id}
    items = (await client.call("sessions.catalog.read", locator))["items"]
    assert [item["view"]["kind"] for item in items] == ["reply", "command", "prompt"]
    assert "## Claude Code" in (await client.call("sessions.catalog.export", locator))["text"]
    with refused("SESSION_READ_ONLY", "Claude Code"):
        await client.archive_thread(session.id, confirm_no_other_runner=True)

    async def found(query):
        hosts = await client.search_threads(query, **at)
        return [row.catalog_id for host in hosts for row in host.sessions]

    assert await eventually(lambda: found("Okapi agent:claude")) == ["claude"]
    assert (await found("Okapi agent:codex"), await found("agent:claude")) == ([], ["claude"])
    (tokens,) = (await client.call("usage.report", {"by": "model"}))["groups"]
    assert (tokens["input"], tokens["output"]) == (200, 10)

    await client.call("sessions.mark", locator | {"name": "Lexer", "pinned": True})
    first, second = (await client.call("sessions.overview"))["sessions"]
    assert [first[key] for key in ("catalogId", "name", "pinned", "state")] == [
        *("claude", "Lexer", True, "finished")
    ]
    assert second["threadId"] == source.id

    with refused("PROVIDER_DIFFERS", "ran in Claude Code"):
        await client.continue_thread(session.id)
    with refused("FULL_HISTORY_UNAVAILABLE"):
        await client.continue_thread(session.id, provider="scripted", history="full")
    key = await client.continue_thread(session.id, provider="scripted")
    branch = await client.branch_chat(key)
    assert (await client.get_chat(key)).display_name == "Lexer (scripted)"
    await say(client, branch, "Go on")
    assert await said(client, branch) == ["Mend the lexer", "Mended", "Go on", "You said: Go on"]
    for words in ("Mend the lexer", "Mended", "ran in Claude Code"):
        assert words in json.dumps(model.requests[-1]["input"])
    assert await client.continue_thread(session.id) == branch
    families = [each["family"] for each in (await client.call("sessions.overview"))["sessions"]]
    assert families.count(first["family"]) == 3
    assert session.path.read_bytes() == before
    assert [each for each in folder.rglob("*") if each.is_file()] == [session.path]
