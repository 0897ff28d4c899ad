"""The hook, run as Claude Code runs it. The trial has the real one."""

import asyncio
import json
import time
from functools import partial

import pytest

from pilothouse.agents.claude.hook import install
from pilothouse.agents.claude.hook.request import subject_of
from pilothouse.agents.hook.request import card, parse
from pilothouse.protocol.audit import subject_of as audited
from tests.hook.steps import install_hook, next_waiting, request, run_hook
from tests.kit.gateway import Gateway, eventually
from tests.kit.steps import on_both_hosts

OURS = "pilothouse-hook /state"
THEIRS = {"hooks": [{"type": "command", "command": "theirs"}]}


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
def test_all_else_in_the_settings_stays_as_it_was(tmp_path, indent):
    (file := install.file_in(tmp_path)).path.symlink_to(real := tmp_path / "dotfiles.json")

    def saved(settings):
        marks = None if indent else (",", ":")
        text = json.dumps(settings, indent=indent, separators=marks, ensure_ascii=False) + "\n"
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    for hooks in ({}, {"hooks": {"Stop": [THEIRS]}}, {"hooks": {"PermissionRequest": [THEIRS]}}):
        real.write_bytes(before := saved({"model": "Café"} | hooks | {"env": {"A": "1"}}))
        file.install(OURS)
        assert (file.installed_command(), real.read_bytes()) == (OURS, saved(file.document()))
        file.uninstall()
        assert (file.path.is_symlink(), real.read_bytes()) == (True, before)

    ours = {"type": "command", "command": OURS}
    groups = [{"hooks": [ours]}, {"hooks": [ours, *THEIRS["hooks"]]}]
    real.write_bytes(saved({"hooks": {"PermissionRequest": groups}}))
    file.uninstall()
    assert file.document() == {"hooks": {"PermissionRequest": [THEIRS]}}


def test_a_card_has_the_whole_request_or_there_is_none(tmp_path):
    def shown(tool, given):
        asked = parse(request(cwd=str(tmp_path), tool_name=tool, tool_input=given))
        if subject := subject_of(asked):
            made = card(asked, subject, "here", None)
            return made.description.replace(f"In {tmp_path}\nFrom here.", "|"), audited(made)
        return None

    (tmp_path / "old").touch()
    command = {"command": "ls", "dangerouslyDisableSandbox": True}
    assert shown("Bash", command) == ("ls\n|\ndangerouslyDisableSandbox: true", "ls")
    edit = {"file_path": "a", "old_string": "b\n", "new_string": "c", "replace_all": True}
    assert shown("Edit", edit) == ("update a\n-b\n-\n+c\n\n|\nreplace_all: true", "update a")
    assert shown("Write", {"file_path": "new", "content": "b\n"})[0] == "add new\n+b\n\n|"
    assert "replaces all" in shown("Write", {"file_path": "old", "content": ""})[0]
    assert shown("mcp__db__drop", {"dry_run": False, "key": "a\nb"}) == (
        '|\ndry_run: false\nkey: "a\\nb"',
        "Use the tool mcp__db__drop?",
    )
    assert shown("AskUserQuestion", {}) is shown("ExitPlanMode", {}) is shown("Bash", []) is None


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_request_is_answered_here_until_it_is_answered_in_its_terminal(
    place, gateway, client, folder, new_session, hold
):
    session, given = new_session(time.time() + 100).say("Mend it"), {"command": "ls"}

    def ask(**changes):
        own = {"session_id": session.id, "transcript_path": str(session.path)} | changes
        return asyncio.create_task(run_hook(request(**own), gateway.state))

    async def states():
        homes = (await gateway.cli("hook", "status", "--json")).json["homes"]
        return {home["id"]: home["state"] for home in homes}

    await client.set_away(True, host_id=gateway.host_id)
    if place == "remote":
        gateway.cli = partial(Gateway.cli, gateway)  # On the node, and not on its gateway.
    await install_hook(gateway)
    if place == "remote":
        assert (await ask(), await states()) == (b"", {"default": "working"})
        await gateway.front.reconfigure({"claude": {"enabled": False}})
        since = len(gateway.output)
        await gateway.reconfigure({"claude": {"enabled": True}})
        await gateway.printed("Connected to", since)
        assert "In Claude Code: The hook is not" in (await client.list_away())[-1].problem
        await gateway.cli("hook", "install", "--home", "claude")
    assert await states() == {"default": "working", "claude": "working"}
    assert await ask(transcript_path=f"/other/projects/a/{session.id}.jsonl") == b""

    hold(session, "waiting")
    async with client.events() as events:
        assert await ask(tool_name="AskUserQuestion") == b""
        asking = ask()
        assert await next_waiting(events) == session.id
    (approval,) = await client.list_approvals()
    row = (await client.call("sessions.overview"))["sessions"][0]
    assert (row["state"], approval.request.command) == ("needsYou", "ls")
    hold(session, "busy")
    assert await asking == b""

    asking = ask()
    await eventually(client.list_approvals)
    session.call("Bash", given, "Done")
    assert await asking == b""

    asking = ask(tool_input={"command": "make"})

    async def waiting():
        return [each for each in await client.list_approvals() if each.request.command == "make"]

    (approval,) = await eventually(waiting)
    await client.decide(approval.id, "allow-once")
    assert b'"allow"' in await asking

    settings = json.loads((path := folder / "settings.json").read_text())
    path.write_text(json.dumps(settings | {"disableAllHooks": True}))
    assert "disableAllHooks" in (await client.list_away())[-1].problem
    await gateway.reconfigure({"claude": {"enabled": False}})
    await gateway.cli("hook", "uninstall")
    assert json.loads(path.read_text()) == {"disableAllHooks": True}
