"""What is running, exporting and being told."""

import asyncio
import json
import re

import pytest
from playwright.async_api import expect

from tests.hook.steps import request, run_hook, trust_all
from tests.kit.codex import QuickHome
from tests.kit.codex_terminal import codex_terminal
from tests.kit.gateway import eventually
from tests.kit.page import button, from_menu, go, message_box, replies, rows, send, thread_path
from tests.kit.proxy import open_proxy
from tests.kit.remote import caught_up
from tests.kit.steps import hold, say

# The headless browser has nowhere to show one.
RECORD_NOTIFICATIONS = """
delete window.PushManager;
window.told = [];
window.Notification = class extends EventTarget {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title) { super(); this.title = title; told.push(this); }
  close() {}
};
"""


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


async def open_tab(context, url):
    page = await context.new_page()
    await page.add_init_script(RECORD_NOTIFICATIONS)
    await page.goto(url)
    return page


async def told(*pages):
    return [title for page in pages for title in await page.evaluate("told.map(n => n.title)")]


async def test_a_terminal_session_is_followed_and_never_resumed(
    client, gateway, home, project, model, tap, visit
):
    page = await visit("/sessions")
    transcript = page.get_by_role("region", name="Transcript")
    status, prompts = transcript.locator(".status"), page.get_by_role("article", name="You")
    conversation = page.get_by_role("group", name="Conversation")
    await expect(rows(page)).to_have_text(re.compile("CLI$"))

    async with codex_terminal(home, project, "Hello") as terminal:
        await rows(page).filter(has_text="Open elsewhere").click()
        await expect(button(transcript, "Archive")).to_be_disabled()
        await terminal.say("!long 2500")
        await expect(replies(page)).to_have_count(2)
        await expect(status).to_have_text("Open elsewhere")
        await conversation.evaluate("view => view.scrollTo(0, 40)")

        await terminal.say("!hold So far")
        await expect(rows(page).first).to_contain_text("Running elsewhere")
        await expect(prompts).to_have_text(["Hello", "Please !long 2500", "Please !hold So far"])
        watch = button(transcript, "Tell me when this finishes")
        await watch.click()
        await expect(watch).to_have_attribute("aria-pressed", "true")
        await button(transcript, "Continue").click()
        await expect(page.get_by_role("dialog")).to_contain_text(re.compile("left out.*read-only"))
        await button(page, "Cancel").click()
        model.release.set()
        await expect(status).to_have_text("Open elsewhere")
        await expect(replies(page)).to_have_text(
            ["You said: Hello", re.compile("word"), "So far Released."]
        )
        assert await conversation.evaluate("view => view.scrollTop") == 40

        model.release.clear()
        await page.goto(f"{gateway.url}/sessions?view=running")
        await expect(page.get_by_text("No session matches")).to_be_visible()
        await terminal.say("!hold Again")
        await rows(page).click()
        await expect(status).to_have_text("Running elsewhere")
        terminal.process.kill()
        await expect(status).to_have_text("Unfinished")
        await expect(rows(page)).to_have_count(0)
        await expect(transcript.get_by_text("This turn has not finished")).to_have_count(1)

    assert "thread/resume" not in tap.methods()


async def test_an_export_is_whole_or_not_saved_and_absence_is_explained(gateway, store, tap, visit):
    thread = store(*(f"Step {number}" for number in range(120)))
    client = await gateway.start()
    page = await visit(thread_path(thread))
    dialog, downloads = page.get_by_role("dialog"), []
    page.on("download", lambda download: downloads.append(download.suggested_filename))

    await from_menu(page, "Export…")
    tap.fail("thread/read", "The disk is gone")
    await button(dialog, "Markdown").click()
    await expect(dialog).to_contain_text("Nothing was saved")
    tap.mend()
    stall = tap.stall("thread/read")
    await button(dialog, "Markdown").click()
    await expect(dialog).to_contain_text("0 items so far")
    await button(dialog, "Cancel").click()
    stall.release.set()

    await from_menu(page, "Export…")
    async with page.expect_download() as saving:
        await button(dialog, "JSON").click()
    saved = json.dumps(json.loads((await (await saving.value).path()).read_text()))
    assert set(re.findall(r"Done: Step (\d+)", saved)) == {str(number) for number in range(120)}
    assert downloads == [f"codex-{thread.id}.json"]

    await client.archive_thread(thread.id, confirm_no_other_runner=True)
    await page.reload()
    await expect(page.get_by_role("region", name="Transcript")).to_contain_text("archived")
    await expect(button(page, "Restore")).to_be_enabled()


