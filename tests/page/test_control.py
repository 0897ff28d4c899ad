"""Acting on another machine, handing a thread to a terminal, and the record of both."""

import re
import shlex

import pytest
from playwright.async_api import expect

from tests.kit.codex_terminal import codex_terminal
from tests.kit.node import until_connected
from tests.kit.page import (
    PHONE,
    button,
    from_menu,
    go,
    message_box,
    replies,
    rows,
    send,
    stop_for_a_while,
)
from tests.kit.proxy import open_proxy
from tests.kit.steps import said, say


@pytest.mark.exhaustive
async def test_a_node_is_controlled_through_a_restart_and_a_lost_link(
    gateway, client, new_node, visit
):
    node = new_node()
    node.store("Rotate the logs")
    node.store("Old news", at=1_770_000_000)
    async with open_proxy(gateway) as proxy:
        code = (await client.invite_node()).code
        await node.run("--url", proxy.url, "--code", code, "--name", "Server", "--allow-control")
        page = await visit("/machines")
        dialog, card = page.get_by_role("dialog"), page.get_by_role("article", name="Approval")
        chat = page.get_by_role("region", name="Chat", exact=True)
        await button(page, "Allow control…").click()
        await expect(dialog).to_contain_text("run commands and change files on Server")
        await expect(button(dialog, "Allow control")).to_be_disabled()
        await dialog.get_by_role("checkbox").check()
        await button(dialog, "Allow control").click()
        await page.get_by_role("main").get_by_role("link", name="Server").click()

        await rows(page).filter(has_text="Old news").click()
        await button(page, "Archive").click()
        await expect(dialog).to_contain_text("On Server")
        await button(dialog, "Archive").click()
        await expect(rows(page)).to_have_count(1)
        await rows(page).click()
        await button(page, "Continue").click()
        await send(page, "!approve echo $CODEX_HOME >> ran")
        await expect(card).to_contain_text("On Server")

        await stop_for_a_while(gateway)
        await expect(page.get_by_text("Reconnecting")).to_be_visible()
        client = await gateway.start()
        await until_connected(client, await client.resolve_host("Server"))
        await expect(page.get_by_text("Reconnecting")).to_be_hidden()
        await go(page, "Needs you")
        await expect(card.locator(".host")).to_have_text("On Server")
        await button(card, "Allow once").click()
        await go(page, "Rotate the logs")
        await expect(replies(page)).to_have_count(2)
        await expect(button(page, "Send")).to_be_visible()
        assert (node.folder / "ran").read_text() == f"{node.home.path}\n"

        unheard = proxy.stop_at("outcome", "send")
        await message_box(page).fill("!hold Only once")
        await button(page, "Send").click()
        await unheard.wait()
        proxy.cut()
        await expect(chat).to_contain_text(re.compile("Server is offline.*may have arrived"))
        await page.reload()
        await button(page, "Send").click()
        await expect(chat.get_by_role("alert")).to_contain_text("offline")
        await expect(message_box(page)).to_have_value("!hold Only once")
        proxy.mend()
        await expect(replies(page).last).to_contain_text("Only once")
        await button(page, "Send").click()
        await expect(message_box(page)).to_have_value("")
        key = page.url.rpartition("/")[2]
        assert (await said(client, key, "user")).count("!hold Only once") == 1

        await go(page, "Machines")
        await button(page, "New chat on Server").click()
        await dialog.get_by_label("Folder").fill(str(node.folder))
        await button(dialog, "Start").click()
        await expect(chat.locator("header")).to_contain_text("On Server")
        await go(page, "Machines")
        await button(page, "End control of Server").click()
        await expect(dialog).to_contain_text("Away is turned off")
        await button(dialog, "End control").click()
        await button(page, "Revoke this machine").click()
        await button(dialog, "Cancel").click()
        await button(page, "Decline control").click()
        await expect(button(page.locator(".machines"), "Allow control…")).to_be_visible()
        await expect(page.get_by_role("article")).to_have_count(0)
        await expect(page.locator(".machines")).to_contain_text("Read-only")
        await page.go_back()
        await expect(chat).to_contain_text("no control of Server")


@pytest.mark.exhaustive
async def test_a_chat_is_handed_back_and_the_audit_page_tells_of_it(
    gateway, client, new_node, visit
):
    node = new_node()
    source = node.store("The source")
    await node.join(gateway, client, control=True)
    for _ in range(50):
        await client.invite_node()
    key = await client.continue_thread(source.id, host_id=node.host_id)
    await say(client, key, "In the chat")
    page = await visit(f"/chats/{key}", **PHONE)
    dialog, handed_back = page.get_by_role("dialog"), page.get_by_text("Handed back to a terminal")

    await from_menu(page, "Hand back to a terminal…")
    await expect(dialog).to_contain_text(f"It works in {node.folder}")
    await expect(dialog).to_contain_text("Run this on Server")
    words = shlex.split(await dialog.locator("pre").text_content())
    thread_id, folder = (words[words.index(word) + 1] for word in ("resume", "--cd"))
    await button(dialog, "Close").click()
    async with codex_terminal(node.home, folder, "At the desk", resume=thread_id) as terminal:
        await expect(replies(page).last).to_contain_text("You said: At the desk")
        await message_box(page).fill("Back again")
        await button(page, "Send").click()
        await expect(page.get_by_role("alert")).to_contain_text("On Server")
        await expect(handed_back).to_be_visible()
        await terminal.leave()
    await button(page, "Send").click()
    await expect(replies(page).last).to_contain_text("You said: Back again")
    await expect(handed_back).to_be_hidden()

    await go(page, "Audit")
    entries = page.get_by_role("listitem").locator("p")
    await expect(entries).to_have_count(50)
    await page.get_by_role("link", name="Older").click()
    await expect(entries).to_have_count(7)
    await page.get_by_role("combobox", name="Machine").select_option(label="Server")
    await expect(entries).to_have_count(6)
    await page.get_by_role("textbox", name="Session").fill(source.id[-8:])
    story = [
        "Took a chat back Done",
        "Took a chat back Refused: OPEN_ELSEWHERE",
        "Handed a chat back Done",
        "Continued a session Done",
    ]
    await expect(entries).to_have_text(story)
    await expect(page.get_by_role("listitem").first).to_contain_text("On ServerIn “The source”")
    await page.get_by_label("From").fill("2001-01-01T00:00")
    await page.reload()
    await expect(entries).to_have_text(story)
    await page.get_by_label("Until").fill("2002-01-01T00:00")
    await expect(page.get_by_text("Nothing is recorded")).to_be_visible()


async def test_an_active_row_is_watched_steered_and_interrupted(gateway, shared, project, visit):
    other, client = await shared(), await gateway.start()
    since = await other.begin(await other.open(project), "!approve true")
    request = await other.hear("item/commandExecution/requestApproval", since)
    page = await visit("/sessions")
    dialog, transcript = page.get_by_role("dialog"), page.get_by_role("region", name="Transcript")

    await button(page, "Steer").click()
    await dialog.get_by_role("textbox").fill("!hold Steered")
    await button(dialog, "Steer").click()
    await expect(dialog).to_be_hidden()
    await button(page, "Watch").click()
    await expect(transcript).to_contain_text("You are watching")
    assert await client.list_approvals() == []
    await other.respond(request, {"decision": "decline"})
    await expect(transcript).to_contain_text("!hold Steered")
    await button(transcript, "Interrupt").click()
    await button(dialog, "Interrupt").click()

    await expect(transcript).to_contain_text("This turn was interrupted.")
    await expect(button(page, "Steer")).to_have_count(0)
