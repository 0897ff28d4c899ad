import json
from pathlib import Path

import pytest

from pilothouse.agents.codex.rollouts import files
from pilothouse.agents.codex.rollouts.records import CodexRecords
from pilothouse.agents.records import Tokens
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from tests.kit.codex import OtherCodex
from tests.kit.gateway import eventually
from tests.kit.repository import Repo
from tests.kit.steps import exhaustive, listed, refused, said, say

REMOTE = "https://git.example.invalid/sample.git"


def conversation(request):
    """Codex adds what it knows of the folder and the sandbox, and each prompt's own id."""
    return [
        {
            key: value
            for key, value in item.items()
            if key not in ("id", "internal_chat_message_metadata_passthrough")
        }
        for item in request["input"]
        if item.get("role") != "developer" and "<environment_context>" not in json.dumps(item)
    ]


def stored(home):
    return {file: file.read_bytes() for file in home.path.glob("*sessions/**/*.jsonl*")}


def copies(home):
    return list(home.path.glob("sessions/*/*/*/*-00000000-0000-8000-*"))


@pytest.fixture
def repo(project):
    repo = Repo(project, {"kept": "1", "gone": "1", "sub/staged": "1", ".gitignore": ".env"})
    repo.git("remote", "add", "origin", REMOTE)
    return repo


@pytest.fixture
async def server(gateway, client, new_node, repo):
    """It has a clone, in which it has had no session."""
    node = new_node()
    repo.git("clone", ".", str(node.folder / "clone"))
    node.clone = Repo(node.folder / "clone")
    node.clone.git("remote", "set-url", "origin", REMOTE)
    node.store("Elsewhere", remote=None)
    node.configure(sessionCatalog={"contentSearch": True})
    return await node.join(gateway, client, control=True)


