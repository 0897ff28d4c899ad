"""The control page in Chromium: loading it, scrolling it, and streaming a long reply into it."""

import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from playwright.async_api import Browser, Page, async_playwright

from benchmarks.figures import Figure, ratio
from benchmarks.home import OLDEST_TITLE, exchanges
from benchmarks.rig import Rig
from pilothouse import Client
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.protocol.shape import KIB, JsonObject
from tests.kit.browser import chromium
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway, eventually
from tests.kit.page import send

LOADS = 15
REPLIES = 3
DELTAS = 1024  # Of 1 KiB each.
TENTH = DELTAS // 10
LONGEST_PAUSE_SECONDS = 60

_ROW = "[aria-label='Session list'] a.row"
_NO_ROWS = "main .empty"

# These run inside the page, so that no trip to Playwright is part of a figure. A timer that is
# set during a frame fires once the frame has been drawn.
_WATCH = """
window.drawn = (isThere) => new Promise((resolve) => {
  const check = () => {
    if (!isThere()) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() / 1000)));
  };
  const observer = new MutationObserver(check);
  observer.observe(document, { subtree: true, childList: true, characterData: true });
  check();
});
"""
_SCROLL = """async (view, [direction, goal]) => {
  const counts = [];
  while (!view.textContent.includes(goal)) {
    const before = view.scrollTop;
    view.scrollTop += direction * view.clientHeight;
    const moved = view.scrollTop !== before;
    await drawn(() => true);
    let nodes = 0;
    for (const walker = document.createTreeWalker(document); walker.nextNode(); ) nodes++;
    counts.push(moved ? nodes : Math.max(nodes, counts.pop() ?? 0));
  }
  return counts;
}"""
# Reading the whole reply, or searching it, would itself cost more as the reply grows.
_REPLY_ENDS_WITH = """(ending) => drawn(() => {
  if (!window.reply?.matches("[aria-busy=true]")) {
    window.reply = document.querySelector("article[aria-busy=true]");
  }
  let last = window.reply;
  while (last?.lastElementChild) last = last.lastElementChild;
  return last?.textContent.endsWith(ending);
})"""

_SECTION = """## The parser

I changed **the tokenizer** in `parse.py`, as [the guide](https://example.org/guide) asks.

- It reads a line at a time.
- It keeps *comments*.

```python
def parse(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line]
```

"""


class PacedModel(ScriptedModel):
    """Replies with as many deltas as the prompt says, each only once it has been allowed."""

    def __init__(self) -> None:
        super().__init__(reply_to=lambda prompt: "".join(map(_delta, range(int(prompt)))))
        self.allowed = threading.Semaphore(0)

    def _say(self, text: str, ending: str = "") -> Iterator[JsonObject]:
        added, *_, done = super()._say(text)
        deltas = (
            {"type": "response.output_text.delta", "delta": text[start : start + KIB]}
            for start in range(0, len(text), KIB)
        )
        yield added
        for event in (*deltas, done):
            if not self.allowed.acquire(timeout=LONGEST_PAUSE_SECONDS):
                return
            yield event


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium())
        with PacedModel() as model:
            async with _small_gateway(rig, "empty", model, threads=0) as (empty, _):
                yield await _first_rows(browser, rig.gateway, empty)
            yield await _first_view_size(browser, rig.gateway)
            async with visit(browser, rig.gateway) as page:
                yield await _scroll("the list", page, "Session list", 1, OLDEST_TITLE)
            path = f"/sessions/gateway:local/{rig.corpus.long_ids['paginated']}"
            async with visit(browser, rig.gateway, path) as page:
                first_prompt = exchanges(1)[0].prompt
                yield await _scroll("a long transcript", page, "Conversation", -1, first_prompt)
            async with _small_gateway(rig, "paced", model, threads=REPLIES) as (gateway, client):
                yield await _streaming(browser, gateway, client, model)


@asynccontextmanager
async def _small_gateway(
    rig: Rig, name: str, model: ScriptedModel, threads: int
) -> AsyncIterator[tuple[Gateway, Client]]:
    scratch = rig.gateway.state.parent
    home = ScratchHome(scratch / f"{name}-home", model.url)
    for age in range(threads):
        home.store(exchanges(1), cwd=rig.corpus.project, at=time.time() - age)
    gateway = Gateway(scratch / name, home.path, CODEX)

    async def is_indexed() -> bool:
        (host,) = await client.list_threads()
        return not (host.error or host.indexing) and len(host.sessions) == threads

    try:
        client = await gateway.start()
        await eventually(is_indexed, LONGEST_PAUSE_SECONDS)
        yield gateway, client
    finally:
        await gateway.stop()


