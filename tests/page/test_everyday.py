"""A terminal's approvals, the controls of a chat, and other ways to start one."""

import asyncio
import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from pilothouse.demo.home import Exchange
from tests.kit.page import (
    PHONE,
    assert_accessible,
    button,
    go,
    message_box,
    open_menu,
    replies,
    send,
    thread_path,
)
from tests.kit.steps import said

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+<b>new</b>\n*** End Patch"


async def verdict_on(gateway, thread, tool, command):
    hook = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("pilothouse-hook"),
        gateway.state,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    asked = {"session_id": thread.id, "cwd": "/x", "tool_name": tool}
    printed, _ = await hook.communicate(
        json.dumps(asked | {"tool_input": {"command": command}}).encode()
    )
    return json.loads(printed)["hookSpecificOutput"]["decision"]["behavior"] if printed else None


@pytest.mark.exhaustive
async def test_a_phone_answers_a_terminal_and_shows_usage(gateway, other, project, tap, visit):
    # Only a turn that really runs can wait.
    source = SimpleNamespace(id=await other.open(project))
    await other.hear("item/agentMessage/delta", await other.begin(source.id, "!hold Working"))
    page, desk = await visit("/needs-you", **PHONE), await visit("/needs-you")
    card = page.get_by_role("article", name="Approval")
    await expect(desk.get_by_role("switch")).not_to_be_checked()
    await page.get_by_role("switch").tap()
    await expect(desk.get_by_role("switch")).to_be_checked()

    verdict = asyncio.create_task(verdict_on(gateway, source, "Bash", "ls"))
    await expect(card).to_contain_text("From a terminal on")
    await expect(card.get_by_role("button")).to_have_text(["Deny", "Allow once"])
    await assert_accessible(page)
    await button(card, "Allow once").tap()
    assert await verdict == "allow"
    await expect(card).to_have_count(0)

    verdict = asyncio.create_task(verdict_on(gateway, source, "apply_patch", PATCH))
    await card.get_by_role("link").tap()
    await expect(page).to_have_url(gateway.url + thread_path(source))
    await expect(card.locator(".added")).to_have_text("+<b>new</b>")
    await expect(page.locator(".heading")).to_contain_text("Waiting for you")
    await assert_accessible(page)
    await button(card, "Deny").tap()
    assert await verdict == "deny"
    await expect(card).to_have_count(0)

    await desk.get_by_role("switch").click()
    await expect(desk.get_by_role("switch")).not_to_be_checked()
    assert await verdict_on(gateway, source, "Bash", "ls") is None
    await expect(page.locator(".heading")).to_contain_text("Waiting in its terminal")

    await go(desk, "Machines")
    await expect(desk.get_by_text("has no ChatGPT login")).to_be_visible()
    window = {"usedPercent": 42, "windowDurationMins": 300, "resetsAt": 1_800_000_000}
    bucket = {"limitId": "codex", "primary": window}
    tap.answer("account/rateLimits/read", lambda _: {"result": {"rateLimits": bucket}})
    await go(page, "Machines")
    await expect(page.locator(".usage")).to_contain_text(re.compile("5 hours: 42% used.*2027"))
    await assert_accessible(page)


async def test_a_chats_controls_completion_and_queue(repository, home, client, key, model, visit):
    (skill := home.path / "skills" / "tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidy up\n---\nSweep.\n")
    page = await visit(f"/chats/{key}", **PHONE)
    box, dialog = message_box(page), page.get_by_role("dialog")
    await button(page, "Plan mode").tap()
    await expect(page.locator(".heading")).to_contain_text("Plan mode")
    await button(page, "Effort: default").tap()
    await button(dialog, "low").tap()
    await expect(button(page, "Effort: low")).to_be_visible()

    await box.fill("Read  now")
    await box.evaluate("box => box.setSelectionRange(5, 5)")
    await box.press_sequentially("@pars")
    await page.get_by_role("option", name="the parser.py").tap()
    await box.press_sequentially("with  ")
    await box.press("ArrowLeft")
    await box.press_sequentially("$tid")
    await expect(page.get_by_role("option")).to_have_text([re.compile("Tidy up")])
    await assert_accessible(page)
    await box.press("Tab")
    await expect(box).to_have_value('Read "the parser.py" with $tidy now')
    await button(page, "Send").tap()
    await expect(replies(page)).to_have_count(2)
    asked = model.requests[-1]
    assert (asked["reasoning"]["effort"], "Plan Mode" in json.dumps(asked)) == ("low", True)
    await button(page, "Plan mode").tap()
    await expect(page.locator(".heading")).not_to_contain_text("Plan mode")

    for revision in ("nonesuch", "HEAD"):
        await button(page, "Review…").tap()
        await dialog.get_by_label("One commit").check()
        await dialog.get_by_role("textbox").fill(revision)
        await button(dialog, "Review").tap()
        await expect(page.locator(".note.refused")).to_contain_text("nonesuch")
    await expect(replies(page)).to_have_count(3)

    await send(page, "!hold So far")
    await expect(replies(page).last).to_have_text("So far")
    queue = page.get_by_role("region", name="Queue")
    for text in ("One", "Two"):
        await box.fill(text)
        await button(page, "Queue").tap()
        await expect(box).to_have_value("")
    await expect(queue.locator("li p")).to_have_text(["One", "Two"])
    await button(queue, "Edit").last.tap()
    await dialog.get_by_role("textbox").fill("Second")
    await button(dialog, "Save").tap()
    await button(queue, "Remove").first.tap()
    await button(page.get_by_role("dialog"), "Remove").tap()
    await expect(queue.locator("li p")).to_have_text(["Second"])
    await assert_accessible(page)
    await button(page, "Stop").tap()
    await expect(queue).to_contain_text("paused")
    await assert_accessible(page)
    await button(queue, "Resume").tap()
    await expect(replies(page).last).to_have_text("You said: Second")
    await expect(queue).to_have_count(0)
    assert (await said(client, key, "user"))[-2:] == ["!hold So far", "Second"]


async def test_a_chat_starts_at_a_turn_or_in_the_users_home(repository, gateway, store, visit):
    source = store("One", "Two", Exchange("Three", "", ending=None))
    client = await gateway.start()
    page = await visit(thread_path(source))
    dialog = page.get_by_role("dialog")
    await expect(button(page, "Branch from here")).to_have_count(2)
    await button(page, "Branch from here").first.click()
    await dialog.get_by_label("Git worktree").check()
    await assert_accessible(page)
    await button(dialog, "Branch").click()
    await expect(page.get_by_text("works in a new Git worktree")).to_be_visible()
    await expect(replies(page)).to_have_text(["Done: One"])

    await button(page, "New chat").click()
    await expect(dialog.get_by_role("radio").first).to_be_checked()
    await expect(dialog.locator("select")).to_have_count(0)
    await assert_accessible(page)
    await button(dialog, "Start").click()
    await expect(button(page, "Delete this chat")).to_be_visible()
    await expect(await open_menu(page)).to_contain_text("In Codex")
    await page.keyboard.press("Escape")
    await button(page, "Delete this chat").click()
    await button(page, "Delete").click()
    await expect(page).to_have_url(f"{gateway.url}/")
    (branch,) = (await client.list_chats()).sessions
    assert (branch.source_thread_id, branch.cwd != str(repository)) == (source.id, True)
