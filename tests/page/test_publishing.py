import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.kit.page import PHONE, assert_accessible, button
from tests.kit.repository import Repo
from tests.kit.steps import say


async def test_work_is_committed_merged_through_a_conflict_and_cleared_away(
    client, source, project, visit
):
    repo = Repo(project, {"a": "one\n"})
    repo.git("config", "core.hooksPath", "hooks")
    key = await client.continue_thread(source.id, worktree=True)
    tree = Path((await client.get_chat(key)).cwd)
    hook = r"printf '#!/bin/sh\n! grep -H TODO ? # <b>' > hooks/pre-commit; chmod +x hooks/*"
    await say(client, key, f"!run echo TODO > a; mkdir hooks; {hook}")
    repo.commit({"a": "mine\n"})
    page = await visit(f"/chats/{key}?changes=all", **PHONE)
    dialog = page.get_by_role("dialog")

    await button(page, "Commit…").click()
    await dialog.get_by_label("Commit message").fill("Work")
    await expect(dialog).to_contain_text("TODO ? # <b>")
    await expect(button(dialog, "Commit")).to_be_disabled()
    await dialog.get_by_label("I have read these").check()
    await button(dialog, "Commit").click()
    await expect(dialog).to_contain_text("a:TODO")
    await assert_accessible(page)
    (tree / "a").write_text("chat\n")
    await button(dialog, "Commit").click()
    await button(dialog, "Close").click()

    await button(page, "Merge…").click()
    await button(dialog, "Merge").click()
    await expect(dialog).to_contain_text("conflict with")
    await button(dialog, "Ask the chat to resolve it").click()
    await expect(page.locator("p", has_text="You said: I have merged main")).to_be_visible()
    await page.goto(f"{page.url}?changes=all")
    (tree / "a").write_text("both\n")
    await button(page, "Commit…").click()
    await button(dialog, "Commit").click()
    await button(dialog, "Close").click()
    await button(page, "Merge…").click()
    await button(dialog, "Merge").click()
    await expect(dialog).to_contain_text("Merged into main")
    await button(dialog, "Delete the worktree").click()
    await expect(dialog).to_have_count(0)
    assert ((project / "a").read_text(), tree.exists()) == ("both\n", False)


@pytest.mark.exhaustive
async def test_a_phone_goes_back_a_turn_in_a_worktree_and_merges_the_rest(client, project, visit):
    repo = Repo(project, {"a": "0\n"})
    key = await client.create_chat(cwd=project, home="user", worktree=True)
    for name in ("first", "second"):
        await say(client, key, f"!run touch {name}")
    page = await visit(f"/chats/{key}", **PHONE)
    dialog = page.get_by_role("dialog")
    await page.get_by_role("link", name="1 file changed").last.click()
    await button(page, "Undo turn…").click()
    await button(dialog, "Restore").click()
    await button(dialog, "Go back in the chat too").click()
    await expect(page).not_to_have_url(re.compile(key))

    await page.get_by_role("link", name="1 file changed").click()
    await button(page, "Merge…").click()
    await button(dialog, "Commit…").click()
    await dialog.get_by_label("Commit message").fill("First")
    for name in ("Commit", "Merge…", "Merge", "Delete the worktree"):
        await button(dialog, name).click()
    await expect(page.get_by_text("This chat's worktree was deleted.")).to_be_visible()
    assert (repo.git("ls-files"), repo.git("branch")) == ("a\nfirst", "* main")