@asynccontextmanager
async def visit(
    browser: Browser, gateway: Gateway, path: str = "/", script: str = ""
) -> AsyncIterator[Page]:
    """Each visit has a new profile, and so a cold cache."""
    async with await browser.new_context() as context:
        page = await context.new_page()
        await page.add_init_script(_WATCH + script)
        await page.goto(f"{gateway.url}{path}#token={gateway.token}")
        yield page


async def _first_rows(browser: Browser, full: Gateway, empty: Gateway) -> Figure:
    async def load(gateway: Gateway, selector: str) -> float:
        script = f"window.shown = drawn(() => document.querySelector({selector!r}));"
        async with visit(browser, gateway, script=script) as page:
            return await page.evaluate("shown")

    rounds = [(await load(full, _ROW), await load(empty, _NO_ROWS)) for _ in range(1 + LOADS)]
    # The first round pays for what a process does only once.
    return ratio("The page's first rows", *zip(*rounds[1:], strict=True), goal=2)


async def _first_view_size(browser: Browser, gateway: Gateway) -> Figure:
    async with visit(browser, gateway) as page:
        await page.wait_for_selector(_ROW)
        await page.wait_for_load_state("networkidle")
        sizes = await page.evaluate(
            "performance.getEntries().flatMap((entry) => entry.transferSize ?? [])"
        )
    detail = f"{len(sizes)} files, without the WebSocket's messages"
    return Figure("The page's first view, compressed", sum(sizes) / KIB, "KiB", 150, detail)


async def _scroll(name: str, page: Page, label: str, direction: int, goal: str) -> Figure:
    """A page that kept every node would come to 10 times."""
    view = page.get_by_role("group", name=label)
    counts = await view.evaluate(_SCROLL, [direction, goal])
    most, early = max(counts), max(counts[: len(counts) // 10])
    detail = f"at most {most:,} over {len(counts):,} screens, against {early:,} in the first tenth"
    return Figure(f"DOM nodes, scrolling {name} to its end", most / early, "times", 1.5, detail)


async def _streaming(
    browser: Browser, gateway: Gateway, client: Client, model: PacedModel
) -> Figure:
    (host,) = await client.list_threads()
    firsts, lasts = [], []
    for row in host.sessions:
        key = await client.continue_thread(row.thread_id)
        async with visit(browser, gateway, f"/chats/{key}") as page:
            # Else compiling, and loading the highlighter, would make the first part look dear.
            await send(page, str(TENTH))
            await _stream(page, model, range(TENTH))
            await _finish(page, model)

            await send(page, str(DELTAS))
            firsts.append(await _stream(page, model, range(TENTH)))
            await _stream(page, model, range(TENTH, DELTAS - TENTH), at_once=TENTH)
            lasts.append(await _stream(page, model, range(DELTAS - TENTH, DELTAS)))
            await _finish(page, model)
    return ratio("Streaming the last tenth of a 1 MiB reply", lasts, firsts, goal=2)


async def _stream(page: Page, model: PacedModel, numbers: range, at_once: int = 1) -> float:
    """Give the processor time of the page's main thread.

    Each step waits until the one before is drawn. By the clock, a slow page would merge deltas
    and so hide its cost.
    """
    devtools = await page.context.new_cdp_session(page)
    await devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    async def busy_seconds() -> float:
        metrics = (await devtools.send("Performance.getMetrics"))["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    before = await busy_seconds()
    for start in range(0, len(numbers), at_once):
        step = numbers[start : start + at_once]
        model.allowed.release(len(step))
        await page.evaluate(_REPLY_ENDS_WITH, _ending(step[-1]))
    spent = await busy_seconds() - before
    await devtools.detach()
    return spent


async def _finish(page: Page, model: PacedModel) -> None:
    model.allowed.release()
    await page.locator("article[aria-busy=true]").wait_for(state="detached")
    await page.get_by_text("Codex is working").wait_for(state="detached")


def _delta(number: int) -> str:
    ending = f" {_ending(number)}\n\n"
    prose = "Then I ran its tests, and they pass. " * 30
    return (_SECTION + prose)[: KIB - len(ending)] + ending


def _ending(number: int) -> str:
    return f"That was step {number}."
