"""Home: a morning's triage, by mouse, by keyboard and on a phone."""

import re

from playwright.async_api import expect

from tests.kit.page import assert_accessible, button, from_menu, go, message_box, rows
from tests.kit.steps import hold, say

DESK = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def items(page):
    return page.get_by_role("list", name="Sessions", exact=True).get_by_role("listitem")


def row(page, name):
    return rows(page).filter(has=page.get_by_text(name, exact=True))


def headings(page):
    return items(page).get_by_role("heading")


async def test_a_morning_is_triaged(gateway, model, store, visit):
    sources = [store(f"Step {number}") for number in range(20)]
    client = await gateway.start()
    keys = {}
    for source, name in zip(sources, ("Asks", "Works", "Broke", "Ended"), strict=False):
        keys[name] = await client.continue_thread(source.id)
        await client.rename_chat(keys[name], name)
    await say(client, keys["Ended"], "Hello")
    await say(client, keys["Broke"], "!fail")
    await client.send(keys["Asks"], "!approve true")
    with client.updates(keys["Works"]) as updates:
        await hold(client, keys["Works"], updates)
    page, phone = await visit(**DESK), await visit(color_scheme="dark", **PHONE)
    press = page.keyboard.press

    for device, least in ((page, 12), (phone, 8)):
        await expect(items(device)).to_contain_text(
            [
                re.compile("^Needs you.*Asks"),
                re.compile("^Running.*Works"),
                re.compile("^Unread.*Broke.*Failed"),
                re.compile("Ended.*project.*You said: Hello"),
            ]
        )
        await expect(items(device).nth(least - 1)).to_be_in_viewport(ratio=1)
        await assert_accessible(device)
    await expect(phone.locator(".places > :visible")).to_have_count(4)
    widths = "all => all.map(each => each.offsetWidth)"
    roomy = await phone.locator(".chips select").evaluate_all(widths)
    await phone.set_viewport_size({"width": 240, "height": 844})
    assert await phone.locator(".chips select").evaluate_all(widths) == roomy
    await phone.set_viewport_size(PHONE["viewport"])

    # What is read keeps its place while it is open, and is read on every device.
    await press("u")
    await expect(page.get_by_role("heading", name="Broke")).to_be_visible()
    await expect(row(phone, "Broke")).not_to_contain_text("Unread")
    await expect(message_box(page)).to_be_visible()
    await expect(items(page).nth(2)).to_contain_text("Broke")
    await press("u")
    await expect(row(phone, "Ended")).not_to_contain_text("Unread")
    await press("U")
    await expect(row(phone, "Ended")).to_contain_text("Unread")

    await row(page, "Asks").click()
    await button(page, "Allow once").click()
    await expect(row(phone, "Asks")).to_contain_text("The tool said")
    model.release.set()
    await expect(rows(phone).filter(has_text="Unread")).to_contain_text(["Works", "Ended"])
    await expect(row(phone, "Asks")).not_to_contain_text("Unread")
    await button(phone, "Mark all as read").tap()
    await expect(rows(page).filter(has_text="Unread")).to_have_count(0)
    await expect(rows(phone)).to_contain_text(["Step 1", "Works"])
    await expect(row(phone, "Works")).to_contain_text("Branch")

    await row(page, "Step 19").click()
    await from_menu(page, "Rename…")
    await page.keyboard.type("<b>Kept</b>\n")
    await expect(page.get_by_role("heading", name="<b>Kept</b>")).to_be_visible()
    for action in ("Pin", "Tags…"):
        await button(phone, "Actions for <b>Kept</b>").tap()
        await button(phone, action).tap()
    await phone.keyboard.type(" #Urgent, next week,urgent\n")
    await expect(items(page).first).to_contain_text(re.compile("^Pinned<b>Kept</b>.*next week"))
    await page.get_by_role("navigation").get_by_role("link", name="urgent").click()
    await expect(rows(page)).to_have_count(1)

    await phone.get_by_label("Group").select_option("By project")
    await phone.reload()
    await expect(headings(phone)).to_have_text(["Pinned", "project", "sample"])
    await row(phone, "Step 5").tap()
    await phone.get_by_role("link", name="Back to the list").tap()
    await expect(row(phone, "Step 5")).to_be_in_viewport()
    await expect(row(phone, "Step 5")).to_be_focused()


