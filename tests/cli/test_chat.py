import asyncio
import json

from pilothouse import Approval
from tests.kit.gateway import PILOTHOUSE
from tests.kit.steps import hold, indexed_page, next_of, said
from tests.kit.terminal import in_terminal


async def test_a_terminal_chat_shows_each_request_before_it_asks(gateway, key, tmp_path, model):
    async with in_terminal(gateway, "chat", key) as terminal:
        await terminal.expect("Done: Rename the parser")
        await terminal.expect(">")
        terminal.type(f"!approve touch {tmp_path}/allowed\r")
        await terminal.expect("Run this command?")
        await terminal.expect(f"touch {tmp_path}/allowed")
        await terminal.expect("Allow?")
        terminal.type("Y\r")
        await terminal.expect("The tool said")

        await terminal.expect(">")
        terminal.type(f"!write {tmp_path}/denied\r")
        await terminal.expect("+Hello from the script.")
        await terminal.expect("Allow?")
        terminal.type("no\r")
        await terminal.expect("not allowed")

        await terminal.expect(">")
        terminal.type("Second thoughts\x03")
        await terminal.expect("\n")
        await terminal.expect(">")
        terminal.type("!ask\r")
        await terminal.expect("2. Spaces")
        await terminal.expect("Answer:")
        terminal.type("2\r")
        await terminal.expect("The tool said")

        await terminal.expect(">")
        terminal.type("\x04")
        assert await terminal.process.wait() == 0

    assert ((tmp_path / "allowed").exists(), (tmp_path / "denied").exists()) == (True, False)
    assert "Spaces" in json.dumps(model.requests[-1]["input"][-1])


async def test_a_terminal_joins_a_running_turn_and_ctrl_c_stops_it(gateway, client, key):
    with client.updates(key) as updates:
        await hold(client, key, updates, "Streamed before")

    async with in_terminal(gateway, "chat", key) as terminal:
        await terminal.expect("\nStreamed before")
        terminal.type("\x03")
        await terminal.expect("This turn was interrupted.")

    assert (await client.get_chat(key)).run_id is None


async def test_a_prompt_goes_away_when_someone_else_answers(gateway, client, key):
    with client.updates(key) as updates:
        async with in_terminal(gateway, "chat", key, "!approve true") as terminal:
            await terminal.expect("Allow?")
            await client.decide((await next_of(updates, Approval)).id, "deny")

            await terminal.expect("Denied by")
            assert await terminal.process.wait() == 0


async def test_piped_input_can_answer(gateway, key, tmp_path):
    outcome = await gateway.cli(
        "chat", key, f"!approve touch {tmp_path}/proof", stdin="what?\r\ny\r\n"
    )

    assert (outcome.status, outcome.err.count("Allow?")) == (0, 2)
    assert (tmp_path / "proof").exists()


async def test_output_in_another_encoding_loses_nothing(gateway, client, store):
    thread = store(words := "Tick ✓ é")

    async def printed(*arguments):
        process = await asyncio.create_subprocess_exec(
            *(PILOTHOUSE, *arguments),
            env=gateway.env | {"PYTHONIOENCODING": "latin-1"},
            stdout=asyncio.subprocess.PIPE,
        )
        out, _ = await process.communicate()
        assert process.returncode == 0
        return out

    await indexed_page(client)
    for command in (["sessions"], ["show", thread.id]):
        assert b"Tick \\u2713 \xe9" in await printed("codex", *command)
        assert words in str(json.loads(await printed("codex", *command, "--json")))
    assert words in (await printed("codex", "export", thread.id)).decode()


async def test_input_without_end_is_refused_unread(gateway, client, key, tmp_path):
    (tmp_path / "endless.png").symlink_to("/dev/zero")
    capped = "ulimit -v 1000000 2>/dev/null"  # macOS has no such cap.
    gateway.prefix = ("sh", "-c", f'{capped}; exec "$@" < /dev/zero', "sh")

    pictured = await gateway.cli("chat", key, "Look", "--image", str(tmp_path / "endless.png"))
    assert (pictured.status, "endless.png is not a PNG" in pictured.err) == (4, True)
    for arguments, words in [
        (["chat", key], "over 1,000,000 characters"),
        (["chat", key, "!approve true"], "over 1,000,000 characters"),
        (["mcp"], "over 10,000,000 characters"),
    ]:
        outcome = await gateway.cli(*arguments)
        assert (outcome.status, words in outcome.err) == (1, True), outcome.err

    assert (await said(client, key, "user"))[1:] == ["!approve true"]


async def test_piped_messages_end_at_the_first_that_fails(gateway, client, key):
    for failing, status in ("x" * 1_000_001, 1), ("/codex permissions read-olny", 4), ("!fail", 1):
        assert (await gateway.cli("chat", key, stdin=f"{failing}\nNever\n")).status == status
    assert (await gateway.cli("chat", key, stdin="One\r\n\nTwo")).status == 0

    assert (await said(client, key, "user"))[1:] == ["!fail", "One", "Two"]


async def test_a_real_models_question_outlasts_its_turn_and_a_steer_is_shown(gateway, home, source):
    home.config.write_text(home.config.read_text().replace('model = "scripted-1"\n', ""))
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    async with in_terminal(gateway, "chat", key) as terminal:
        for keys, then in (("1\r", "You said: > Which one?"), ("\x03", "")):
            await terminal.expect("\x1b[?2004h")  # A prompt has begun.
            terminal.type("!ask\r")
            await terminal.expect("Answer:")
            terminal.type(keys)
            await terminal.expect(then)
        await terminal.expect("\x1b[?2004h")
        assert await client.list_questions() == []

        terminal.type("!hold Partly\r")
        await terminal.expect("\x1b[?2004l")
        await terminal.expect("Partly")
        assert "Added" in (await gateway.cli("chat", key, "--steer", "Turn left")).err
        await terminal.expect("You said: Turn left")
    assert "Partly\nYou\nTurn left\nYou said" in terminal.plain()
