"""Push, from the gateway through a push service to the real service worker."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from tests.kit.gateway import eventually
from tests.kit.page import PHONE, button
from tests.kit.push import push_service
from tests.kit.steps import say

# The headless browser has nowhere to show a notification, and lets no test tap one.
RECORD = """() => {
  Object.assign(self, { shown: [], opened: [] });
  registration.showNotification = async (title, { data }) => void shown.push({ title, data });
  clients.openWindow = async (url) => void opened.push(url);
  WindowClient.prototype.focus = async () => {};
}"""
TAP = """() => new Promise((waitUntil) => {
  const notification = { ...shown.at(-1), close() {} };
  dispatchEvent(Object.assign(new Event("notificationclick"), { notification, waitUntil }));
})"""
# A tab's wait for a push ends when the test says so.
RECORD_IN_TAB = """
window.waits = [];
const later = setTimeout;
window.setTimeout = (work, ms) => (ms === 4000 ? waits.push(work) : later(work, ms));
window.shown = [];
ServiceWorkerRegistration.prototype.showNotification = async (title) => void shown.push(title);
"""
IS_TOLD = "async (tag) => (await navigator.locks.query()).held.some((l) => l.name.endsWith(tag))"
AS_ON_AN_IPHONE = "delete window.Notification; navigator.standalone = false;"


async def deliverer(context, origin):
    """Give a function that hands the service worker a push, as the browser's own service would."""
    tools, found = await context.new_cdp_session(await context.new_page()), asyncio.Queue()
    tools.on("ServiceWorker.workerRegistrationUpdated", lambda told: found.put_nowait(told))
    await tools.send("ServiceWorker.enable")
    while not (registrations := (await found.get())["registrations"]):
        pass
    to = {"origin": origin, "registrationId": registrations[0]["registrationId"]}
    return lambda push: tools.send(
        "ServiceWorker.deliverPushMessage", to | {"data": json.dumps(push)}
    )


async def test_a_push_is_shown_once_and_a_tap_opens_the_very_request(
    gateway, source, browser, tmp_path
):
    async def shows(count):
        await eventually(lambda: worker.evaluate(f"shown.length >= {count}"))
        return await worker.evaluate("shown.map(each => each.title)")

    async with push_service(gateway) as service:
        client = await gateway.start()
        key = await client.continue_thread(source.id)
        login = (await client.invite_device(level="work")).link.partition("#")[2]
        context = await browser.new_context(**PHONE)
        inboxes = await service.adopt(context)
        await context.add_init_script(RECORD_IN_TAB)
        page = await context.new_page()
        await page.goto(f"{gateway.url}/needs-you#{login}")
        await button(page, "Turn on notifications").click()
        await expect(page.get_by_text("while this page is closed. A test was sent")).to_be_visible()
        assert (await client.list_devices())[0].push
        inboxes[0].status = 403
        await button(page, "Send a test").click()
        await expect(page.get_by_role("alert")).to_contain_text("HTTP 403")
        inboxes[0].status = 410
        await button(page, "Send a test").click()
        await expect(page.get_by_text("A test was sent")).to_be_visible()
        _, inbox = inboxes
        (worker,) = context.service_workers
        await worker.evaluate(RECORD)
        deliver = await deliverer(context, gateway.url)

        await page.close()
        await client.send(key, f"!approve touch {tmp_path}/approved")
        await inbox.titles(2)
        await deliver(inbox.messages[1])
        assert await shows(1) == ["Approval needed"]
        await worker.evaluate(TAP)
        (place,) = await worker.evaluate("opened")
        page = await context.new_page()
        await page.goto(gateway.url + place)
        card = page.get_by_role("article", name="Approval")
        await expect(card).to_be_focused()

        await page.goto(f"{gateway.url}/machines")
        await expect(page.get_by_role("heading", name="Machines")).to_be_visible()
        await worker.evaluate(TAP)
        await expect(card).to_be_focused()
        await button(card, "Allow once").click()
        await inbox.titles(3)
        await eventually(lambda: page.evaluate(IS_TOLD, inbox.messages[2]["tag"]))
        await deliver(inbox.messages[2])  # Its chat is in view.

        await page.goto(f"{gateway.url}/needs-you?{place.partition('?')[2]}")
        await expect(page.get_by_text("no longer waits")).to_be_visible()
        await expect(page.get_by_text("while this page is closed")).to_be_visible()
        await say(client, key, "!fail")
        await inbox.titles(4)
        await deliver(inbox.messages[3])
        await eventually(lambda: page.evaluate(IS_TOLD, inbox.messages[3]["tag"]))
        await say(client, key, "This push is late")
        await inbox.titles(5)
        await eventually(lambda: page.evaluate("waits.length >= 2"))
        await page.evaluate("waits.forEach((end) => end())")
        await eventually(lambda: page.evaluate("shown.length"))
        await deliver(inbox.messages[4])
        await deliver(inbox.messages[0])
        assert await shows(3) == ["Approval needed", "Turn failed", "Notifications are on"]
        assert await page.evaluate("shown") == ["Turn finished"]

        await button(page, "Turn off notifications").click()
        await eventually(lambda: page.evaluate("!localStorage.subscription"))
        await eventually(lambda: _is_unsubscribed(client))
        assert len(inboxes) == 2


async def _is_unsubscribed(client):
    return not (await client.list_devices())[0].push


@pytest.mark.exhaustive
async def test_a_watch_waits_to_be_heard_and_an_iphone_is_shown_the_way(
    gateway, client, other, model, project, visit
):
    thread = await other.open(project)
    since = await other.begin(thread, "!hold Working")
    await other.hear("item/agentMessage/delta", since)
    page = await visit("/sessions")
    bell = button(page, "Tell me when this finishes")
    await bell.click()
    await expect(page.get_by_role("dialog")).to_contain_text("Notifications are")
    assert "Notifications are off" in await bell.get_attribute("title")
    await page.close()
    model.release.set()
    await eventually(client.list_unheard)
    client = await gateway.restart()

    login = (await client.invite_device(level="work")).link.rpartition("=")[2]
    page = await visit("/", login, permissions=["clipboard-read", "clipboard-write"])
    await expect(page).to_have_title("(1) Pilothouse")
    await page.get_by_role("link", name="Session finished").click()
    await expect(page.get_by_role("region", name="Transcript")).to_contain_text("Released")
    await page.add_init_script(AS_ON_AN_IPHONE)
    await page.goto(f"{gateway.url}/needs-you")
    await button(page, "Copy the login").click()
    assert await client.list_unheard() == []

    installed = await visit("/needs-you", "none")
    copied = await page.evaluate("navigator.clipboard.readText()")
    await installed.get_by_label("paste the link").fill(copied)
    await button(installed, "Log in").click()
    await expect(installed.get_by_text("Nothing is waiting")).to_be_visible()
    assert len(await client.list_devices()) == 1
