"""Reviewing a chat's changes, commenting on them and undoing them."""

import re

import pytest
from playwright.async_api import expect

from tests.kit.page import PHONE, assert_accessible, button, replies, send, thread_path
from tests.kit.repository import Repo
from tests.kit.steps import say


def files(page):
    return page.get_by_role("listbox", name="Changed files").get_by_role("option")


async def test_a_turn_is_reviewed_commented_on_and_undone(client, key, project, visit):
    repo = Repo(project, {"a.py": "size = 1\r\nname = 'x'\r\n", "b.txt": "b\n"})
    page = await visit(f"/chats/{key}")
    panel, dialog = page.get_by_role("region", name="Changes"), page.get_by_role("dialog")
    await send(page, "!run sed -i.bak s/1/2/ a.py; rm a.py.bak; echo '<img src=x>' >> b.txt")
    await page.get_by_role("link", name="2 files changed").click()
    await expect(files(page)).to_have_text(["Ma.py+1 \N{MINUS SIGN}1", "Mb.txt+1 \N{MINUS SIGN}0"])
    await expect(panel.locator(".word")).to_have_text(["1", "2"])
    await expect(panel).to_contain_text("Its lines end with CRLF.")

    await panel.get_by_role("group", name="Diff").focus()
    for name in ("ArrowDown", "ArrowDown", "Enter"):
        await page.keyboard.press(name)
    await panel.get_by_label("Your comment on line 1").fill("Why 2?")
    await page.keyboard.press("Enter")
    await page.keyboard.press("]")
    await button(panel, "Comment on line 2").click()
    await panel.get_by_label("Your comment on line 2").fill("No markup")
    await page.reload()
    await expect(panel.locator("ins")).to_have_text("<img src=x>")
    await assert_accessible(page)
    await button(panel, "Send comments").click()
    await expect(replies(page)).to_have_count(3)
    *_, sent, _ = (await client.history(key)).messages
    assert sent.text.endswith(
        "a.py, line 1:\n> size = 2\n\nWhy 2?\n\nb.txt, line 2:\n> <img src=x>\n\nNo markup"
    )

    repo.write({"b.txt": "Mine\n"})
    await button(panel, "Undo turn…").click()
    await expect(dialog.get_by_role("listitem")).to_have_text(["a.py", "b.txt"])
    await button(dialog, "Restore").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("b.txt")
    await button(dialog, "Restore the others").click()
    await expect(dialog).to_contain_text("Restored 1 file")
    assert repo.git("diff", "--name-only") == "b.txt"
    await button(dialog, "Undo").click()
    await expect(dialog).to_have_count(0)
    assert repo.git("diff", "--name-only") == "a.py\nb.txt"
    await page.go_back()
    await expect(panel).to_have_count(0)


@pytest.mark.exhaustive
async def test_going_back_and_editing_restore_the_files(client, key, project, visit):
    Repo(project, {"a": "0\n"})
    for number in "123":
        await say(client, key, f"!run echo {number} > a")
    page = await visit(f"/chats/{key}")
    dialog = page.get_by_role("dialog")
    await page.get_by_role("link", name="1 file changed").last.click()
    await button(page, "Undo turn…").click()
    await button(dialog, "Restore").click()
    await button(dialog, "Go back in the chat too").click()
    await expect(page).not_to_have_url(re.compile(key))
    await expect(page.get_by_role("region", name="Chat")).to_contain_text("echo 2")
    await expect(page.get_by_role("region", name="Chat")).not_to_contain_text("echo 3")
    assert (project / "a").read_text() == "2\n"

    await page.go_back()
    await button(page, "Edit").nth(1).click()
    await dialog.get_by_label("Text").fill("!run cat a")
    await dialog.get_by_label("Restore the files too").check()
    await button(dialog, "Branch and send").click()
    await expect(page).not_to_have_url(re.compile(key))
    assert (project / "a").read_text() == "1\n"


@pytest.mark.exhaustive
async def test_an_open_diff_follows_a_turn_and_comments_wait_for_it(
    client, key, model, project, visit
):
    repo = Repo(project, {"a": "0\n"})
    await say(client, key, "!run echo 1 > a")
    page = await visit(f"/chats/{key}")
    panel = page.get_by_role("region", name="Changes")
    await send(page, "!hold So far")
    await expect(replies(page).last).to_have_text("So far")
    await page.keyboard.press("ControlOrMeta+k")
    await page.get_by_role("option", name="Show the changes").click()
    await expect(button(panel, "Undo all…")).to_be_disabled()
    await button(panel, "Comment on removed line 1").click()
    await page.keyboard.type("Keep it")
    await button(panel, "Send comments").click()
    await expect(panel).to_contain_text("Your comments are queued.")
    repo.write({"a": "2\n"})
    model.release.set()
    await expect(panel.locator("ins")).to_have_text("2")
    await expect(replies(page).last).to_contain_text("Keep it")
    await page.keyboard.press("d")
    await expect(panel).to_have_count(0)


@pytest.mark.exhaustive
async def test_a_phone_reads_much_that_is_uncommitted(project, source, client, visit):
    page = await visit(thread_path(source), **PHONE)
    await page.get_by_role("link", name="Uncommitted changes").tap()
    panel = page.get_by_role("region", name="Uncommitted changes")
    await expect(panel).to_contain_text("Git repository")
    await expect(panel.get_by_role("alert")).to_have_count(0)

    many = {f"many/{number:04}": "x\n" for number in range(5000)}
    Repo(project).write({"long": "".join(f"{n}\n" for n in range(1, 100_001)), **many})
    await page.reload()
    await expect(panel).to_contain_text("lacks 1 other")
    await panel.locator("ins").first.tap()
    await panel.get_by_label("Your comment on line 1").fill("Too long")
    await expect(button(panel, "Copy the comments")).to_be_visible()
    await assert_accessible(page)
    await panel.get_by_role("group", name="Diff").evaluate("(view) => view.scrollTo(0, 1e9)")
    await expect(panel.locator("ins").last).to_have_text("100000")
    await panel.get_by_role("listbox").press("End")
    await expect(files(page).last).to_contain_text("many/4998")
    assert await panel.locator("*").count() < 1000
