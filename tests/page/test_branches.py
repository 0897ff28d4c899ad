"""Branches of threads and chats, work that outlives a turn, and replies to a terminal."""

import base64
import json
import re

import pytest
from playwright.async_api import expect

from tests.kit.codex_terminal import codex_terminal
from tests.kit.page import (
    PHONE,
    assert_accessible,
    button,
    from_menu,
    message_box,
    open_menu,
    replies,
    rows,
    send,
    thread_path,
)
from tests.kit.steps import PIXEL, exhaustive


def link(page, name):
    return page.get_by_role("main").get_by_role("link", name=name)


async def test_a_branch_shows_its_sources_work_and_the_source_lists_its_branches(
    client,
    other,
    repository,
    tap,
    visit,
):
    thread_id = await other.converse(repository, "!run echo $((6 * 7))")
    await other.go_on(thread_id, "!write notes.txt", sandbox="workspace-write")
    page = await visit(f"/sessions/gateway:local/{thread_id}")
    chat, dialog = page.get_by_role("region", name="Chat"), page.get_by_role("dialog")

    await from_menu(page, "Branch…")
    await dialog.get_by_label("Git worktree").check()
    await dialog.get_by_label("Model", exact=True).fill("scripted-2")
    await assert_accessible(page)
    await button(dialog, "Branch").click()
    await expect(chat.locator(".diff")).to_contain_text("notes.txt")
    await send(page, '!tool codex_threads {"action": "list"}')
    await expect(chat.locator("summary").last).to_have_text(re.compile(r"^Tool: codex_threads: \w"))
    await expect(replies(page)).to_have_count(3)
    await expect(chat).to_contain_text(re.compile("scripted-2.*exit 0.*branch starts here"))
    await assert_accessible(page)

    await other.go_on(thread_id, "Later")
    await page.reload()
    await expect(chat.locator(".diff")).to_be_visible()
    await expect(chat).not_to_contain_text("Later")
    await button(page, "Make a fresh branch").click()
    await expect(replies(page).last).to_have_text("You said: Later")
    first, second = (each.cwd for each in (await client.list_chats()).sessions)
    assert len({first, second, str(repository)}) == 3

    await link(page, "the original session").click()
    await from_menu(page, "Branch…")
    await dialog.get_by_label("Messages only").check()
    await button(dialog, "Branch").click()
    await expect(chat).to_contain_text(re.compile("Messages only.*Its model has only those"))
    await expect(chat.locator(".diff")).to_have_count(0)

    await link(page, "the original session").click()
    await page.get_by_text("Branches (3)").click()
    branches = page.get_by_role("list", name="Branches").get_by_role("listitem")
    await expect(branches).to_contain_text(["Messages only", "worktree", "scripted-2"])
    await assert_accessible(page)
    tap.fail("thread/turns/list", "no")
    await branches.last.get_by_role("link").click()
    await expect(chat).to_contain_text("The original cannot be read")
    await expect(replies(page)).to_have_count(3)
    await assert_accessible(page)


async def test_messages_only_is_offered_when_a_full_branch_cannot_be_made(gateway, store, visit):
    thread = store("First", "Second")
    lines = thread.rollout.read_text().splitlines(keepends=True)
    thread.rollout.write_text("".join(line for line in lines if '"turn_id"' not in line))
    await gateway.start()
    page = await visit(thread_path(thread))

    await button(page, "Branch from here").first.click()
    await button(page, "Branch").click()
    await expect(page.get_by_role("dialog")).to_contain_text("That is because")
    await assert_accessible(page)
    await button(page, "Branch with messages only").click()

    await expect(page.locator(".heading")).to_contain_text("Messages only")
    await expect(replies(page)).to_have_text(["Done: First"])


async def test_a_message_is_edited_and_a_chat_branched_and_moved(
    key, model, project, tmp_path, visit
):
    page = await visit(f"/chats/{key}", **PHONE)
    dialog, prompts = page.get_by_role("dialog"), page.get_by_role("article", name="You")
    await send(page, "One")
    await expect(replies(page).last).to_have_text("You said: One")
    await page.locator("[type=file]").set_input_files(
        {"name": "dot.png", "mimeType": "image/png", "buffer": PIXEL}
    )
    await expect(button(page, "Remove image 1")).to_be_visible()
    await send(page, "Tow")
    await expect(replies(page).last).to_contain_text("Tow")

    await expect(button(page, "Edit")).to_have_count(2)
    await button(page, "Edit").last.tap()
    await dialog.get_by_label("Text").fill("Two")
    await assert_accessible(page)
    await button(dialog, "Branch and send").tap()
    await expect(replies(page).last).to_contain_text("Two")
    await expect(prompts).to_contain_text(["Rename the parser", "One", "Two"])
    asked = json.dumps(model.requests[-1])
    assert ("Tow" in asked, base64.b64encode(PIXEL).decode() in asked) == (False, True)
    await assert_accessible(page)
    await (await open_menu(page)).get_by_role("link").tap()
    await expect(replies(page).last).to_contain_text("Tow")

    moved = project.rename(tmp_path / "renamed")
    await message_box(page).fill("Three")
    await button(page, "Send").tap()
    await expect(page.get_by_role("alert")).to_contain_text("folder is gone")
    await assert_accessible(page)
    await button(page, "Change folder").tap()
    await button(dialog, "Change folder").tap()
    await expect(dialog.get_by_role("alert")).to_contain_text("no such folder")
    await dialog.get_by_label("Full path").fill(str(moved))
    await button(dialog, "Change folder").tap()
    await expect(page.get_by_role("alert")).to_have_count(0)
    await button(page, "Send").tap()
    await expect(replies(page).last).to_have_text("You said: Three")
    assert "Tow" in json.dumps(model.requests[-1])

    await button(page, "Branch…").tap()
    await dialog.get_by_label("Another folder").check()
    await dialog.get_by_label("Full path").fill(str(tmp_path))
    await dialog.get_by_label("Model", exact=True).fill("scripted-2")
    await assert_accessible(page)
    await button(dialog, "Branch").tap()
    await expect(page.locator(".heading").get_by_title(str(tmp_path), exact=True)).to_be_visible()
    await send(page, "Four")
    await expect(replies(page).last).to_have_text("You said: Four")
    assert model.requests[-1]["model"] == "scripted-2"


