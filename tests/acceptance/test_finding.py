import pytest

from tests.kit.gateway import eventually
from tests.kit.steps import on_both_hosts, say

FAILING = "!run printf 'Undefined%s: no such thing\\n' Column; alembic() { return 3; }; alembic"


async def found(client, gateway, query):
    async def complete():
        (host,) = await client.search_threads(query, host_id=gateway.host_id)
        assert host.error is None
        return not host.indexing and host

    return (await eventually(complete, seconds=60)).sessions


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_all_that_happened_is_found_and_opens_there(
    gateway, home, source, open_codex, agent_home, project
):
    gateway.configure(sessionCatalog={"contentSearch": True})
    home.config.write_text(home.config.read_text().replace("project_doc_max_bytes = 0", ""))
    (project / "AGENTS.md").write_text("Prefer periwinkle.")
    client = await gateway.start()
    await client.list_threads()
    other = await open_codex()
    thread_id = await other.converse(project, FAILING)
    await other.call("thread/name/set", threadId=thread_id, name="Schema trouble")
    await other.call("thread/archive", threadId=thread_id)
    branch, ordinary = (
        await client.continue_thread(source.id),
        await client.create_chat(cwd=project),
    )
    await say(client, branch, "Mind the zebra")
    await say(client, ordinary, "Mind the okapi")

    for query in ("alembic in:command", "trouble schema", "thing UndefinedColumn in:output"):
        (row,) = await found(client, gateway, query)
        assert (row.thread_id, row.name, row.archived) == (thread_id, "Schema trouble", True)
    (hit,) = row.hits
    page = await client.read_thread(thread_id, archived=True, at=hit)
    assert "UndefinedColumn" in next(item.text for item in page.items if item.id == page.match_id)
    assert await client.list_matches(thread_id, query, host_id=gateway.host_id) == [hit]
    assert await found(client, gateway, "periwinkle") == []
    assert {row.session_key for row in await found(client, gateway, "mind")} == {branch, ordinary}
    (row,) = await found(client, gateway, "parser")
    assert (row.thread_id, [each.session_key for each in row.folded]) == (source.id, [branch])


async def test_the_index_is_private_fresh_and_only_a_cache(gateway, client, key, store, tmp_path):
    folder = gateway.state / "search"
    await found(client, gateway, "parser")
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}
    assert (
        "Permission denied"
        in (await say(client, key, f"!run cat {folder}/*/meta.json; ls {folder}/1")).message.text
    )
    await gateway.cli("backup", tmp_path / "backup")
    assert not (tmp_path / "backup" / "search").exists()

    (worker,) = [
        each for each in gateway.descendants() if "pilothouse.search.worker" in each.cmdline()
    ]
    worker.kill()
    newer = store("Feed the okapi")
    (row,) = await eventually(lambda: found(client, gateway, "okapi"))
    assert row.thread_id == newer.id

    await gateway.stop()
    for file in folder.glob("*/*.store"):
        file.write_bytes(bytes(file.stat().st_size))
    client = await gateway.start()
    assert (await found(client, gateway, "okapi"))[0].snippet == "Feed the okapi"

    await gateway.reconfigure(sessionCatalog={"contentSearch": False})
    await eventually(lambda: not any(folder.iterdir()))
    (host,) = await client.search_threads("okapi")
    assert host.error.code == "CONTENT_SEARCH_DISABLED"
