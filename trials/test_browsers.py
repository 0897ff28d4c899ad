"""The page's main paths in WebKitGTK and in Firefox, wide and at a phone's width.

To keep the screenshots, add `-o tmp_path_retention_policy=all --basetemp FOLDER`.
"""

import asyncio
import base64
import json
from functools import partial

import pytest

pytest.importorskip("selenium", reason="Run `pip install -r requirements/trials.txt`.")

from selenium.webdriver import Keys

from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command
from tests.kit.repository import Repo
from tests.kit.steps import PIXEL
from trials.browsers.drivers import firefox, webkit
from trials.browsers.page import Page

WIDE, PHONE = (1280, 800), (390, 760)
CASES = {
    "webkit-wide": (webkit, WIDE),
    "webkit-phone": (webkit, PHONE),
    # As on iOS 16.
    "webkit-phone-without-popovers": (partial(webkit, popovers=False), PHONE),
    "firefox-wide": (firefox, WIDE),
    "firefox-phone": (firefox, PHONE),
}
MESSAGE = "textarea[aria-label=Message]"
REPLY = "article[aria-label=Codex]"
CONVERSATION = ".scroller[aria-label=Conversation]"
MENU = ".menu [popover] > *"
ANSWER = (
    "It **failed**:\n\n```python\nrows = migrate('stripes')\n```\n\n| a | b |\n|-|-|\n| 1 | 2 |"
)

# Scroll up, a step each frame, until the text is there, and let the view come to rest. Give how far
# the page strayed from any step, and how often it scrolled itself before the text came.
SCROLL_UP = """const [view, text, byFinger, done] = arguments;
const { get, set } = Object.getOwnPropertyDescriptor(Element.prototype, "scrollTop");
let jump = 0, scrolls = 0;
Object.defineProperty(view, "scrollTop", {
  configurable: true, get, set: (top) => (scrolls++, set.call(view, top)),
});
const top = (element) => element.getBoundingClientRect().top;
const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
const touch = () => byFinger && view.dispatchEvent(new Event("touchmove"));
const finger = (touch(), setInterval(touch, 16));
async function move(step) {
  const landmark = [...view.querySelectorAll("article")].find((each) => top(each) > 0);
  const expected = top(landmark) + step;
  set.call(view, view.scrollTop - step);
  await frame();
  jump = Math.max(jump, Math.abs(top(landmark) - expected));
}
(async () => {
  while (!view.textContent.includes(text)) await move(Math.min(300, view.scrollTop));
  delete view.scrollTop;
  clearInterval(finger);
  while (parseFloat(view.firstElementChild.style.marginTop)) await move(0);
  done({ jump, scrolls });
})();"""
THROW = "addEventListener('click', () => JSON.parse('')); document.body.click();"
MATCH_IN_VIEW = """return [...CSS.highlights.get("match") ?? []].some((range) => {
  const { x, y, width, height } = range.getBoundingClientRect();
  const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
  return onTop?.closest("pre")?.contains(range.startContainer);
})"""


@pytest.mark.timeout(300)
@pytest.mark.parametrize(("start", "size"), CASES.values(), ids=CASES)
async def test_the_main_paths(start, size, gateway, model, project, store, tmp_path):
    Repo(project, {"a.py": "size = 1\nname = 'x'\n"})
    steps = [f"Step {number}." for number in range(120)]
    log = "checked a row\n" * 300 + "x" * 300 + " Zebra is missing\n"
    failure = Exchange("Migrate", ANSWER, work=[Command("./migrate", log, 1)])
    store("Old news"), store("A long one", *steps[:10], failure, *steps[10:]), store()
    await gateway.start()
    (folder := tmp_path / "browser").mkdir()

    def use_the_page():
        with start(folder, *size) as (browser, errors):
            page = Page(browser, errors, tmp_path)
            try:
                log_in(page, gateway)
                assert page.run("return [innerWidth, innerHeight]") == list(size)
                read_a_long_transcript(page)
                open_at_a_match(page)
                archive_from_a_menu(page)
                continue_and_approve(page, model, tmp_path / "proof")
                reload_with_a_draft(page, model, tmp_path / "dot.png")
                comment_on_a_diff(page)
                visit_the_other_screens(page)
            finally:
                browser.save_screenshot(tmp_path / "last.png")
            # So that a console that is not heard cannot pass for a clean one.
            page.run(THROW)
            page.until(errors, "the console's complaint")

    await asyncio.to_thread(use_the_page)  # The tap needs this thread's loop.


