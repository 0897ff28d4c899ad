import ssl

import pytest
from playwright.async_api import expect
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import InvalidStatus

from tests.kit.page import PHONE, assert_accessible, button
from tests.kit.phone import Tailscale, caddy, free_ports
from tests.kit.steps import refused


async def test_a_phone_is_logged_in_through_caddy_and_offered_notifications(
    gateway, browser, visit, tmp_path
):
    Tailscale(gateway, tmp_path / "tailscale").set(BackendState="NeedsLogin")
    good, no_sockets, elsewhere, broken, stranger = free_ports(5)
    url, client = f"https://localhost:{good}", await gateway.start()
    sites = {
        good: f"reverse_proxy {gateway.url}",
        no_sockets: f"reverse_proxy {gateway.url} {{\nheader_up -Upgrade\n}}",
        elsewhere: f"reverse_proxy /healthz {gateway.url}\nreverse_proxy 127.0.0.1:{stranger}",
        broken: "respond 502",
    }
    async with (
        caddy(tmp_path / "caddy", sites) as authority,
        serve(lambda socket: socket.send("{}"), "127.0.0.1", stranger),
    ):
        for port, words in [
            (no_sockets, "No WebSocket"),
            (elsewhere, "other than this gateway"),
            (stranger, "does not speak HTTPS"),
        ]:
            with refused("ADDRESS_UNREACHABLE", words):
                await client.set_up_phone("proxy", url=f"localhost:{port}")

        page = await visit("/devices")
        await button(page, "Set up a phone").click()
        dialog = page.get_by_role("dialog")
        await expect(dialog).to_contain_text("Tailscale is logged out")
        await assert_accessible(page, "dialog")
        await dialog.get_by_role("radio", name="A proxy").check()
        await dialog.get_by_label("Address", exact=True).fill(f"localhost:{broken}")
        await button(dialog, "Set up").click()
        await expect(dialog.get_by_role("alert")).to_contain_text("HTTP 502")
        await dialog.get_by_label("Address", exact=True).fill(f"localhost:{good}")
        await button(dialog, "Set up").click()
        await expect(dialog.locator("pre")).to_contain_text(f"{url}/#token=invite-")
        await assert_accessible(page, "dialog")
        await button(dialog, "Done").click()

        link = (await gateway.cli("phone", "--proxy", url, "--json")).json["link"]
        phone = await browser.new_page(**PHONE, ignore_https_errors=True)
        await phone.goto(link)
        welcome = phone.get_by_role("dialog", name="You are logged in")
        await expect(welcome.get_by_role("status")).to_contain_text("Notifications are")
        await assert_accessible(phone, "dialog")
        await button(welcome, "Done").click()
        assert [device.connected for device in await client.list_devices()] == [True]
        await expect(welcome).to_have_count(0)

        # Though Caddy connects from loopback, what it brings needs a token and our own origin.
        unknown = await browser.new_page(ignore_https_errors=True)
        await unknown.goto(url)
        await expect(button(unknown, "Log in")).to_be_visible()
        trusted = ssl.create_default_context(cafile=authority)
        with pytest.raises(InvalidStatus, match="403"):
            await connect(f"wss://localhost:{good}", ssl=trusted, origin=gateway.url, proxy=None)

        await button(page, "Set up a phone").click()
        await expect(dialog).to_contain_text(f"{url}, through your proxy")
        await button(dialog, "Remove this address").click()
        await button(dialog, "Remove").click()
        await expect(button(dialog, "Set up")).to_be_visible()
        assert (await client.phone_status()).url is None
