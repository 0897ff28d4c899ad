"""Several Codex homes on one host, each with its own login, model and threads."""

import shutil

import pytest

from pilothouse.demo.home import Exchange
from pilothouse.demo.model import ScriptedModel
from tests.conftest import LONG_AGO
from tests.kit.codex import QuickHome
from tests.kit.gateway import eventually
from tests.kit.steps import ending, hold, indexed_page, on_both_hosts, refused, said, say


@pytest.fixture
def work_model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def work(gateway, tmp_path, work_model):
    work = QuickHome(tmp_path / "work-home", work_model.url)
    gateway.configure(homes=[{"id": "work", "path": str(work.path), "label": "Work"}])
    return work


def copy(thread, home, to):
    place = to.path / thread.rollout.relative_to(home.path)
    place.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy2(thread.rollout, place)


async def ready(client, *home_ids):
    async def all_answer():
        homes = (await indexed_page(client)).homes
        return [home.id for home in homes if not home.error] == list(home_ids)

    await eventually(all_answer)


async def paged(ask):
    found, cursor = [], None
    while True:
        (host,) = await ask(limit=2, cursor=cursor)
        assert len(host.sessions) <= 2
        found += [(row.source_home_id, row.thread_id) for row in host.sessions]
        if not (cursor := host.next_cursor):
            return found


@on_both_hosts
@pytest.mark.exhaustive("local")
async def test_the_rows_are_merged_and_each_thread_is_acted_on_in_its_own_home(
    gateway, home, work, store, project, model, work_model
):
    first, both, last = store("Needle one"), store("Needle two"), store("Needle three")
    at_work = work.store([Exchange("Needle at work", "Done")], cwd=project, at=LONG_AGO + 90)
    copy(both, home, work)
    client, host_id = await gateway.start(), gateway.host_id
    await ready(client, "default", "work")

    expected = [("default", last.id), ("work", at_work.id), ("default", both.id)]
    expected += [("work", both.id), ("default", first.id)]
    assert await paged(lambda **page: client.list_threads(host_id=host_id, **page)) == expected
    await gateway.reconfigure(sessionCatalog={"contentSearch": True})
    finding = paged(lambda **page: client.search_threads("Needle", host_id=host_id, **page))
    assert sorted(await finding) == sorted(expected)

    assert (await client.get_thread(at_work.id[-8:], host_id=host_id)).source_home_id == "work"
    for ambiguous in (client.read_thread, client.continue_thread):
        with refused("AMBIGUOUS_ID", "default, work") as caught:
            await ambiguous(both.id)
    assert caught.value.details["homes"] == ["default", "work"]
    with refused("NOT_FOUND"):
        await client.read_thread(first.id, home_id="work")
    with refused("NOT_FOUND"):
        await client.read_thread(first.id, home_id="typo")

    key = await client.continue_thread(both.id, home_id="work")

    await say(client, key, "!run echo $CODEX_HOME")
    assert str(work.path) in (await said(client, key))[-1]
    assert (len(model.requests), (await client.get_chat(key)).source_home_id) == (0, "work")
    seen = await client.invoke_tool("codex_sessions_list", {"include_stored": True}, key=key)
    assert {first.id, at_work.id} & {each["threadId"] for each in seen["sessions"]} == {at_work.id}
    assert str(work.path) in (await client.release_chat(key)).command
    chats = {
        (r.source_home_id, r.thread_id): r.session_key
        for r in (await indexed_page(client)).sessions
    }
    assert chats == dict.fromkeys(expected) | {("work", both.id): key}

    await client.archive_thread(both.id, home_id="default", confirm_no_other_runner=True)
    assert (await client.get_thread(both.id, host_id=host_id)).source_home_id == "work"
    await client.unarchive_thread(both.id)
    assert len((await indexed_page(client)).sessions) == len(expected)

    guarded = await client.create_chat(cwd=work.path, home="user")
    assert (await client.get_chat(guarded)).sandbox == "read-only"
    await say(client, await client.create_chat(cwd=project, home="user", home_id="work"), "New")
    assert (len(model.requests), len(work_model.requests)) == (0, 3)


async def test_homes_come_go_and_fail_without_disturbing_the_others(
    gateway, home, work, source, project, tmp_path
):
    at_work = work.store([Exchange("At work", "Done")], cwd=project, at=LONG_AGO + 90)
    client = await gateway.start()
    await ready(client, "default", "work")
    key = await client.continue_thread(at_work.id)
    with client.updates(key) as updates:
        await hold(client, key, updates)
        gone = {"id": "gone", "path": str(tmp_path / "nowhere")}
        await gateway.reconfigure(homes=[gone, {"id": "twin", "path": str(home.path)}])
        assert (await ending(updates)).state == "aborted"

    async def failures():
        host = await indexed_page(client)
        return host if [each.id for each in host.homes if each.error] == ["gone", "twin"] else None

    host = await eventually(failures)
    assert [row.thread_id for row in host.sessions] == [source.id]
    assert "homes remove gone" in host.homes[1].error.message
    assert "homes remove twin" in host.homes[2].error.message
    assert (await client.read_thread(source.id)).items
    assert await said(client, key, "user") == ["At work", "!hold So far"]
    with refused("CONNECTION_MISMATCH", "--id work"):
        await client.send(key, "Hello")
    assert (await client.get_chat(key)).unreachable == "CONNECTION_MISMATCH"
    assert "was removed" in (await gateway.cli("chat", key, stdin="")).err
    assert "Continued a session in the Codex home work" in (await gateway.cli("audit")).out

    await gateway.reconfigure(homes=[{"id": "work", "path": str(work.path)}])
    await ready(client, "default", "work")
    assert (await say(client, key, "Back")).state == "final"
    assert (await client.get_chat(key)).unreachable is None

    await gateway.reconfigure(homes=[])
    await ready(client)
    assert (await client.get_thread(source.id, home_id="made up")).source_home_id is None
    await eventually(lambda: sum(each.name() == "codex" for each in gateway.descendants()) == 1)
