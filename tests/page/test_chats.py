import re

import pytest
from playwright.async_api import expect

from tests.kit.page import (
    PHONE,
    assert_accessible,
    button,
    from_menu,
    go,
    message_box,
    open_menu,
    replies,
    rows,
    send,
)
from tests.kit.steps import said, say


async def choose(page, item, answer):
    await from_menu(page, item)
    await button(page.get_by_role("dialog"), answer).click()
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def test_an_ordinary_chat_from_its_start_to_its_deletion(
    agent_home, client, model, project, visit
):
    page = await visit("/chats")
    dialog, box = page.get_by_role("dialog"), message_box(page)
    await button(page.get_by_role("navigation"), "New chat").click()
    await dialog.get_by_label("A separate Codex").check()
    await expect(dialog.locator("datalist option")).to_have_attribute("value", str(project))
    await dialog.get_by_label("Folder").fill(f"{project}/gone")
    await button(page, "Start").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("gone")
    await assert_accessible(page)
    await dialog.get_by_label("Folder").fill(str(project))
    other = (await client.list_models()).models[1]
    await dialog.locator("select").select_option(other.id)
    await button(page, "Start").click()
    await expect(page.locator(".heading")).to_contain_text(other.id)
    await expect(button(page, "Delete this branch")).to_have_count(0)
    key = page.url.rpartition("/")[2]
    watcher = await visit(f"/chats/{key}")
    await from_menu(page, "Settings…")
    await dialog.get_by_label("Name").fill("<b>Errands</b>")
    await dialog.get_by_label("Model").select_option("default")
    await button(page, "Save").click()
    await expect(watcher.locator(".heading")).to_contain_text(
        re.compile(r"<b>Errands</b>\s+On .*Default \(")
    )

    await send(page, "!hold So far")
    await expect(replies(page)).to_have_text(["So far"])
    await box.fill("/perm")
    await box.press("Enter")
    await expect(box).to_have_value("/codex permissions ")
    await box.press_sequentially("yo")
    await box.press("Tab")
    await box.press("Enter")
    await expect(page.locator(".note")).to_contain_text("Sandbox: danger-full-access")
    await expect(watcher.locator(".heading")).to_contain_text("Widened")
    await expect(watcher.locator(".row[aria-current]")).to_contain_text("Widened")
    await expect(watcher.locator(".note")).to_have_count(0)
    await expect(button(page, "Stop")).to_be_visible()
    await send(page, "/tmp is full")  # It only looks like a command, so it steers the turn.
    model.release.set()
    await expect(replies(page).last).to_have_text("You said: /tmp is full")
    await expect(button(page, "Stop")).to_have_count(0)
    assert not any(text.startswith("/codex") for text in await said(client, key))

    await choose(page, "Reset…", "Cancel")
    await expect(replies(watcher)).to_have_count(2)
    await choose(page, "Reset…", "Reset")
    await expect(watcher.locator(".entry")).to_have_count(0)
    await send(page, "Hello")
    await expect(replies(watcher)).to_have_count(1)
    await expect(button(page, "Stop")).to_have_count(0)
    await send(page, "/new")
    await expect(page.locator(".note")).to_have_text([re.compile("starts a new Codex session")])
    await expect(replies(page)).to_have_count(0)
    await choose(page, "Delete…", "Delete")
    await expect(page.get_by_text("No chats yet")).to_be_visible()
    await expect(watcher.get_by_text("There is no such chat")).to_be_visible()


