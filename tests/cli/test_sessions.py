from tests.kit.gateway import eventually


async def test_the_morning_is_triaged_in_a_terminal(gateway, store, project):
    older, newer = (store(name=name, remote=None) for name in ("Older", "Newer\x1b[31m"))
    client = await gateway.start()
    key = await client.continue_thread(older.id)
    await client.send(key, "!fail")

    async def inbox():
        return (await client.overview(inbox=True)).sessions

    async def has_failed():
        return [each.state for each in await inbox()] == ["failed"]

    await eventually(has_failed)
    marked = await gateway.cli(
        "mark", newer.id[-8:], "--pin", "--tag", "A", "--tag", "b", "--unread"
    )
    assert marked.out == "Newer [31m: unread, pinned, #a, #b\n"
    _, source, branch, other = (
        await gateway.cli("sessions", "--project", " PROJECT")
    ).out.splitlines()
    assert (source[0], branch[0], other[0]) == (" ", "●", "●")
    assert ("finished" in source, "failed" in branch, "↳ Older" in branch) == (True, True, True)
    assert other.endswith("[pinned] #a #b")

    await gateway.cli("codex", "show", newer.id, "--json")
    assert len(await inbox()) == 2
    await gateway.cli("codex", "show", newer.id)
    await gateway.cli("chat", key, "Try again")
    assert (
        await gateway.cli("sessions", "--inbox")
    ).out == "Nothing needs you, runs or is unread.\n"
    assert (await gateway.cli("mark", newer.id, "--untag", "#A", "--json")).json["tags"] == ["b"]
    by_folder = await gateway.cli(
        "sessions", "--project", f"{project}/../{project.name}/", "--json"
    )
    assert len(by_folder.json["sessions"]) == 3
    guess = await gateway.cli("tidy", "--project", "roj", "--yes")
    assert (bool(guess.status), "'roj' may mean project" in guess.err) == (True, True)
    missing = await gateway.cli("sessions", "--project", "nothing")
    assert (missing.status, "No project matches" in missing.err) == (3, True)