def go(page, screen):
    page.press("k", holding=Keys.CONTROL)
    page.type("dialog input", screen)
    page.sees("dialog [aria-selected=true]", screen)
    page.look("palette")
    page.press(Keys.ENTER)
    page.lacks("dialog")


def send(page, text):
    page.type(MESSAGE, text)
    page.click(".composer button", "Send")


def log_in(page, gateway):
    page.browser.get(gateway.url)
    page.type("[name=link]", f"{gateway.url}/#token={gateway.token}")
    page.look("login")
    page.click("button", "Log in")
    page.sees("a.row", "Old news")
    page.look("home")


def read_a_long_transcript(page):
    page.click("a.row", "A long one")
    page.sees(REPLY, "Done: Step 119.")
    page.look("transcript")
    scroll_up = partial(page.browser.execute_async_script, SCROLL_UP, page.find(CONVERSATION))
    # On iOS, a page that scrolls itself ends the glide that a finger began.
    gliding = scroll_up("Step 99.", True)
    assert gliding["scrolls"] == 0
    assert gliding["jump"] < 2
    assert scroll_up("A long one", False)["jump"] < 2
    page.browser.back()


def open_at_a_match(page):
    page.type("[type=search]", "zebra")
    page.sees("mark", "Zebra")
    page.look("results")
    page.click("mark", "Zebra")
    page.until(lambda: page.run(MATCH_IN_VIEW), "the match")
    page.look("match")
    page.click("nav a", "Home")


def archive_from_a_menu(page):
    opener = "button[aria-label='Actions for Old news']"
    for close in (lambda: page.press(Keys.ESCAPE), lambda: page.click("[type=search]")):
        page.click(opener)
        page.sees(MENU, "Archive")
        page.look("menu")
        close()
        page.lacks(MENU)
    page.click(opener)
    page.click(MENU, "Archive")
    page.sees("dialog button", "Archive")
    page.look("dialog")
    page.click("dialog button", "Archive")
    page.lacks(opener)
    page.click(".toast button", "Undo")
    page.sees("a.row", "Old news")


def continue_and_approve(page, model, proof):
    page.click("a.row", "Rename the parser")
    page.click("button", "Continue")
    page.find(".heading button[aria-label='More about this chat']")
    send(page, "!hold So far, so good")
    page.sees(REPLY, "So far, so good")
    page.sees("button", "Stop")
    page.look("streaming")
    model.release.set()
    page.lacks(".compose.running")
    send(page, f"!approve touch {proof}")
    page.sees("button", "Allow once")
    page.look("approval")
    page.click("button", "Allow once")
    page.sees(REPLY, "The tool said")
    page.lacks(".compose.running")
    assert proof.exists()


def reload_with_a_draft(page, model, image):
    image.write_bytes(PIXEL)
    page.browser.find_element("css selector", "[type=file]").send_keys(str(image))
    page.find(".attached img")
    page.type(MESSAGE, "What is this?")
    page.look("attached")
    page.browser.refresh()
    page.look("reloaded")
    page.until(lambda: page.find(".attached img").get_property("naturalWidth"), "the image")
    assert page.find(MESSAGE).get_property("value") == "What is this?"
    page.look("draft")
    page.click(".composer button", "Send")
    page.sees(REPLY, "What is this?")
    page.lacks(".compose.running")
    assert base64.b64encode(PIXEL).decode() in json.dumps(model.requests[-1])


def comment_on_a_diff(page):
    send(page, "!run sed -i s/1/2/ a.py")
    page.click("a", "1 file changed")
    page.sees("ins", "size = 2")
    page.click("button[aria-label='Comment on line 1']")
    page.type(".comment textarea", "Why 2?")
    page.look("diff")
    page.click("button", "Send comments")
    page.lacks(".comment")
    page.browser.back()
    page.find(REPLY, "Why 2?")
    page.click(".heading .menu > button")
    page.sees(MENU, "Settings")
    page.look("chat-menu")
    page.press(Keys.ESCAPE)


def visit_the_other_screens(page):
    for screen in ("Machines", "Usage", "Tidy", "Devices"):
        go(page, screen)
        page.sees("h1", screen)
        page.lacks(".waiting")
        page.look(screen.lower())
