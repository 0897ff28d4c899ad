from pathlib import Path

from playwright.async_api import expect

from tests.kit.page import assert_accessible, button
from tests.kit.repository import Repo


async def test_a_new_chat_gets_a_worktree_whose_work_outlasts_it(gateway, project, visit):
    repo = Repo(project, {"a.txt": "one\n"})
    repo.write({"<b>new</b>": "new\n"})
    client = await gateway.start()
    busy = await client.get_chat(await client.create_chat(cwd=project, worktree=True))
    Path(busy.cwd, "a.txt").write_text("two\n")
    page = await visit("/tidy")
    dialog, screen = page.get_by_role("dialog"), page.get_by_role("region", name="Worktrees")

    await button(page, "New chat").click()
    await dialog.get_by_label("Folder", exact=True).fill(str(project))
    await dialog.get_by_label("Git worktree").check()
    await dialog.get_by_label("uncommitted changes").check()
    await button(dialog, "Start").click()
    await expect(page.get_by_text("changes came along: <b>new</b>.")).to_be_visible()
    await page.go_back()
    await page.get_by_role("region", name="Tidy").get_by_role("link", name="Worktrees").click()
    await expect(screen.get_by_role("listitem")).to_have_count(2)
    await assert_accessible(page)

    await button(screen, "Delete 1 with no work…").click()
    await button(dialog, "Delete").click()
    await expect(screen.get_by_role("listitem")).to_contain_text(["Uncommitted changes"])
    await button(screen, f"Delete {Path(busy.cwd).name}").click()
    await button(dialog, "Keep a snapshot and delete").click()
    await expect(screen).to_contain_text("No worktrees")
    kept = (await screen.locator("code").inner_text()).split()[-1]
    assert (repo.git("show", f"{kept}:a.txt"), repo.git("branch")) == ("two", "* main")
