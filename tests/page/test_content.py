import base64
import re

import pytest
from playwright.async_api import expect

from pilothouse.demo.home import Exchange
from tests.kit.page import button, replies, rows, send, thread_path
from tests.kit.steps import PIXEL

MARKUP = '<img src="http://127.0.0.1:9/x" onerror="alert(1)"><script>alert(1)</script>'
NODES = "document.querySelectorAll('*').length"


async def test_a_threads_text_stays_text(gateway, store, visit, tmp_path):
    links = "[a](javascript:alert(1)) [b](data:text/html,x) ![c](http://127.0.0.1:9/c.png)"
    reply = f"{MARKUP}\n\n{links} [d](/devices) [e](https://example.org)\n\n```html\n{MARKUP}\n```"
    thread = store(Exchange(MARKUP, reply, images=["http://127.0.0.1:9/d.png"]), name=MARKUP)
    await gateway.start()
    page = await visit(thread_path(thread))

    await expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    await expect(replies(page).locator(".hljs-tag").first).to_be_visible()
    await expect(replies(page).locator("pre")).to_have_text(MARKUP)
    await expect(replies(page).get_by_role("link")).to_have_text(["http://127.0.0.1:9/x", "e"])
    await button(page, "Continue").click()
    await send(page, f"!approve echo '{MARKUP}' safe\u202e\u200b")
    card = page.get_by_role("article", name="Approval")
    await expect(card).to_contain_text("<script>alert(1)</script>")
    await expect(card.locator("mark")).to_have_text(["U+202E", "U+200B"])
    await expect(page.locator("main :is(img, script)")).to_have_count(0)


async def test_the_page_has_a_strict_policy_and_can_be_installed(client, gateway, visit):
    page = await visit()

    headers = (await page.request.get(f"{gateway.url}/chats/any")).headers
    manifest = await (await page.request.get(f"{gateway.url}/manifest.webmanifest")).json()

    policy = headers["content-security-policy"]
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    assert manifest["display"] == "standalone"
    icon = await page.request.get(gateway.url + manifest["icons"][0]["src"])
    assert icon.headers["content-type"] == "image/png"
    assert (await page.request.get(f"{gateway.url}/assets/gone.js")).status == 404


async def test_each_kind_of_item_is_drawn(client, other, project, tap, visit):
    thread_id = await other.converse(project, "!think", "!run echo $((6 * 7)); exit 3")
    change = {"path": f"{project}/a.py", "kind": {"type": "update"}, "diff": "@@\n-old\n+new\n"}
    more = [
        {"type": "plan", "id": "p", "text": "- [x] First\n- [ ] Second"},
        {"type": "fileChange", "id": "f", "changes": [change, None]},
        {"type": "hologram", "id": "h", "depth": "three metres"},
    ]
    tap.edit("thread/turns/list", lambda page: page["data"][0]["items"].extend(more))
    page = await visit(
        f"/sessions/gateway:local/{thread_id}", permissions=["clipboard-read", "clipboard-write"]
    )

    for summary, inside in [
        ("Reasoning", "Weighing"),
        ("exit 3", "42"),
        ("hologram", "three metres"),
    ]:
        fold = page.locator("details").filter(has_text=summary)
        await expect(fold).not_to_contain_text(inside)
        await fold.locator("summary").click()
        await expect(fold).to_contain_text(inside)
    await page.locator("details").filter(has_text="exit 3").get_by_role("button").last.click()
    await expect(button(page, "Copied")).to_be_visible()
    assert await page.evaluate("navigator.clipboard.readText()") == "42\n"
    await expect(page.get_by_role("img", name=re.compile("Done|To do"))).to_have_count(2)
    await expect(page.get_by_role("figure").first).to_contain_text(re.compile(r"Editeda\.py\+1.1"))


async def test_what_was_clipped_loads_on_request(gateway, store, visit):
    image = "data:image/png;base64," + base64.b64encode(PIXEL + bytes(100_000)).decode()
    thread = store(Exchange("Look", "word " * 20_000 + "The end.", images=[image]))
    await gateway.start()
    page = await visit(thread_path(thread))

    await button(page, "Load the clipped part").click()
    await button(page, "Show image").click()

    await expect(replies(page)).to_contain_text("The end.")
    await expect(page.get_by_alt_text("Attached")).to_have_js_property("naturalWidth", 1)


async def scroll_until(page, name, step, text):
    """Give the most elements that the page had on the way."""
    scroller, most = page.get_by_role("group", name=name), 0
    while not await scroller.get_by_text(text, exact=True).count():
        await scroller.evaluate(
            "(view, step) => { view.scrollTop += step; return new Promise(requestAnimationFrame) }",
            step,
        )
        most = max(most, await page.evaluate(NODES))
    return most


async def test_older_pages_come_without_a_jump_and_the_dom_stays_small(gateway, store, visit, tap):
    thread = store(*(f"Step {n}" for n in range(300)))
    await gateway.start()
    page = await visit(thread_path(thread))
    await expect(replies(page).filter(has_text="Done: Step 299")).to_be_in_viewport()
    stall = tap.stall("thread/turns/list")
    await page.get_by_role("group", name="Conversation").evaluate("view => view.scrollTop = 0")
    await stall.reached.wait()
    landmark = page.get_by_text("Step 280", exact=True)
    before = await landmark.bounding_box()

    stall.release.set()

    await expect(page.get_by_text("Step 279", exact=True)).to_be_attached()
    assert abs((await landmark.bounding_box())["y"] - before["y"]) <= 1
    assert await scroll_until(page, "Conversation", -1500, "Step 0") < 1000

    await button(page, "Continue").click()  # Its own copy has only the newest 200 messages.
    await expect(page.get_by_text("the work that it has")).to_be_in_viewport()
    assert await scroll_until(page, "Conversation", -3000, "Step 180") < 1000


@pytest.mark.exhaustive
async def test_the_list_pages_as_it_scrolls_and_the_dom_stays_small(gateway, store, visit):
    for n in range(400):
        store(f"Thread {n}")
    await gateway.start()
    page = await visit("/sessions")
    await expect(rows(page).first).to_contain_text("Thread 399")

    assert await scroll_until(page, "By machine", 1000, "Thread 0") < 2000
