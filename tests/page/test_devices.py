from playwright.async_api import expect

from pilothouse.demo.home import Exchange
from tests.kit.page import button, message_box, replies, rows, thread_path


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

    await expect(phone.get_by_role("alert")).to_have_text("This device was logged out.")
    assert await phone.evaluate("localStorage.length") == 0
    await phone.get_by_label("Or paste the link").fill(f" {(await client.invite_device()).link} ")
    await button(phone, "Log in").click()
    await expect(rows(phone)).to_have_count(1)

    await phone.get_by_role("link", name="Devices").click()
    await button(phone, "Log out of this browser").click()
    await expect(button(phone, "Log in")).to_be_visible()
    assert await client.list_devices() == []


async def test_a_device_with_fewer_scopes_is_told_what_it_may_not_do(client, visit):
    invitation = await client.invite_device(scopes=["operator.write"])

    page = await visit("/needs-you", token=invitation.link.rpartition("=")[2])

    await expect(page.get_by_text("without the right to approve")).to_be_visible()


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
