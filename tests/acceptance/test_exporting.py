"""A whole transcript, as a file."""

import asyncio
import json
import re
import signal

import msgspec
from markdown_it import MarkdownIt

from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command
from pilothouse.protocol.catalog import Turn
from tests.kit.gateway import PILOTHOUSE
from tests.kit.terminal import in_terminal

FENCED = "```\n# Mine\n````python\n<script>漢</script>\n  ``````\n~~~\n\x1b]0;owned\x07 `"
LARGE = 'A line with \\ and " in it\n' * 30_000


def conversation(work=()):
    short = [Exchange(f"Step {n}", f"Done {n}", work=work) for n in range(40)]
    return [Exchange(FENCED, FENCED), *[Exchange("More", f"{LARGE}end")] * 4, *short]


def fences(markdown):
    """Give the texts of a document that has nothing but our headings and fences."""
    tokens = MarkdownIt().parse(markdown)
    assert {token.type for token in tokens} == {"heading_open", "inline", "heading_close", "fence"}
    headings = {token.content for token in tokens if token.type == "inline"}
    assert headings <= {"Codex session", "You", "Codex", "Command (exit code 0)", "Turn completed"}
    return [token.content.removesuffix("\n") for token in tokens if token.type == "fence"][1:]


async def test_every_text_comes_once_and_stays_text(gateway, store, new_node):
    legacy, paginated = conversation(), conversation([Command("ls", FENCED)])
    node = new_node()
    threads = [(store(*legacy), legacy), (store(*paginated, name="```"), paginated)]
    threads.append((node.store(*paginated), paginated))
    client = await gateway.start()
    await node.join(gateway, client)

    for thread, exchanges in threads:
        said = [
            text
            for each in exchanges
            for text in (
                each.prompt,
                *(f"$ /bin/bash -lc ls\n{FENCED}" for _ in each.work),
                each.reply,
            )
        ]
        markdown = await gateway.cli("codex", "export", thread.id[-8:])
        document = (await gateway.cli("codex", "export", thread.id, "--format", "json")).json

        assert fences(markdown.out) == said
        assert (document["threadId"], [item["text"] for item in document["items"]]) == (
            thread.id,
            said,
        )
        assert "Exporting: " in markdown.err


async def test_an_export_says_how_each_command_and_turn_ended(gateway, store, open_codex, project):
    async def exported(thread_id, as_format):
        parts = client.export_thread(thread_id, as_format=as_format, archived=True)
        return "".join([part.text async for part in parts])

    stopped = store(Exchange("a", "b", ending="interrupted"), Exchange("c", "d", ending=None))
    codex = await open_codex()
    prompts = "!run exit 3", "!fail"
    failed = [
        await codex.converse(project, *prompts, historyMode=m) for m in ("legacy", "paginated")
    ]
    await codex.call("thread/archive", threadId=failed[0])
    client = await gateway.start()

    endings = re.findall("### (.*)", await exported(stopped.id, "markdown"))
    assert endings == ["Turn interrupted", "Turn interrupted, or still running"]
    for thread_id in failed:
        markdown, document = [await exported(thread_id, each) for each in ("markdown", "json")]
        turns = (await client.read_thread(thread_id, archived=True)).turns[::-1]

        endings = re.findall("### (.*)", markdown)
        assert endings == ["Command (exit code 3)", "Turn completed", "Turn failed"]
        assert markdown.endswith(f"\n{turns[1].error}\n```\n")
        assert turns[1].error == "The script said to fail."
        assert msgspec.convert(json.loads(document)["turns"], list[Turn]) == turns


async def test_an_item_too_large_to_send_is_clipped_and_says_so(gateway, store):
    thread = store(Exchange("Go", "\\" * 3_000_000), "After")
    client = await gateway.start()

    parts = [part.text async for part in client.export_thread(thread.id, as_format="json")]

    _, huge, *rest = json.loads("".join(parts))["items"]
    assert (huge["raw"]["clipped"], huge["text"].endswith("clipped]"), len(rest)) == (True, True, 2)


async def test_a_file_is_whole_or_absent_and_replaced_only_when_asked(gateway, store, tap, project):
    short, long = store(FENCED), store(*conversation([Command("ls")]))
    await gateway.start()
    file = project / "thread.JSON"

    async def export(thread, *options):
        return await gateway.cli("codex", "export", thread.id, "--output", str(file), *options)

    assert "Wrote 2 items" in (await export(short)).err
    before = file.read_bytes()
    assert json.loads(before)["threadId"] == short.id
    assert "--force" in (await export(long)).err
    assert "Cannot write" in (await export(short, "--output", str(project / "no" / "folder"))).err

    error = {"error": {"code": -32603, "message": "Broken"}}
    tap.answer("thread/items/list", lambda params: error if params.get("cursor") else None)
    assert (await export(long, "--force")).status == 4
    tap.mend()
    for stop in (signal.SIGINT, signal.SIGTERM):
        stall = tap.stall("thread/items/list")
        command = (PILOTHOUSE, "codex", "export", long.id, "--output", str(project / "new.md"))
        process = await asyncio.create_subprocess_exec(*command, env=gateway.env)
        await stall.reached.wait()
        process.send_signal(stop)
        assert await process.wait() == 130
        stall.release.set()
    assert (list(project.iterdir()), file.read_bytes()) == ([file], before)

    await export(short, "--force", "--format", "markdown")
    assert fences(file.read_text()) == [FENCED, f"Done: {FENCED}"]
    async with in_terminal(gateway, "codex", "export", short.id) as terminal:
        await terminal.expect("\\x1b]0;owned")
    assert "\x1b" not in terminal.screen