@pytest.mark.parametrize("mode", ["paginated", *exhaustive("legacy")])
async def test_a_session_goes_to_a_server_with_its_code_and_comes_back(
    mode, repo, gateway, client, server, other, home, model
):
    first = await other.converse(repo.path / "sub", "Zebra", "!run echo 42", historyMode=mode)
    source = (await other.call("thread/fork", threadId=first))["thread"]["id"]
    since = len(other.heard)
    await other.call("thread/compact/start", threadId=source)
    await other.hear("turn/completed", since, threadId=source)
    for prompt in ("!think", "Undone"):
        await other.turn(source, prompt)
    if mode == "paginated":
        (newest,) = (await other.call("thread/turns/list", threadId=source, limit=1))["data"]
        await other.call("thread/revert", threadId=source, beforeTurnId=newest["id"])
    await other.turn(source, "!run echo $((6 * 7))")
    await other.let_go(source)
    await say(client, await client.continue_thread(source), "Go on")
    at_home, asked_at_home = conversation(model.requests[-1]), len(model.requests)
    (base,) = home.path.glob(f"sessions/*/*/*/*-{first}.jsonl")
    base.with_suffix(".jsonl.zst").write_bytes(files.zstd.compress(base.read_bytes()))
    base.unlink()
    repo.commit({"unpushed": "1"})
    repo.write({"kept": "2", "sub/staged": "2", "new\r\n é": b"\0\xff", ".env": "secret"})
    repo.sh("git add sub; echo 3 >sub/staged; rm gone; ln -s /etc link; chmod +x kept")
    before = stored(home), repo.fingerprint(), repo.fingerprint(".git").keys()

    to = {"to_host_id": server.host_id}
    with refused("CLONE_NEEDED", "On Server: No session here has used a clone of sample"):
        await client.continue_thread(source, **to)
    preview = await client.preview_move(**to, thread_id=source, cwd=str(server.clone.path))
    assert preview.travels[1:] == ["1 commit that Server lacks", "Uncommitted changes in 5 files"]
    assert [*copies(server.home), *server.state.glob("worktrees/*")] == []
    async with client.events() as events:
        key = await client.continue_thread(source, **to, cwd=server.clone.path)
        stages = []
        while "unpacking" not in stages:
            name, told = await anext(events)
            stages += [told["stage"]] if name == "sessions.move.progress" else []
    assert list(dict.fromkeys(stages)) == ["packing", "sending", "unpacking"]

    chat = await client.get_chat(key)
    there = Repo(Path(chat.cwd).parent)
    assert (chat.host_id, Path(chat.cwd).name, chat.in_worktree) == (server.host_id, "sub", True)
    assert there.fingerprint() == {k: v for k, v in before[1].items() if k != ".env"}
    for asked in (["status", "--short"], ["rev-parse", "HEAD"], ["diff", "--cached"]):
        assert there.git(*asked) == repo.git("--no-optional-locks", *asked)
    assert before == (stored(home), repo.fingerprint(), repo.fingerprint(".git").keys())
    assert server.clone.git("status", "--short") == ""
    assert (chat.moved_from.host_id, chat.moved_from.thread_id) == (LOCAL_HOST_ID, source)
    assert [each.session_key for each in (await client.get_thread(source)).moved_to] == [key]
    assert "Zebra" in await said(client, key)

    await say(client, key, "Go on")
    assert conversation(model.requests[-1]) == at_home
    assert f"from {repo.path}/sub to {chat.cwd}." in json.dumps(model.requests[-1])
    assert len(await listed(client, host_id=server.host_id)) == 1

    async def found(words):
        hosts = await client.search_threads(words)
        assert not any(host.error for host in hosts)
        return [host.host_id for host in hosts if host.sessions]

    await say(client, key, "!run echo Okapi >more")
    await eventually(lambda: found("Okapi"))
    assert await found("Zebra") == [LOCAL_HOST_ID]
    (row,) = (await client.search_threads("Okapi", host_id=server.host_id))[0].sessions
    assert row.session_key == key

    async def is_counted_once():
        tokens = {each.key: each.input for each in (await client.report_tokens("host")).groups}
        return tokens.get(server.host_id) == 100 * (len(model.requests) - asked_at_home)

    await eventually(is_counted_once)
    assert [each.label for each in (await client.report_tokens("project")).groups] == ["sample"]

    back = await client.branch_chat(key, to_host_id=LOCAL_HOST_ID)
    await say(client, back, "!run cat more")
    assert conversation(model.requests[-2])[: len(at_home)] == at_home
    assert "Okapi" in (await said(client, back))[-1]
    assert [each.session_key for each in (await client.get_chat(key)).moved_to] == [back]

    again = await client.get_chat(await client.continue_thread(source, **to))
    assert len(copies(server.home)) == 2
    await client.call("sessions.discard", {"key": again.key})
    assert len(copies(server.home)) == 1
    assert Path(again.cwd).exists(), "It holds work that no branch there has."
    assert not [*gateway.state.glob("parcels/*"), *server.state.glob("parcels/*")]


