import asyncio
import shlex
import sys

import click
import pytest
from rich.cells import cell_len

import pilothouse
from pilothouse.cli.serve import pilothouse as root
from pilothouse.demo.home import Exchange
from tests.kit.terminal import in_terminal


async def test_list_read_continue_talk_and_archive_by_short_ids(gateway, store):
    kept, stale = store("Rename the parser"), store("Old news")
    await gateway.start()

    table = (await gateway.cli("codex", "sessions")).out.splitlines()
    assert [line.split()[0] for line in table[2:]] == [stale.id[-8:], kept.id[-8:]]
    assert " ago " in table[2]
    shown = await gateway.cli("codex", "show", kept.id[-8:])
    heading, _, turn = shown.out.partition("\n")
    assert heading.startswith("Turn ")
    assert turn == "You\nRename the parser\n\nCodex\nDone: Rename the parser\n\n"

    key = (await gateway.cli("codex", "continue", kept.id[-8:])).out.strip()
    reply = await gateway.cli("chat", key[-8:], "Hello")
    assert (reply.status, reply.out) == (0, "You said: Hello\n")
    assert "workspace-write" in reply.err
    assert (await gateway.cli("chat", kept.id[-8:], "!fail")).status == 1
    assert (await gateway.cli("chat", kept.id, "Two", "words")).out == "You said: Two words\n"

    await gateway.cli("codex", "archive", stale.id[-8:], "--confirm-no-other-runner")
    assert stale.id[-8:] not in (await gateway.cli("codex", "sessions")).out
    await gateway.cli("codex", "unarchive", stale.id[-8:])
    assert stale.id[-8:] in (await gateway.cli("codex", "sessions")).out


async def test_a_terminal_is_asked_before_history_or_spawned_threads_go(
    gateway, store, open_codex, project, home, local_model
):
    private = store(Exchange("Private", "Half", ending=None), provider="local")
    other = await open_codex()
    parent = await other.converse(project, "!spawn Help out")
    await other.close()
    await gateway.start()
    archive = "codex", "archive", parent, "--confirm-no-other-runner"

    shown, _, tree = (await gateway.cli("codex", "show", parent)).out.partition("Sub-agents\n")
    child, *_, state = tree.split()
    assert f"[Started a sub-agent]\n  Help out\n  Sub-agent {child}" in shown
    assert state in ("[finished]", "[stopped]")
    assert "Help out" in (await gateway.cli("codex", "show", child)).out
    assert "--provider local" in (await gateway.cli("codex", "continue", private.id)).err
    async with in_terminal(gateway, "codex", "continue", private.id) as terminal:
        await terminal.expect("by number or name:")
        terminal.type("1\r")
        await terminal.expect("(2 messages) and starts empty")
        await terminal.expect("runs on the model provider `local`")
    named = await gateway.cli("codex", "continue", private.id, "--provider", "scripted")
    assert "provider `scripted`" in named.err

    for answer, words, archived in (("\r", "Nothing was", 0), ("y\r", "To restore", 2)):
        async with in_terminal(gateway, *archive) as terminal:
            await terminal.expect("[y/N]:")
            terminal.type(answer)
            await terminal.expect(words)
        assert len(list(home.path.glob("archived_sessions/*"))) == archived
    assert (await gateway.cli("codex", "show", parent[-8:])).status == 3
    assert "Help out" in (await gateway.cli("codex", "show", parent[-8:], "--archived")).out
    await gateway.cli("codex", "unarchive", parent)
    unasked = await gateway.cli(*archive, "--include-descendants")
    assert (unasked.status, "go with it" in unasked.err) == (0, True)


async def test_json_has_the_published_shapes(gateway, client, source):
    async def printed(*arguments):
        return (await gateway.cli("codex", *arguments, "--json", "--expect-final")).json

    assert (await printed("sessions"))["hosts"][0]["sessions"][0]["threadId"] == source.id
    assert (await printed("continue", source.id)).keys() == {"sessionKey", "cwd", "notices"}
    assert await printed("discard", source.id) == {"ok": True}
    for failing in (["archive", source.id], ["sessions", "--limit", "0"]):
        failure = await printed(*failing)
        assert (failure["ok"], failure["error"]["type"]) == (False, "cli_error")
    assert await printed("archive", source.id, "--confirm-no-other-runner") == {"ok": True}
    assert (await gateway.cli("gateway", "call", "sessions.list")).json["sessions"] == []