@pytest.mark.exhaustive
async def test_one_event_makes_one_notification_unless_it_is_in_view(gateway, model, browser):
    QuickHome(gateway.agent_home, model.url)
    gateway.configure({"gateway": {"publicUrl": "http://pilot.test"}})
    client = await gateway.start()
    key, other = await client.create_chat(), await client.create_chat()
    context, login = await browser.new_context(), f"#token={gateway.token}"
    first = await open_tab(context, f"{gateway.url}/needs-you{login}")
    await button(first, "Turn on notifications").click()
    await expect(button(first, "Turn off notifications")).to_be_visible()
    second = await open_tab(context, f"{gateway.url}/chats/{other}")
    await expect(second.get_by_role("region", name="Chat")).to_contain_text("Default")
    await send(second, "In view")
    await expect(replies(second)).to_have_text("You said: In view")

    await go(first, "Home")
    await link(first, "Running now").click()
    with client.updates(key) as updates:
        await hold(client, key, updates)
        await expect(rows(first)).to_contain_text("Running")
        model.release.set()
    await expect(rows(first)).to_have_count(0)
    await say(client, key, "!fail")

    async def last_was_told():
        return "Turn failed" in await told(first, second)

    await eventually(last_was_told)
    assert sorted(await told(first, second)) == [
        "Notifications are on",
        "Turn failed",
        "Turn finished",
    ]
    teller = first if "Turn failed" in await told(first) else second
    await teller.evaluate("told.at(-1).dispatchEvent(new Event('click'))")
    await expect(teller).to_have_url(re.compile(f"/chats/{key}"))
    await expect(message_box(teller)).to_be_visible()

    await first.goto(f"{gateway.url.replace('127.0.0.1', 'pilot.test')}/needs-you{login}")
    await expect(first.get_by_text("no notifications on plain HTTP")).to_be_visible()


@pytest.mark.exhaustive
async def test_a_chat_stops_working_when_control_ends_and_returns(
    gateway, client, new_node, model, visit
):
    node = new_node()
    source = node.store("The source")
    await node.join(gateway, client, control=True)
    key = await client.continue_thread(source.id, host_id=node.host_id)
    with client.updates(key) as updates:
        await hold(client, key, updates)
    page = await visit(f"/chats/{key}")
    working = page.get_by_text("Codex is working")
    await expect(working).to_be_visible()

    await client.revoke_node("Server", control_only=True)
    await expect(page.get_by_text("no longer follows this turn")).to_be_visible()
    await expect(working).to_be_hidden()
    await client.approve_node(node.host_id.removeprefix("node:"))
    await caught_up(gateway, node)

    await send(page, "Again")
    await expect(replies(page).last).to_have_text("You said: Again")
    await expect(working).to_be_hidden()


@pytest.mark.exhaustive
async def test_away_and_an_answer_to_a_silent_node_show_what_is_so(
    gateway, client, new_node, visit
):
    async def shows(words):
        await page.evaluate("dispatchEvent(new Event('focus'))")
        await expect(page.get_by_role("alert")).to_contain_text(words)

    node = new_node()
    async with open_proxy(gateway) as link:
        await node.join(link, client, control=True)
        page = await visit("/needs-you")
        switch = page.get_by_role("switch", name="Away from Server")
        card = page.get_by_role("article", name="Approval")

        await switch.click()
        await expect(switch).to_have_text("ServerNot working")
        await shows("pilothouse hook install")
        await node.cli("hook", "install")
        await shows("untrusted")
        told = await gateway.cli("away", "on", "--host", "Server")
        assert ("not working" in told.out, "/hooks" in told.err) == (True, True)
        assert "Server, but it is not working" in (await gateway.cli("away")).out
        await trust_all(node.home.path)
        await page.evaluate("dispatchEvent(new Event('focus'))")
        await expect(switch).to_have_text("ServerOn")

        asking = asyncio.create_task(run_hook(request(), str(node.state)))
        unheard = link.stop_at("order", "decide")
        await button(card, "Allow once").click()
        await unheard.wait()
        link.cut()
        await expect(switch).to_be_hidden()
        await expect(card).to_contain_text("has not confirmed")
        await page.reload()
        await expect(card).to_contain_text("has not confirmed")
        link.mend()
        await expect(card).to_be_hidden()
        await shows("withdrawn before")
        assert await asking == b""

        await expect(switch).to_have_text("ServerOn")
        await client.revoke_node("Server", control_only=True)
        await expect(switch).to_be_hidden()
        await client.approve_node(node.host_id.removeprefix("node:"))
        await expect(switch).to_have_text("ServerOff")
