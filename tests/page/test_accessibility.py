import pytest
from playwright.async_api import expect

from pilothouse.demo import samples
from tests.kit.codex import CODEX
from tests.kit.page import PHONE, button, go, rows, send, serious_problems


@pytest.mark.parametrize(
    "device", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}], ids=["desk", "phone"]
)
@pytest.mark.exhaustive("desk")
async def test_axe_finds_no_serious_problem_on_any_view(device, gateway, home, tmp_path, visit):
    await samples.populate(home, tmp_path / "projects", samples.threads(), CODEX)
    await gateway.start()
    page = await visit(**device)
    problems = []

    async def check(ready):
        await expect(ready).to_be_visible()
        problems.extend((page.url, *each) for each in await serious_problems(page))

    await check(rows(page).first)
    await page.get_by_role("checkbox").first.check()
    await page.get_by_role("button", name="Actions for").first.click()
    await check(button(page, "Pin"))
    await button(page, "Tags…").click()
    await check(button(page, "Save"))
    await button(page, "Cancel").click()
    await page.keyboard.press("ControlOrMeta+k")
    await check(page.get_by_role("listbox"))
    await page.keyboard.press("Escape")
    await go(page, "By machine")
    await check(page.get_by_role("group", name="By machine").get_by_role("link").first)
    await rows(page).first.click()
    await check(page.locator("[class^=hljs]").first)
    await button(page, "Archive").click()
    await expect(button(page.get_by_role("dialog"), "Archive")).to_be_enabled()
    await check(page.get_by_role("dialog"))
    await button(page, "Cancel").click()
    await button(page, "Continue").click()
    await send(page, "!ask")
    await check(button(page, "Decline"))
    await button(page, "Decline").click()
    await send(page, f"!write {tmp_path}/outside")
    await go(page, "Needs you")
    await check(button(page, "Allow once"))
    await go(page, "Chats")
    await check(page.locator(".row"))
    await page.keyboard.press("?")
    await check(button(page, "Close"))
    await button(page, "Close").click()
    await go(page, "Machines")
    await check(button(page, "Invite a machine"))
    await go(page, "Audit")
    await check(page.get_by_role("listitem").first)
    await go(page, "Devices")
    await check(page.get_by_text("No other devices"))
    await button(page, "Invite a device").click()
    await check(button(page, "Done"))
    await button(page, "Done").click()
    await button(page, "Log out of this browser").click()
    await button(page, "Log out").click()
    await check(button(page, "Log in"))

    assert problems == []
