"""Searching all machines, opening a result at its matches, and the count of tokens."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect

from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command
from tests.kit.gateway import eventually
from tests.kit.page import PHONE, assert_accessible, button, go, message_box, rows
from tests.kit.steps import say

MARKED_IN_VIEW = """() => [...CSS.highlights.get("match") ?? []].filter((range) => {
  const { x, y, width, height } = range.getBoundingClientRect();
  const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
  return onTop === range.startContainer.parentElement;
}).map(String)"""


async def shows_match(page, place, word):
    async def is_in_view():
        return word in await page.evaluate(MARKED_IN_VIEW)

    await expect(page.get_by_role("group", name="Matches")).to_contain_text(place)
    await eventually(is_in_view)


async def test_a_result_opens_at_each_of_its_matches(
    gateway, new_node, open_codex, store, tmp_path, visit
):
    steps = [f"Step {number}" for number in range(60)]
    log = "checked a row\n" * 6000 + "x" * 300 + " <b>Zebra</b> is missing\n"
    failure = Exchange("Migrate", "It failed.", work=[Command("./migrate zebra", log, 1)])
    last = Exchange("Mind the Zébra", "I will.")
    thread = store("Stripes", *steps[:30], failure, *steps[30:], last)
    store("Another zebra", cwd=tmp_path), store("A horse")
    other = await open_codex()
    await other.call("thread/resume", threadId=thread.id, excludeTurns=True)
    await other.close()
    node = new_node()
    node.store("Feed it", name="Zebra care")
    await node.join(gateway, await gateway.start())
    page = await visit()
    box, results = page.get_by_role("searchbox"), page.get_by_role("group", name="Results")
    conversation = page.get_by_role("group", name="Conversation")

    await box.press_sequentially("zebr")
    await expect(rows(page)).to_have_count(3)
    await expect(results).to_contain_text("Server gives only title matches")
    await page.get_by_label("Project").select_option("project")
    await expect(box).to_have_value("project:project zebr")
    await expect(rows(page)).to_have_text([re.compile("Stripes.*3 matches")])
    await results.get_by_role("link").filter(has_text=re.compile("Output.*<b>Zebra</b>")).click()
    await shows_match(page, "2 of 3 Output", "Zebra")
    await page.reload()
    await shows_match(page, "2 of 3 Output", "Zebra")
    await page.keyboard.press(".")
    await shows_match(page, "3 of 3 Prompt", "Zébra")
    await button(page, "Next match").click()
    await shows_match(page, "1 of 3 Command", "zebra")

    async def reached_the_end():
        await conversation.evaluate("view => view.scrollTo(0, view.scrollHeight)")
        return await conversation.get_by_text("Done: Step 59").count()

    await eventually(reached_the_end)
    numbers = [int(n) for n in re.findall(r"Done: Step (\d+)", await conversation.inner_text())]
    assert numbers == list(range(numbers[0], 60))
    await page.go_back()
    await page.go_back()
    await expect(box).to_have_value("zebr")
    await expect(rows(page)).to_have_count(3)


@pytest.mark.exhaustive
async def test_a_phone_finds_what_is_not_listed_and_counts_tokens(
    client, key, other, project, visit
):
    parent = await other.converse(project, "!spawn Count the okapis", "!fail")
    await other.close()
    await client.archive_thread(parent, confirm_no_other_runner=True, include_descendants=True)
    await say(client, key, "One more giraffe")
    zone = "Pacific/Kiritimati"
    page = await visit("/sessions?q=okapis", timezone_id=zone, **PHONE)
    transcript = page.get_by_role("region", name="Transcript")

    await page.get_by_text("More filters").tap()
    await page.get_by_label("Archived only").check()
    await expect(page.get_by_role("searchbox")).to_have_value("is:archived okapis")
    await expect(rows(page)).to_contain_text("Archived")
    await assert_accessible(page)
    await page.get_by_role("link", name="Prompt of a sub-agent").tap()
    await shows_match(page, "Prompt of a sub-agent", "okapis")
    await assert_accessible(page)
    await page.get_by_role("link", name="Go to the end").tap()
    await expect(transcript).to_contain_text(
        re.compile(r"This turn failed\. \w.*This session is archived")
    )

    await page.get_by_role("link", name="Back to the list").tap()
    await page.get_by_role("searchbox").fill("giraffe")
    await rows(page).filter(has_text="Chat").tap()
    await shows_match(page, "of 2", "giraffe")
    await page.get_by_role("link", name="Open the chat").tap()
    await expect(message_box(page)).to_be_visible()

    await go(page, "Machines")
    await page.get_by_role("link", name="See where the tokens went").tap()
    table = page.get_by_role("table")
    await expect(table).to_contain_text(str(datetime.now(ZoneInfo(zone)).date()))
    await expect(page.get_by_role("img", name="Chart of tokens by day")).to_be_visible()
    await page.get_by_role("link", name="Model").tap()
    [used] = (await client.report_tokens("model")).groups
    numbers = (used.input, used.cached_input, used.output, used.input + used.output)
    line = table.get_by_role("row", name=used.label).get_by_role("cell")
    exact = [f"{number:,}" for number in numbers]
    await expect(line).to_have_count(4)
    assert await line.evaluate_all("cells => cells.map(cell => cell.title)") == exact
    await assert_accessible(page)
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
