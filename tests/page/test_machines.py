import re
import shlex
import signal

from playwright.async_api import expect

from tests.kit.page import PHONE, button, go, open_menu, rows


async def test_machines_are_invited_approved_read_and_revoked(gateway, client, new_node, visit):
    server, desktop = new_node(), new_node()
    server.store("Rotate the logs")
    page = await visit("/machines")
    machines = page.get_by_role("region", name="Machines").locator(".members li")

    await button(page, "Invite a machine").click()
    command = await page.get_by_role("dialog").locator("pre").text_content()
    await server.run(*shlex.split(command)[3:], "--name", "<b>Server</b>")
    await desktop.run("--url", gateway.url, "--token", gateway.token, "--name", "Desktop")
    await expect(page.get_by_role("article")).to_contain_text(
        "Read those sessions' whole transcripts"
    )
    await button(page, "Approve").click()
    await expect(machines).to_have_count(2)
    await desktop.stop()
    await expect(machines).to_have_text(
        [re.compile(r"<b>Server</b> Online.*Codex \d"), re.compile("Desktop Offline.*Last seen")]
    )

    await go(page, "By machine")
    await expect(page.get_by_role("group", name="By machine")).to_contain_text("It is offline")
    await page.get_by_role("searchbox").fill("logs")
    await expect(rows(page)).to_have_count(1)
    await rows(page).click()
    transcript = page.get_by_role("region", name="Transcript")
    await expect(transcript).to_contain_text(re.compile("Done: Rotate the logs.*can only be read"))
    await expect(transcript.locator("footer button")).to_have_count(0)
    await expect((await open_menu(page)).get_by_role("button")).to_contain_text(["Export…"])
    await page.keyboard.press("Escape")

    await go(page, "Machines")
    await button(page, "Revoke <b>Server</b>").click()
    await button(page.get_by_role("dialog"), "Revoke").click()
    await expect(machines).to_have_count(1)
    await expect(page.get_by_role("navigation")).not_to_contain_text("Rotate the logs")


async def test_hosts_appear_as_each_answers(gateway, client, new_node, visit):
    node = new_node()
    node.store("From afar")
    await node.join(gateway, client)
    node.process.send_signal(signal.SIGSTOP)
    try:
        page = await visit("/sessions")
        await expect(rows(page)).to_have_count(1)
        assert (
            await page.get_by_role("group", name="By machine").get_by_role("heading").count() == 1
        )
    finally:
        node.process.send_signal(signal.SIGCONT)

    await expect(rows(page)).to_have_count(2)


async def test_a_host_that_answers_late_does_not_scroll_the_list(
    gateway, store, tap, new_node, visit
):
    newest = [store(f"Thread {number}") for number in range(40)][-1]
    starting, node = tap.stall("initialize"), new_node()
    node.store("On the server")
    await node.join(gateway, await gateway.start())
    page = await visit("/sessions", **PHONE)
    await expect(rows(page).filter(has_text="On the server")).to_be_visible()

    starting.release.set()

    await expect(page.locator(f'main a[href*="{newest.id}"]')).to_be_in_viewport()