@pytest.mark.exhaustive
async def test_on_a_phone_a_locked_chat_says_what_it_cannot_do(key, visit):
    page = await visit(f"/chats/{key}", **PHONE)
    box, options = message_box(page), page.get_by_role("option")
    await box.fill("/")
    await expect(options.filter(has_text="/reset")).to_contain_text("Not for a chat in Codex")
    await expect(options.filter(has_text="/codex status")).not_to_contain_text("Not for")
    await assert_accessible(page)
    await options.filter(has_text="/codex fast").tap()
    await expect(options).to_have_text(["on", "off", "status"])
    await box.press("ArrowUp")
    await expect(page.get_by_role("option", selected=True)).to_have_text("status")
    await box.press("Escape")
    await expect(options).to_have_count(0)
    await expect(box).to_be_focused()

    await box.fill("/model another")
    for times in (1, 2):  # Sent again, it is answered again.
        await button(page, "Send").tap()
        await expect(page.get_by_role("alert").filter(has_text="was refused")).to_have_count(times)
        await expect(box).to_have_value("/model another")

    assert (await page.locator(".heading").bounding_box())["height"] < 70  # Two lines.
    await expect((await open_menu(page)).get_by_role("button")).to_contain_text(
        ["Pin", "Settings…", "Change folder…", "Archive…", "Delete…"]
    )
    await assert_accessible(page)
    await button(page, "Settings…").tap()
    dialog = page.get_by_role("dialog")
    await expect(dialog).to_contain_text("keeps its model and cannot be reset")
    await expect(dialog.get_by_role("combobox")).to_have_count(0)
    await button(dialog, "Cancel").tap()
    await expect(button(page, "More about this chat")).to_be_focused()
    await choose(page, "Archive…", "Archive")
    await page.get_by_role("link", name="Back to the list").tap()
    await expect(rows(page)).to_have_count(1)
    await go(page, "Chats")
    await expect(page.get_by_text("No chats yet")).to_be_visible()
    await page.get_by_label("Show archived").check()
    await page.get_by_role("link", name="Archived").tap()
    await button(page, "Restore").tap()
    await expect(page.get_by_text("This chat is archived")).to_have_count(0)


@pytest.mark.exhaustive
async def test_a_chat_whose_session_left_codex_can_be_deleted(client, key, other, tap, visit):
    await say(client, key, "Hello")
    thread_id = (await client.get_chat(key)).thread_id
    await tap.notified("thread/closed", threadId=thread_id)
    await other.call("thread/archive", threadId=thread_id)
    page = await visit(f"/chats/{key}")

    await message_box(page).fill("Anyone there?")
    await button(page, "Send").click()
    await button(page, "Delete this chat").click()
    await button(page, "Delete").click()

    await expect(page.get_by_role("region", name="Transcript")).to_be_visible()
    assert (await client.list_chats()).sessions == []
    await page.wait_for_function("() => !JSON.stringify(localStorage).includes('Anyone')")


@pytest.mark.exhaustive
async def test_a_long_list_is_paged_searched_and_kept_fresh(agent_home, client, visit):
    agent_home.config.write_text(
        agent_home.config.read_text().replace(
            "[model_providers.scripted]", "[model_providers.scripted]\nrequires_openai_auth = true"
        )
    )
    oldest, second, *_ = [await client.create_chat() for _ in range(120)]
    await client.rename_chat(oldest, "Oldest")
    page = await visit("/chats")
    chats = page.get_by_role("group", name="Chat list")
    await expect(rows(page).first).to_be_visible()
    await chats.evaluate("list => setInterval(() => list.scrollBy(0, 900), 16)")
    await expect(rows(page).last).to_contain_text("Oldest")
    assert await rows(page).count() < 100
    await client.rename_chat(second, "Second")
    await client.hide_chat(oldest)
    await expect(rows(page).last).to_contain_text("Second")

    await page.get_by_role("searchbox").fill("OLD")
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    await page.get_by_label("Show archived").check()
    await expect(rows(page)).to_have_text([re.compile("Oldest.*Archived")])

    await button(page, "New chat").click()
    await page.get_by_label("A separate Codex").check()
    await expect(page.get_by_role("alert")).to_contain_text(str(agent_home.path))
    await expect(button(page, "Copy the login command")).to_be_visible()
