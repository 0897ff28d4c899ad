import json5

from pilothouse.demo.claude_session import ClaudeSession
from tests.kit.gateway import eventually
from tests.kit.node import host_of
from tests.kit.terminal import in_terminal


def catalog_settings(node):
    config = json5.loads(node.config_file.read_text())["plugins"]["entries"]["codex"]["config"]
    return config.get("sessionCatalog")


def undecided(node):
    del node.config["plugins"]["entries"]["codex"]["config"]["sessionCatalog"]
    node.configure()
    node.config_file.write_text(f"// Mine.\n{node.config_file.read_text()}")
    return node


async def test_a_node_asks_what_to_share_and_can_change_its_mind(gateway, client, new_node):
    node = undecided(new_node())
    node.store("Rotate the logs")
    home = node.folder / "claude"
    ClaudeSession(home, node.folder, 1_790_000_000).say("Mend the lexer")
    node.env["CLAUDE_CONFIG_DIR"] = str(home)
    joining = ("--url", gateway.url, "--code", (await client.invite_node()).code, "--name", "N")

    async with in_terminal(node, "node", "run", *joining) as terminal:
        answers = {"from prompts?": "y\n", "its contents?": "\n", "of Claude Code?": "y\n"}
        for question, answer in answers.items():
            await terminal.expect(question)
            terminal.type(answer)
        await terminal.expect("Connected to")
        there = await client.resolve_host("N")

        async def search():
            return (await client.search_threads("rotate", host_id=there))[0]

        async def is_found():
            return (await search()).sessions

        assert catalog_settings(node) == {"promptTitles": True, "contentSearch": False}
        assert (await host_of(client, there)).sessions[0].name == "Rotate the logs"
        (others,) = await client.list_threads(catalog_id="claude")
        assert (others.host_id, others.sessions[0].name) == (there, "Mend the lexer")
        advice = (await search()).error.message.split("`")[1]
        assert "shares search" in (await node.cli(*advice.split()[1:])).out
        await eventually(is_found)
        terminal.process.terminate()
        await terminal.process.wait()

    assert node.config_file.read_text().startswith("// Mine.\n")
    assert "has not joined" in (await gateway.cli("node", "share", "--search")).err


async def test_a_script_is_asked_nothing_and_overrides_nothing(new_node, stand_in_gateway):
    node = undecided(new_node())

    await node.run("--url", stand_in_gateway.url, "--token", "theirs", "--no-share-titles")
    await node.stop()
    assert catalog_settings(node) == {"promptTitles": False}
    assert "node share --search\n" in node.output

    await node.run("--share-titles", "--share-search")
    assert catalog_settings(node) == {"promptTitles": False, "contentSearch": True}
    assert "already sets sessionCatalog.promptTitles" in node.output
