from playwright.async_api import expect

from tests.kit.page import assert_accessible, button, from_menu, message_box
from tests.kit.repository import Repo


async def test_a_draft_is_tried_two_ways_which_are_compared_and_one_is_kept(project, chat):
    Repo(project, {"a.txt": "one\n"})
    await message_box(chat).fill("!approve sed -i.bak s/one/two/ a.txt")
    await from_menu(chat, "Try several ways…")
    await button(chat, "Remove the last").click()
    await chat.get_by_role("group", name="Way 2").get_by_label("Effort").select_option("high")
    await button(chat, "Try 2 ways").click()

    first, second = (chat.get_by_role("region", name=f"Way {n}", exact=True) for n in (1, 2))
    await expect(button(first, "Allow once")).to_be_visible()
    await button(second, "Allow once").click()
    await expect(second).to_contain_text("Finished")
    await expect(second).to_contain_text("a.txt.bak")
    await assert_accessible(chat)

    await chat.set_viewport_size({"width": 390, "height": 844})
    await expect(second).to_be_hidden()
    await button(chat, "Way 2 Finished").click()
    await button(second, "Keep way 2").click()
    await button(chat, "Keep it, and clear the rest").click()
    await expect(button(chat, "Way 1 Archived")).to_be_visible()
    await second.get_by_role("link", name="Open its chat").click()
    await chat.get_by_role("link", name="Compare the ways").click()
    await expect(second).to_contain_text("Kept")