async def test_a_long_list_is_worked_by_keyboard_and_keeps_its_place(gateway, store, visit):
    for number in range(130):
        store(f"Step {number}")
    await gateway.start()
    page = await visit(**DESK)
    press, type_ = page.keyboard.press, page.keyboard.type
    transcript, dialog = page.get_by_role("region", name="Transcript"), page.get_by_role("dialog")

    await expect(rows(page).first).to_contain_text("Step 129")
    await page.get_by_role("group", name="Session list").hover()
    await page.mouse.wheel(0, 5000)
    await row(page, "Step 20").click()
    await type_("j\n")
    await expect(transcript).to_contain_text("Done: Step 19")
    await press("Tab")
    await expect(transcript.locator(":focus")).to_have_count(1)
    await press("Shift+Tab")
    await expect(row(page, "Step 19")).to_be_focused()
    assert await rows(page).count() < 100

    await press("e")
    await button(dialog, "Archive").click()
    await expect(row(page, "Step 19")).to_have_count(0)
    await expect(row(page, "Step 18")).to_be_focused()
    await expect(row(page, "Step 18")).to_be_in_viewport()

    await go(page, "Usage")
    await go(page, "Home")
    await expect(row(page, "Step 18")).to_be_in_viewport()
    await row(page, "Step 18").focus()

    await type_("xj")
    await row(page, "Step 15").click(modifiers=["Shift"])
    await expect(page.get_by_role("group", name="Chosen")).to_contain_text("4 chosen")
    await press("U")
    await expect(page.get_by_role("link", name="Home")).to_contain_text("4 unread")

    await row(page, "Step 13").focus()
    await type_("xe")
    await button(dialog, "Archive").click()
    await expect(row(page, "Step 13")).to_have_count(0)
    await expect(page.locator("main a.row:focus")).to_be_in_viewport()

    await press("ControlOrMeta+k")
    await type_("step 77")
    await expect(dialog.get_by_role("option")).to_contain_text(["Step 77", "Search all"])
    await press("Enter")
    await expect(transcript).to_contain_text("Done: Step 77")

    await page.get_by_role("searchbox", name="Search sessions").fill("step 77")
    await expect(rows(page)).to_have_count(1)
    await press("Escape")
    await press("e")
    await button(dialog, "Archive").click()
    await button(page, "Undo").last.click()
    await expect(button(transcript, "Archive")).to_be_enabled()
    await expect(page.get_by_role("searchbox")).to_have_value("step 77")


async def test_a_search_within_a_project_covers_its_other_folders(gateway, store, tmp_path, visit):
    store("Count the okapis", cwd=tmp_path / "worktree", remote="git@example.invalid:zoo.git")
    store("Feed the okapis")
    await gateway.start()
    page = await visit(**DESK)
    await page.get_by_role("navigation").get_by_role("link", name="zoo").click()
    await page.get_by_role("searchbox").fill("okapis")
    await expect(page.get_by_role("group", name="Results").locator("a.row")).to_contain_text(
        ["Count the okapis"]
    )
    await expect(rows(page)).to_have_count(1)


async def test_a_session_stays_unread_while_its_machine_is_offline(
    gateway, client, new_node, visit
):
    node = new_node()
    thread = node.store("Nightly build")
    await node.join(gateway, client)
    await client.mark_thread(thread.id, host_id=node.host_id, unread=True)
    page = await visit(**DESK)
    build = row(page, "Nightly build")
    await expect(build).to_contain_text("Unread")
    await node.stop()
    await expect(build).to_contain_text("offline")

    await build.click()
    await expect(page.get_by_role("region", name="Transcript")).to_contain_text("offline")
    await page.keyboard.press("t")
    await page.get_by_role("dialog").get_by_role("textbox").fill("later")
    await page.keyboard.press("Enter")
    await expect(build).to_contain_text(re.compile("later.*Unread"))
    await node.run()
    await expect(build).not_to_contain_text("Unread")
