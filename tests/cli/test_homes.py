"""Several Codex homes, from the terminal."""

import shlex
from pathlib import Path

import pytest

from pilothouse.demo.home import ScratchHome
from tests.kit.terminal import in_terminal


@pytest.fixture
def work(tmp_path, model):
    return ScratchHome(tmp_path / ".codex-Work", model.url)


async def test_homes_are_added_and_removed_in_a_file_that_keeps_its_text(
    gateway, home, work, project, tmp_path
):
    cli, file = gateway.cli, gateway.config_file
    before = (
        "\ufeff// Mine.\r\n{plugins: {entries: {codex: {config: {homes: [\r\n]}}}}}\r\n".encode()
    )
    file.write_bytes(before)
    (tmp_path / "link").symlink_to(work.path)
    (agents := gateway.state / "agents/main/codex-home").mkdir(parents=True)

    assert 'as "work"' in (await cli("homes", "add", work.path, "--label", "${Job}")).out
    added = file.read_bytes()
    refusals = {
        (tmp_path / "link",): 'already added, as "work"',
        (home.path,): "is the default home",
        (agents,): "is the agent's home",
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
    Path(work.path).rename(tmp_path / "moved")
    _, listed = (await cli("homes", "list", "--json")).json["homes"]
    assert listed == {"id": "work", "label": "${Job}", "path": str(work.path), "exists": False}
    assert "homes remove work" in (await cli("doctor")).out
