"""Several Codex homes, from the terminal."""

import shlex
import shutil

import pytest

from pilothouse.demo.home import Exchange
from tests.kit.codex import QuickHome
from tests.kit.terminal import in_terminal


@pytest.fixture
def work(tmp_path, model):
    return QuickHome(tmp_path / ".codex-Work", model.url)


async def test_homes_are_added_and_removed_in_a_file_that_keeps_its_text(
    gateway, home, work, project, tmp_path
):
    cli, file = gateway.cli, gateway.config_file
    before = (
        "\ufeff// Mine.\r\n{plugins: {entries: {codex: {config: {homes: [\r\n]}}}}}\r\n".encode()
    )
    file.write_bytes(before)
    (tmp_path / "link").symlink_to(work.path)
    (agents := gateway.agent_home).mkdir(parents=True)

    assert 'as "work"' in (await cli("homes", "add", f"{work.path} ", "--label", "${Job}")).out
    added = file.read_bytes()
    refusals = {
        (tmp_path / "link",): 'already added, as "work"',
        (home.path,): "is the default Codex home",
        (agents,): "is Pilothouse's own",
        (project,): f"CODEX_HOME={project} codex login",
        (tmp_path / "gone",): "does not exist",
        (work.config,): "is not a folder",
    }
    for arguments, words in refusals.items():
        assert words in (await cli("homes", "add", *arguments)).err
    (project / "auth.json").write_text("{}")
    assert "Give it with --id" in (await cli("homes", "add", project, "--id", "WORK")).err
    assert "cannot be removed" in (await cli("homes", "remove", "default")).err
    assert "are: default, work" in (await cli("homes", "remove", "play")).err
    async with in_terminal(gateway, "homes", "remove", "Work") as terminal:
        await terminal.expect("its chats stop")
        await terminal.expect("[y/N]")
        terminal.type("n\r")
        await terminal.expect("Nothing was changed")
    assert file.read_bytes() == added

    undo = (await cli("homes", "remove", "work")).err.partition(": ")[2]
    assert (file.read_bytes(), work.config.exists()) == (before, True)
    await cli(*shlex.split(undo)[1:])
    assert file.read_bytes() == added
    work.path.rename(tmp_path / "moved")
    _, listed = (await cli("homes", "list", "--json")).json["homes"]
    assert listed == {"id": "work", "label": "${Job}", "path": str(work.path), "exists": False}
    assert "homes remove work" in (await cli("doctor")).out


@pytest.mark.exhaustive
async def test_commands_tell_the_homes_apart(gateway, home, work, source, project, tmp_path):
    cli, both = gateway.cli, source.id[-8:]
    only = work.store([Exchange("Billing", "Done")], cwd=project, at=1_790_000_000).id[-8:]
    shutil.copytree(home.path / "sessions", work.path / "sessions", dirs_exist_ok=True)
    client = await gateway.start()
    assert "HOME" not in (await cli("codex", "sessions")).out
    for command in (("chats", "new"), ("codex", "continue", both)):
        assert "has no Codex home 'work'" in (await cli(*command, "--home", "work")).err

    await cli("hook", "install")
    assert "hook install" in (await cli("homes", "add", work.path)).err
    await gateway.printed("Applied the changes")
    assert f"CODEX_HOME={work.path} codex" in (await cli("hook", "install")).out
    await cli("hook", "uninstall", "--home", "default")
    hooks = (await cli("hook", "status", "--json")).json["homes"]
    assert [each["state"] for each in hooks] == ["notInstalled", "untrusted"]
    rows = [line.split() for line in (await cli("codex", "sessions")).out.splitlines()[2:]]
    assert {(row[0], row[4]) for row in rows} == {(only, "work"), (both, "work"), (both, "default")}

    assert "Billing" in (await cli("codex", "show", only)).out
    assert "Add --home default or --home work" in (await cli("codex", "show", both)).err
    hint = (await cli("chat", both, "Hello", "--home", "Work")).err.partition("one: ")[2]
    key = (await cli(*shlex.split(hint)[1:])).out.strip()
    await cli("codex", "continue", both, "--home", "default")
    assert "Add --home default or --home work" in (await cli("chat", both, "Hello")).err
    turn = await cli("chat", both, "Hello", "--home", "work")
    assert (turn.out, "home work" in turn.err) == ("You said: Hello\n", True)
    assert str(work.path) in (await cli("chats", "release", key)).out
    archived = await cli("codex", "archive", only, "--home", "work", "--confirm-no-other-runner")
    assert archived.out.endswith(f"unarchive {only} --home work\n")

    async with in_terminal(gateway, "chat") as terminal:
        await terminal.expect("[user]:")
        terminal.type("2\r")
        await terminal.expect("Folder [")
        terminal.type(f"{project}\r")
        await terminal.expect("home work")

    await gateway.reconfigure(homes=[{"id": "lost", "path": str(tmp_path / "gone")}])
    listed = await cli("codex", "sessions")
    assert (listed.status, both in listed.out, 'home "lost"' in listed.err) == (0, True, True)
    assert "--id work" in (await cli("chat", both, "Hello", "--home", "work")).err
    assert (await client.get_chat(key)).source_home_id == "work"
