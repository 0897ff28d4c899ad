"""Claude Code's sessions, from the commands."""

import shlex

from pilothouse.demo.claude_session import ClaudeSession


async def test_a_session_of_claude_code_is_found_read_and_continued_by_the_printed_hints(
    gateway, client, source, project, tmp_path
):
    async def printed(*words):
        done = await gateway.cli(*words)
        assert ":claude" not in done.out + done.err
        return done.out + done.err

    def hint(text, start):
        return shlex.split(start + text.partition(f"pilothouse {start}")[2].splitlines()[0])

    assert "No machine shares any" in await printed("claude", "sessions")
    ClaudeSession(tmp_path / ".claude", project, 1_780_000_000).say("Older").reply("Done")
    session = ClaudeSession(tmp_path / ".claude", project, 1_790_000_000).say("Mend the lexer")
    session.sub_agent("Look around", "It is in lexer.py")
    session.call("Bash", {"command": "make"}, "Okapi").reply("Mended")
    short = session.id[-8:]

    first = await printed("claude", "sessions", "--limit", "1")
    assert (short in first, source.id[-8:] in first) == (True, False)
    assert "Older" in await printed(*hint(first, "claude sessions"))
    await printed("mark", short, "--name", "Lexer", "--pin")
    (line,) = [each for each in (await printed("sessions")).splitlines() if short in each]
    assert ("Claude Code" in line, line.endswith("Lexer [pinned]")) == (True, True)
    assert await printed("wait", short) == "It has finished.\n"

    found = await printed("find", "Okapi")
    assert f"{short}  Lexer [Claude Code]" in found
    assert "Claude Code\nMended" in await printed(*hint(found, "claude show"))
    assert "Claude Code: Lexer" in await printed("usage", "--by", "session")
    shown = await printed("codex", "show", short)
    assert f"cd {project} && claude --resume {session.id}" in shown
    agent_id = shown.partition("Sub-agents\n")[2].split()[0]
    assert "Claude Code\nIt is in lexer.py" in await printed("claude", "show", agent_id)
    assert "## Claude Code" in await printed("claude", "export", short)
    assert "Claude Code has no such" in await printed("claude", "show", source.id)
    assert "Claude Code has no archive" in await printed("codex", "archive", short)
    assert "No such option" in await printed("claude", "continue", short, "--to", "Server")

    refused = await printed(*hint(shown, "claude continue"))
    assert ("`--provider scripted`" in refused, "config.toml" in refused) == (True, False)
    assert "not its commands" in await printed("claude", "continue", short, "--provider=scripted")
    assert "You said: Go on" in await printed("chat", short, "Go on")