@pytest.mark.usefixtures("agent_home")
@pytest.mark.parametrize("kind", ["branch", *exhaustive("ordinary")])
@pytest.mark.exhaustive
async def test_background_work_is_shown_and_stopped(kind, client, key, project, visit):
    if kind == "ordinary":
        key = await client.create_chat(cwd=project)
    chat = await visit(f"/chats/{key}")
    work, dialog = chat.get_by_role("region", name="Background work"), chat.get_by_role("dialog")

    async def order(text, alive):
        await send(chat, text)
        await expect(work.get_by_role("listitem").filter(has_text=alive)).to_be_visible()

    await order("!serve sleep 600", "Command sleep 600")
    await expect(button(chat, "Send")).to_be_visible()
    await expect(chat.locator(".fold .tag")).to_have_text("Not finished")
    await order("!spawn !hold Helping", "Sub-agent")
    await expect(chat.locator(".row[aria-current]")).to_contain_text("2 in background")
    await expect(chat.locator(".related")).to_have_text("Sub-agents (1, 1 running)")
    await chat.get_by_text("Sub-agents (").click()
    await assert_accessible(chat)
    await chat.locator(".agent-step").get_by_role("link").first.click()
    await expect(chat.get_by_role("region", name="Transcript")).to_contain_text("!hold Helping")
    await assert_accessible(chat)
    await chat.go_back()
    await button(work, "Stop !hold Helping").click()
    await expect(chat.locator(".agent-step").first).to_contain_text("Stopped")

    await order("!goal Tidy up", "Goal Tidy up")
    await expect(replies(chat).last).to_have_text("Working on the goal.")
    await assert_accessible(chat)
    await button(chat, "Stop").click()
    await expect(work.get_by_role("listitem")).to_have_text([re.compile("sleep 600")])
    await expect(button(chat, "Send")).to_be_visible()

    await from_menu(chat, "Hand back to a terminal…")
    await expect(dialog).to_contain_text(re.compile("Handing back ends.*sleep 600"))
    await assert_accessible(chat)
    await button(dialog, "End it and hand back").click()
    await expect(dialog).to_contain_text(re.compile("codex.*resume.*was ended.*sleep 600"))
    await expect(work).to_have_count(0)


async def lose_the_answer_to(page, text):
    """After the page's next load, cut its link in place of answering a request that has `text`."""
    lost = []

    def intercept(browser_side):
        gateway_side = browser_side.connect_to_server()

        def from_browser(frame):
            if text in frame and not lost:
                lost.append(json.loads(frame)["id"])
            gateway_side.send(frame)

        async def from_gateway(frame):
            if lost == [json.loads(frame).get("id")]:
                lost.append("once")
                await browser_side.close()
            else:
                browser_side.send(frame)

        browser_side.on_message(from_browser)
        gateway_side.on_message(from_gateway)

    await page.route_web_socket(re.compile(""), intercept)


@pytest.mark.exhaustive
async def test_a_phone_replies_to_a_terminal(client, home, model, project, source, visit):
    page = await visit(thread_path(source), **PHONE)
    box = page.get_by_role("textbox", name="Reply")
    sent = page.get_by_role("region", name="Replies").get_by_role("listitem")

    async def reply(text):
        await box.fill(text)
        await button(page, "Reply").tap()
        await expect(sent.last).to_contain_text(text)

    await expect(replies(page)).to_have_count(1)
    await expect(box).to_have_count(0)
    async with codex_terminal(home, project, "At the desk", resume=source.id) as terminal:
        await lose_the_answer_to(page, "Never mind")
        await page.reload()
        await reply("Please !hold From the phone")
        await expect(sent).to_contain_text("Taken")
        await terminal.shows("From the phone")
        await reply("Never mind")
        await page.reload()
        await expect(box).to_have_value("Never mind")
        await button(page, "Reply").tap()
        await expect(box).to_have_value("")
        await expect(sent).to_have_text([re.compile("Taken"), re.compile("Never mind.*Waiting")])
        await assert_accessible(page)
        await button(page, "Withdraw").tap()
        await expect(box).to_have_value("Never mind")

        invitation = await client.invite_device(scopes=["operator.read", "operator.write"])
        unapproving = await visit(token=invitation.link.rpartition("=")[2])
        await rows(unapproving).click()
        await expect(button(unapproving, "Continue")).to_be_visible()
        await expect(unapproving.get_by_role("textbox", name="Reply")).to_have_count(0)

        model.release.set()
        await expect(replies(page).last).to_contain_text("From the phone")
        model.release.clear()
        await terminal.say("!hold Busy")
        await expect(page.get_by_role("article", name="You").last).to_contain_text("Busy")
        await reply("Too late")
        terminal.process.kill()
    await expect(sent.last).to_contain_text("Returned")
    await assert_accessible(page)
    await button(page, "Continue with this text").tap()
    await expect(message_box(page)).to_have_value("Too late")
