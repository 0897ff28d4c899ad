"""A long diff in Chromium: opening it beside a short one, and scrolling to its end."""

import sysconfig
import time
import uuid
from collections.abc import AsyncIterator
from itertools import cycle, islice
from pathlib import Path

from playwright.async_api import Browser, async_playwright

from benchmarks.figures import Figure, ratio
from benchmarks.home import exchanges
from benchmarks.page import visit
from benchmarks.rig import Rig
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import ScriptedModel
from tests.kit.browser import chromium
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway
from tests.kit.repository import Repo
from tests.kit.steps import say

LONG = 100_000
SHORT = 1000
SAMPLES = 9

_OPEN = """async (link) => {
  const began = performance.now() / 1000;
  link.click();
  return (await drawn(() => document.querySelector(".diff-line"))) - began;
}"""
_SCROLL = """async (view, lines) => {
  const counts = [];
  while (!view.querySelector(`[data-new="${lines}"]`)) {
    view.scrollTop += Math.max(view.clientHeight, view.scrollHeight / 200);
    await drawn(() => true);
    await drawn(() => !view.querySelector("[aria-busy=true]"));
    counts.push(document.querySelectorAll("*").length);
  }
  return Math.max(...counts);
}"""


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    scratch = rig.gateway.state.parent
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium())
        with ScriptedModel() as model:
            home = ScratchHome(scratch / "diffs-home", model.url)
            gateway = Gateway(scratch / "diffs", home.path, CODEX)
            try:
                client = await gateway.start()

                async def chat_that_wrote(lines: int) -> str:
                    """Each has a repository and a text of its own, so no cache knows its diff."""
                    repo = Repo(scratch / uuid.uuid4().hex, {".gitignore": "draft\n"})
                    repo.write({"draft": _code(lines)})
                    thread = home.store(exchanges(1), cwd=repo.path, at=time.time())
                    key = await client.continue_thread(thread.id)
                    await say(client, key, "!run cp draft code.py")
                    return key

                rounds = [
                    [await _open(browser, gateway, await chat_that_wrote(n)) for n in (LONG, SHORT)]
                    for _ in range(1 + SAMPLES)
                ]
                name = f"Opening a diff of {LONG:,} lines, against one of {SHORT:,}"
                # The first round pays for what a process does only once.
                yield ratio(name, *zip(*rounds[1:], strict=True), goal=2)
                long, short = [
                    await _scroll(browser, gateway, await chat_that_wrote(n), n)
                    for n in (LONG, SHORT)
                ]
                name, detail = (
                    "DOM elements, scrolling each to its end",
                    f"{long:,} against {short:,}",
                )
                yield Figure(name, long / short, "times", 1.5, detail)
            finally:
                await gateway.stop()


async def _open(browser: Browser, gateway: Gateway, key: str) -> float:
    """Time a press on the line under the turn, until the first lines are drawn."""
    async with visit(browser, gateway, f"/chats/{key}") as page:
        return await page.get_by_role("link", name="1 file changed").evaluate(_OPEN)


async def _scroll(browser: Browser, gateway: Gateway, key: str, lines: int) -> int:
    async with visit(browser, gateway, f"/chats/{key}?changes=all") as page:
        return await page.get_by_role("group", name="Diff").evaluate(_SCROLL, lines)


def _code(lines: int) -> str:
    real = (Path(sysconfig.get_path("stdlib")) / "argparse.py").read_text().splitlines()
    return "\n".join([f"# {uuid.uuid4()}", *islice(cycle(real), lines - 1), ""])
