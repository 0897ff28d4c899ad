"""Continuing on another machine, in the page."""

from playwright.async_api import expect

from tests.kit.node import Impostor
from tests.kit.page import button, from_menu, replies, thread_path
from tests.kit.repository import Repo


async def test_a_session_is_continued_on_a_server_and_each_end_leads_to_the_other(
    gateway, client, new_node, project, store, visit
):
    repo, node = Repo(project, {"kept": "1"}), new_node()
    repo.git("clone", ".", clone := str(node.folder / "clone"))
    repo.commit({"unpushed": "1"})
    source = store("The work")
    await node.join(gateway, client, control=True)
    async with Impostor().connected(gateway, (await client.invite_node()).code, name="Desktop"):
        page = await visit(thread_path(source))
        dialog = page.get_by_role("dialog")
        await from_menu(page, "Continue on…")
        await expect(dialog.get_by_label("Desktop It does not allow control")).to_be_disabled()
    await expect(dialog.get_by_label("Desktop It is offline")).to_be_disabled()

    await expect(button(dialog, "Continue there")).to_be_disabled()
    for typed, shown in (("/mistyped", "no such folder"), (clone, "1 commit that Server lacks")):
        await dialog.get_by_label("path of a clone").fill(typed)
        await button(dialog, "Use this folder").click()
        await expect(dialog).to_contain_text(shown)
    await button(dialog, "Continue there").click()
    await expect(page.get_by_text("Above is the work that it has")).to_be_visible()
    await expect(replies(page)).to_have_count(1)

    await page.get_by_role("link", name="the original on").click()
    await expect(page).to_have_url(gateway.url + thread_path(source))
    await page.get_by_text("Branches (1)").click()
    await expect(page.get_by_role("list", name="Branches")).to_contain_text("On Server")
    await page.get_by_role("link", name="Continued on Server").click()
    await button(page, "Delete this branch").click()
    await button(dialog, "Delete").click()
    await expect(page).to_have_url(gateway.url + thread_path(source))
    assert await client.list_branches(source.id) == []
