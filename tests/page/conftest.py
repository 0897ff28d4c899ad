import pytest
from playwright.async_api import async_playwright, expect

from tests.kit.browser import lightest_chromium

# A browser trusts localhost as it does HTTPS, so plain HTTP needs another name for it.
_NOT_LOCALHOST = "--host-resolver-rules=MAP pilot.test 127.0.0.1"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
async def running_browser():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=lightest_chromium(), args=[_NOT_LOCALHOST]
        )
        yield browser
        await browser.close()


@pytest.fixture
async def browser(running_browser):
    """Tests share the process, but no profile."""
    yield running_browser
    for context in running_browser.contexts:
        await context.close()


@pytest.fixture
async def visit(browser, gateway):
    """Open a path in a new browser profile. No page may fail, or ask another host for anything."""
    faults = []

    async def visit(path="/", token=None, **options):
        context = await browser.new_context(**options)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        context.on("request", lambda r: r.url.startswith(gateway.url) or faults.append(r.url))
        page = await context.new_page()
        await page.goto(f"{gateway.url}{path}#token={token or gateway.token}")
        return page

    yield visit
    assert faults == []


@pytest.fixture
async def chat(visit, key):
    page = await visit(f"/chats/{key}")
    await expect(page.get_by_role("textbox", name="Message")).to_be_visible()
    return page