async def test_the_hint_for_the_next_page_can_be_pasted(gateway, store):
    older, _ = store("it's one"), store("it's two")
    await gateway.start()

    first = await gateway.cli("codex", "sessions", "--limit", "1", "--search", "it's")
    second = await gateway.cli(*shlex.split(first.err)[2:])

    assert [line.split()[0] for line in second.out.splitlines()[2:]] == [older.id[-8:]]


async def test_output_fits_80_columns_and_a_threads_text_stays_text(gateway, store, tmp_path):
    hostile = "\x1b]0;owned\x07漢字" * 30
    thread = store(Exchange(hostile, hostile), cwd=tmp_path / ("長い" * 20))
    await gateway.start()

    table = (await gateway.cli("codex", "sessions")).out
    shown = await gateway.cli("codex", "show", thread.id)
    async with in_terminal(gateway, "codex", "show", thread.id) as terminal:
        await terminal.expect("Codex")

    assert max(map(cell_len, table.splitlines())) <= 80
    assert "\x1b" not in table + shown.out
    assert "\x1b[" in terminal.screen
    assert "\x1b]" not in terminal.screen


async def test_a_failure_is_one_line_that_says_what_to_do(gateway, source):
    async def failure(status, *arguments):
        outcome = await gateway.cli(*arguments)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
        return outcome.err

    assert "Start one with `pilothouse`" in await failure(5, "codex", "sessions")
    await gateway.start()
    cases = {
        (4, "codex", "sessions", "--token", "wrong"): "not the gateway's token",
        (2, "codex", "sessions", "--cursor", "x"): "--machine",
        (5, "codex", "sessions", "--url", "ftp://x"): "must look like",
        (5, "codex", "sessions", "--url", gateway.url + "/elsewhere"): "needs its token",
        (4, "codex", "sessions", "--search", "\udcff"): "UTF-8",
        (3, "codex", "show", "nothing"): "pilothouse sessions",
        (3, "mark", " ", "--pin"): "No session matches",
        (4, "codex", "archive", source.id): "--confirm-no-other-runner",
        (3, "chat", "nothing", "Hello"): "pilothouse sessions",
        (2, "gateway", "call", "health", "--params", "{"): "JSON object",
    }
    for arguments, words in cases.items():
        assert words in await failure(*arguments)


async def test_a_login_link_serves_as_the_url_from_another_machine(
    gateway, client, source, tmp_path
):
    link = f"{gateway.url}/#token={gateway.token}"

    listed = await gateway.cli(
        "codex", "sessions", PILOTHOUSE_HOME=str(tmp_path), PILOTHOUSE_URL=link
    )

    assert source.id[-8:] in listed.out


async def test_a_list_shows_progress_until_the_first_index_is_done(gateway, source, tap):
    stall = tap.stall("initialize")
    await gateway.start()

    async with in_terminal(gateway, "codex", "sessions") as terminal:
        await terminal.expect("Indexing sessions")
        stall.release.set()
        await terminal.expect(source.id[-8:])

        assert await terminal.process.wait() == 0


def test_every_command_has_an_example():
    def commands(command):
        yield command
        context = click.Context(command)
        for name in command.list_commands(context) if isinstance(command, click.Group) else ():
            yield from commands(command.get_command(context, name))

    for command in commands(root):
        assert "Example" in command.get_help(click.Context(command)), command.name


async def test_the_shell_completes_commands(gateway):
    words = {"COMP_WORDS": "pilothouse codex un", "COMP_CWORD": "2"}

    completed = await gateway.cli(_PILOTHOUSE_COMPLETE="bash_complete", **words)

    assert completed.out == "plain,unarchive\n"


@pytest.mark.process
async def test_the_commands_load_nothing_of_the_server():
    code = "import sys, pilothouse.cli.serve as s; s.pilothouse.get_command(None, 'every')"
    code += "; print(*sys.modules)"
    python = await asyncio.create_subprocess_exec(sys.executable, "-c", code, stdout=-1)

    modules = set((await python.communicate())[0].decode().split())

    assert "pilothouse.client.client" in modules
    assert not modules & {
        "pilothouse.gateway",
        "sqlite3",
        "json5",
        "prompt_toolkit",
        "rich.console",
    }


def test_every_public_name_can_be_imported():
    assert all(getattr(pilothouse, name) for name in pilothouse.__all__)
    assert not hasattr(pilothouse, "Shape")
