"""Steps that many tests of the page take."""

import re
from pathlib import Path

from playwright.async_api import expect

_AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def message_box(page):
    return page.get_by_role("textbox", name="Message")


def replies(page):
    return page.get_by_role("article", name="Codex")


def rows(page):
    return page.locator("main a.row")


async def go(page, screen):
    """On a phone, most screens are behind the last tab."""
    sidebar = page.get_by_role("navigation")
    link = sidebar.get_by_role("link", name=re.compile(f"^{screen}"))
    await expect(sidebar.get_by_role("link").first).to_be_visible()
    if not await link.count():
        await button(sidebar, "More").click()
    await link.first.click()


def thread_path(thread):
    return f"/sessions/gateway:local/{thread.id}"


async def open_menu(page):
    await page.get_by_role("button", name="More about this").click()
    return page.get_by_role("group", name="More about this")


async def from_menu(page, name):
    await button(await open_menu(page), name).click()


async def send(page, text):
    await message_box(page).fill(text)
    await button(page, "Send").click()
    await expect(message_box(page)).to_have_value("")


async def stop_for_a_while(gateway):
    """Kill the gateway, and have it come back on the port that the page knows."""
    gateway.configure({"gateway": {"port": int(gateway.url.rpartition(":")[2])}})
    await gateway.stop(kill=True)


async def serious_problems(page, within=None):
    """Give what axe finds, as each rule's id and the first element that breaks it."""
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(_AXE.read_text())
    found = await page.evaluate("within => axe.run(within ?? document)", within)
    return [
        (each["id"], each["nodes"][0]["html"])
        for each in found["violations"]
        if each["impact"] in ("serious", "critical")
    ]


async def assert_accessible(page, within=None):
    problems = await serious_problems(page, within)
    assert not problems, problems
