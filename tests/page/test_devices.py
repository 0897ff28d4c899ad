from socket import gethostname

import pytest
from playwright.async_api import expect

from pilothouse import Approval
from pilothouse.demo.home import Exchange
from tests.kit.page import button, message_box, replies, rows, send, thread_path
from tests.kit.steps import ending, next_of
from tests.kit.wire import enrol


async def test_a_link_works_once_and_a_revoked_device_is_logged_out_at_once(client, visit, gateway):
    desk = await visit("/devices")
    await button(desk, "Invite a device").click()
    await expect(desk.get_by_alt_text("QR code")).not_to_have_js_property("naturalWidth", 0)
    code = (await desk.get_by_role("dialog").locator("pre").text_content()).rpartition("=")[2]

    phone = await visit(token=code)
    await expect(rows(phone)).to_have_count(1)
    await phone.goto(f"{gateway.url}/#token={code}")
    await expect(rows(phone)).to_have_count(1)
    latecomer = await visit(token=code)
    await expect(latecomer.get_by_role("alert")).to_contain_text("used already")
    await expect(latecomer.get_by_text("pilothouse devices invite")).to_be_visible()

    await expect(phone.get_by_text("logged in already")).to_be_visible()
    await expect(desk.get_by_role("dialog")).to_have_count(0)
    await desk.get_by_role("button", name="Revoke").click()
    await button(desk.get_by_role("dialog"), "Revoke").click()

    await expect(phone.get_by_role("alert")).to_have_text("This device was logged out.")
    assert await phone.evaluate("localStorage.length") == 0
    await phone.get_by_label("Or paste the link").fill(f" {(await client.invite_device()).link} ")
    await button(phone, "Log in").click()
    await expect(rows(phone)).to_have_count(1)

    await phone.get_by_role("link", name="Devices").click()
    await button(phone, "Log out of this browser").click()
    await button(phone, "Log out").click()
    await expect(button(phone, "Log in")).to_be_visible()
    assert await client.list_devices() == []


async def test_a_device_with_fewer_scopes_is_told_what_it_may_not_do(client, visit):
    invitation = await client.invite_device(scopes=["operator.write"])

    page = await visit("/needs-you", token=invitation.link.rpartition("=")[2])

    await expect(page.get_by_text("without the right to approve")).to_be_visible()


@pytest.mark.exhaustive
async def test_each_level_works_from_its_invitation_on(client, key, visit):
    desk = await visit("/devices")

    async def invited(level):
        await desk.get_by_role("radio", name=level).check()
        await button(desk, "Invite a device").click()
        await expect(desk.get_by_role("dialog")).to_contain_text(level)
        link = await desk.get_by_role("dialog").locator("pre").text_content()
        page = await visit(token=link.rpartition("=")[2])
        await expect(desk.get_by_role("dialog")).to_have_count(0)
        await expect(desk.get_by_role("listitem").last).to_contain_text(level)
        return page

    async def has_places(page, names):
        links = page.locator(".places > a")
        await expect(links.locator("> span:not(.count)")).to_have_text(names)
        for link in await links.all():
            await link.click()
            await expect(page.locator("main .waiting")).to_have_count(0)
            await expect(page.get_by_role("alert")).to_have_count(0)

    worker = await invited("Work and approve")
    await rows(worker).first.click()
    await button(worker, "Continue").click()
    approver = await invited("Approve only")
    code = (await client.invite_device(scopes=["operator.approvals"])).link.rpartition("=")[2]
    for page in (approver, await visit(token=code)):
        with client.updates(key) as updates:
            await send(worker, "!approve true")
            await next_of(updates, Approval)
            await expect(page.get_by_role("article")).to_contain_text(f"On {gethostname()}")
            await button(page, "Allow once").click()
            await ending(updates)
    viewer = await invited("Status only")
    await viewer.locator("main .row").click()
    await expect(viewer.get_by_text("Its messages are not shown")).to_be_visible()

    work = ["Home", "Needs you", "Chats", "By machine", "Tries", "Tidy", "Usage"]
    await has_places(worker, [*work, "Machines", "Devices", "Worktrees"])
    await has_places(approver, ["Needs you", "Chats", "Machines", "Devices"])
    await has_places(viewer, ["Chats", "Machines", "Devices"])


async def test_the_list_stays_current_and_a_double_click_revokes_only_what_was_shown(
    gateway, client, visit
):
    page = await visit("/devices")
    await expect(page.get_by_text("No other devices")).to_be_visible()
    for _ in range(3):
        await enrol(gateway, client, name="Phone")
    names, dialog = page.locator(".members li > div > strong"), page.get_by_role("dialog")
    await expect(names).to_have_text(["Phone", "Phone 2", "Phone 3"])
    await button(page, "Rename Phone 3").click()
    await dialog.get_by_label("Name").fill("Tablet")
    await button(dialog, "Save").click()

    await button(page, "Revoke Phone").click()
    await button(dialog, "Revoke").dispatch_event("click", {"detail": 2})
    await button(dialog, "Cancel").click()
    await button(page, "Revoke Phone 2").dblclick()
    await expect(dialog).to_contain_text("Phone 2")
    await button(dialog, "Revoke").dblclick()

    await expect(names).to_have_text(["Phone", "Tablet"])
    await expect(dialog).to_have_count(0)


async def test_all_but_installing_works_on_plain_http(gateway, store, browser):
    thread = store(Exchange("Show me", "```sh\nmake run\n```"))
    gateway.configure({"gateway": {"publicUrl": "http://pilot.test"}})
    await gateway.start()
    page = await browser.new_page()
    url = gateway.url.replace("127.0.0.1", "pilot.test")
    await page.goto(f"{url}{thread_path(thread)}#token={gateway.token}")
    assert not await page.evaluate("isSecureContext")

    await button(page, "Copy code").click()
    await button(page, "Continue").click()
    await message_box(page).press("ControlOrMeta+v")
    await button(page, "Send").click()

    await expect(replies(page).last).to_have_text("You said: make run")
