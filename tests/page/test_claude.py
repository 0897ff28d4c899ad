"""Claude Code's sessions, in the page."""

from playwright.async_api import expect

from pilothouse.demo.claude_session import ClaudeSession
from tests.kit.page import button, go, message_box, open_menu, rows


async def test_a_session_of_claude_code_is_listed_followed_and_continued_in_codex(
    client, source, project, tmp_path, visit
):
    page = await visit("/?q=agent:codex")
    agents, dialog = page.get_by_role("combobox", name="Agent"), page.get_by_role("dialog")
    await expect(rows(page)).to_have_count(1)
    await page.get_by_text("More filters").click()
    await expect(page.get_by_role("combobox", name="Model")).to_be_visible()
    await expect(agents).to_have_count(0)
    session = ClaudeSession(tmp_path / ".claude", project, 1_790_000_000)
    session.say("Mend the lexer").call("Bash", {"command": "make"}, "Okapi").reply("Mended")
    await agents.select_option("Claude Code")
    await expect(rows(page)).to_contain_text(["Claude Code"])

    await go(page, "By machine")
    await expect(rows(page)).to_have_count(2)
    await rows(page).filter(has_text="Claude Code").click()
    session.say("And the parser").reply("That too")
    said = page.get_by_role("article", name="Claude Code")
    await expect(said).to_have_text(["Mended", "That too"])
    await expect(button(page, "Archive")).to_have_count(0)
    menu = await open_menu(page)
    await expect(menu).to_contain_text("Rename…")
    await expect(menu).not_to_contain_text("Continue on…")
    await page.keyboard.press("Escape")
    await button(page, "Resume…").click()
    await expect(dialog).to_contain_text(f"claude --resume {session.id}")
    await button(dialog, "Close").click()

    await button(page, "Continue in Codex").click()
    await dialog.get_by_label("scripted").check()
    await expect(dialog).not_to_contain_text("config.toml")
    await button(dialog, "Branch").click()
    await expect(message_box(page)).to_be_visible()
    await expect(page.get_by_text("Its model has only those")).to_be_visible()
    await page.get_by_role("link", name="the original session in Claude Code").click()
    await page.get_by_text("Branches (1)").click()
    await expect(page.get_by_role("list", name="Branches")).to_contain_text("Mend the lexer")
    assert ":claude" not in page.url + await page.locator("body").inner_text()
