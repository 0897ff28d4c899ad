"""Takes the README's picture from the demo."""

import asyncio
from pathlib import Path

from playwright.async_api import async_playwright

from pilothouse.demo.run import running_demo
from tests.kit.browser import chromium


async def main():
    async with running_demo(port=0) as (address, *_), async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium())
        page = await browser.new_page(viewport={"width": 1440, "height": 860})
        await page.goto(address.login_link)
        await page.locator(".row", has_text="Fix the missing hour").click()
        await page.locator("[class^=hljs]").first.wait_for()
        await page.mouse.move(0, 0)
        await page.screenshot(path=Path(__file__).with_name("screenshot.png"))


asyncio.run(main())