@pytest.mark.exhaustive
async def test_the_destination_decides_and_a_chat_can_go_from_node_to_node(
    gateway, client, server, new_node, store, home, local_model, model, tmp_path
):
    private = store("Private", provider="local", cwd=tmp_path)
    server.home.configure(settings='sandbox_mode = "read-only"')
    to = {"to_host_id": server.host_id}
    with refused("PROVIDER_DIFFERS") as differs:
        await client.continue_thread(private.id, **to)
    assert differs.value.details["providers"] == ["scripted"]
    preview = await client.preview_move(**to, thread_id=private.id, provider="scripted")
    assert (
        preview.stays[0]
        == f"{tmp_path} is in no Git repository, so only the history goes, and no files."
    )
    chat = await client.get_chat(
        await client.continue_thread(private.id, **to, provider="scripted")
    )
    assert (chat.cwd, chat.sandbox, chat.in_worktree) == (preview.cwd, "read-only", False)
    await say(client, chat.key, "First")
    second = await say(client, chat.key, "Second")

    third = await new_node().join(gateway, client, "Desktop")
    onward = {"to_host_id": third.host_id, "before_run": second.run_id}
    with refused("HOST_READ_ONLY"):
        await client.branch_chat(chat.key, **onward)
    with refused("HOST_READ_ONLY"):
        await client.continue_thread(private.id, host_id=third.host_id, **to)
    with refused("MISSING_SCOPE"):
        await (await gateway.connect(scopes=["operator.write"])).continue_thread(private.id, **to)
    third = await new_node().join(gateway, client, "Tower", control=True)
    key = await client.branch_chat(chat.key, **onward | {"to_host_id": third.host_id})
    await say(client, key, "Instead")
    prompts = [item["content"][0]["text"] for item in conversation(model.requests[-1])][::2]
    assert (prompts, local_model.requests) == (["Private", "First", "Instead"], [])
    (entry, *_) = [
        each for each in (await client.list_audit()).entries if each.action == "move-session"
    ]
    assert (entry.summary, entry.session_key) == ("Continued a session on Tower", chat.key)


@pytest.mark.exhaustive
async def test_an_ordinary_chat_keeps_its_tools_and_an_empty_repository_gets_every_commit(
    repo, gateway, client, server, model, home
):
    agents = gateway.agent_home
    agents.mkdir(parents=True, exist_ok=True)
    (agents / "config.toml").write_text(home.config.read_text())
    key = await client.create_chat(cwd=str(repo.path))
    await say(client, key, "First")
    tools = model.requests[-1]["tools"]
    with refused("CLONE_NEEDED", "shares no commit"):
        other = Repo(server.folder / "other", {"a": "a"})
        await client.branch_chat(key, to_host_id=server.host_id, cwd=other.path)
    empty = Repo(server.folder / "empty")
    moved = await client.branch_chat(key, to_host_id=server.host_id, cwd=empty.path)
    await say(client, moved, "!run cat kept")
    assert model.requests[-1]["tools"] == tools
    assert Repo(Path((await client.get_chat(moved)).cwd)).fingerprint() == repo.fingerprint()
    await client.branch_chat(key, to_host_id=server.host_id, cwd=server.clone.path)
    Repo(server.folder / "empty").git("remote", "add", "origin", REMOTE)
    await client.create_chat(cwd=str(empty.path), host_id=server.host_id, home="user")
    with refused("CLONE_NEEDED", "several clones") as several:
        await client.branch_chat(key, to_host_id=server.host_id)
    assert {*several.value.details["clones"]} == {str(empty.path), str(server.clone.path)}


@pytest.mark.exhaustive
async def test_a_moved_chat_that_compacts_first_counts_only_its_own_tokens(
    client, server, other, model, tmp_path
):
    source = await other.converse(tmp_path, "First", historyMode="paginated")
    key = await client.continue_thread(source, to_host_id=server.host_id)
    thread_id = (await client.get_chat(key)).source_thread_id
    codex = await OtherCodex.start(server.home.path)
    fork = (await codex.call("thread/fork", threadId=thread_id))["thread"]["id"]
    await codex.call("thread/compact/start", threadId=fork)
    await codex.hear("turn/completed", threadId=fork)
    await codex.close()

    records = CodexRecords(server.home.path)
    read = [each for file in records.scan() for each in records.read(file, None)]
    assert sum(isinstance(each, Tokens) for each in read) == len(model.requests) - 1 == 1


@pytest.mark.exhaustive
async def test_a_messages_branch_takes_along_the_messages_that_it_began_with(
    client, server, store, model, tmp_path
):
    key = await client.continue_thread(store("Source", cwd=tmp_path).id, history="messages")
    await say(client, key, "Here")

    moved = await client.branch_chat(key, to_host_id=server.host_id, history="messages")
    await say(client, moved, "There")

    prompts = [item["content"][0]["text"] for item in conversation(model.requests[-1])][::2]
    assert prompts == ["Source", "Here", "There"]
