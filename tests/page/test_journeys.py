import re

import pytest
from playwright.async_api import expect

from tests.kit.page import (
    PHONE,
    button,
    go,
    message_box,
    open_menu,
    replies,
    rows,
    send,
    thread_path,
)
from tests.kit.steps import on_two_providers


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "phone"])
@pytest.mark.exhaustive("desk")
async def test_the_main_job_by_mouse(device, gateway, store, visit, tmp_path):
    store("Rename the parser"), store("Old news")
    await gateway.start()
    page = await visit(**device)
    transcript = page.get_by_role("region", name="Transcript")
    assert page.url == f"{gateway.url}/"

    await expect(rows(page).last).to_have_text(re.compile("parser.*sample.*main"))
    await page.get_by_role("searchbox", name="Search sessions").fill("PARSER")
    await expect(rows(page)).to_have_text([re.compile("Rename the parser.*ago.*project.*matches")])
    await rows(page).click()
    await expect(transcript).to_contain_text("Done: Rename the parser")
    await button(transcript, "Continue").click()
    await send(page, f"!approve touch {tmp_path}/proof")
    await expect(page).to_have_title("(1) Pilothouse")
    await button(page, "Allow once").click()
    await expect(replies(page).last).to_contain_text("The tool said")
    await expect(page.get_by_role("region", name="Chat")).to_contain_text(
        re.compile("project.*scripted-1.*branch starts here")
    )
    await expect(await open_menu(page)).to_contain_text(
        re.compile("In Codex.*240.*workspace-write")
    )
    await page.keyboard.press("Escape")
    assert (tmp_path / "proof").exists()
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await go(page, "Home")
    await rows(page).filter(has_text="Old news").click()
    await button(transcript, "Archive").click()
    await expect(page.get_by_role("dialog")).to_contain_text("between its checks and the archive")
    await button(page.get_by_role("dialog"), "Archive").click()
    await expect(rows(page).filter(has_text="Old news")).to_have_count(0)
    await button(page, "Undo").click()
    await expect(transcript).to_contain_text("Done: Old news")


async def test_the_main_job_by_keyboard_alone(gateway, store, visit, tmp_path):
    store("Old news"), store("Rename the parser")
    await gateway.start()
    page = await visit()
    press, type_ = page.keyboard.press, page.keyboard.type

    async def tab_to(target, key="Tab"):
        await expect(target).to_be_enabled()
        for _ in range(10):
            if not await target.evaluate("element => element === document.activeElement"):
                await press(key)
        await expect(target).to_be_focused()

    await expect(rows(page)).to_have_count(2)
    await type_("/news\n")
    await expect(rows(page).filter(has_text="Old news")).to_be_focused()
    await press("/")
    await press("ControlOrMeta+a")
    await type_("parser\n")
    await expect(rows(page).filter(has_text="parser")).to_be_focused()
    await press("Enter")
    await expect(button(page, "Continue")).to_be_visible()
    await press("c")
    await expect(message_box(page)).to_be_focused()
    await type_(f"!approve touch {tmp_path}/proof\n")
    await tab_to(button(page, "Allow once"), "Shift+Tab")
    await press("Enter")
    await expect(replies(page).last).to_contain_text("The tool said")
    assert (tmp_path / "proof").exists()

    await expect(message_box(page)).to_be_focused()
    await press("Escape")
    await press("4")
    await expect(rows(page)).to_have_count(2)
    await type_("jj\n")
    await expect(page.get_by_role("heading", name="Old news")).to_be_visible()
    await press("e")
    await tab_to(button(page.get_by_role("dialog"), "Archive"))
    await press("Enter")
    await expect(rows(page)).to_have_count(1)
    await press("z")
    await expect(rows(page)).to_have_count(2)
    await press("?")
    await expect(page.get_by_role("dialog", name="Keys")).to_be_visible()


async def test_the_project_filter_knows_projects_whose_rows_are_not_loaded(
    gateway, store, visit, tmp_path
):
    store("Long ago", cwd=tmp_path, remote=None)
    for _ in range(60):
        store()
    await gateway.start()
    page = await visit("/sessions")

    await page.get_by_label("Project").select_option("Find a project…")
    await page.keyboard.type(tmp_path.name.upper())
    await page.get_by_role("dialog").get_by_text(tmp_path.name, exact=True).click()
    await page.reload()

    await expect(rows(page)).to_have_text([re.compile("Long ago")])
    await expect(page.get_by_label("Project").locator(":checked")).to_have_text(tmp_path.name)


async def test_an_action_that_is_not_allowed_says_why(visit, key, source):
    page = await visit(thread_path(source))

    await expect(button(page, "Archive")).to_be_disabled()
    await expect(page.get_by_text("its branch has not started")).to_be_visible()
    await button(page, "Continue").click()
    await expect(page).to_have_url(re.compile(f"/chats/{key}$"))
    await button(page, "Delete this branch").click()
    await button(page, "Delete").click()
    await expect(button(page, "Archive")).to_be_enabled()


async def test_a_folder_that_is_gone_is_asked_for(client, visit, source, project, tmp_path):
    project.rmdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    page = await visit(thread_path(source))

    await button(page, "Continue").click()
    await page.get_by_label("The full path").fill(f" {elsewhere} ")
    await button(page, "Branch there").click()

    await expect(page.locator(".heading").get_by_title(str(elsewhere))).to_be_visible()


async def test_the_confirmation_lists_descendants(gateway, open_codex, project, visit, home):
    other = await open_codex()
    parent = await other.converse(project, "!spawn Help out")
    await other.close()
    await gateway.start()
    page = await visit(f"/sessions/gateway:local/{parent}")
    dialog = page.get_by_role("dialog")
    await page.get_by_text("Sub-agents (1)").click()
    await page.get_by_role("list", name="Sub-agents").get_by_role("link").click()
    await expect(page.get_by_role("article", name="You")).to_have_text("Help out")
    await page.go_back()

    await button(page, "Archive").click()
    await expect(dialog.get_by_role("listitem")).to_have_count(1)
    other = await open_codex()
    await other.go_on(parent, "!spawn Help again")
    await other.close()
    await button(dialog, "Archive").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("nothing was archived")
    await expect(dialog.get_by_role("listitem")).to_have_count(2)
    await button(dialog, "Archive").click()

    await expect(page.get_by_text("No sessions yet")).to_be_visible()
    assert len(list(home.path.glob("archived_sessions/*"))) == 3


@on_two_providers
async def test_continue_asks_for_a_folder_and_then_for_a_provider(
    gateway, store, visit, tmp_path, model, local_model
):
    thread = store(provider="local", cwd=tmp_path / "gone")
    await gateway.start()
    page = await visit(thread_path(thread))

    await button(page, "Continue").click()
    await page.get_by_label("The full path").fill(str(tmp_path))
    await button(page, "Branch there").click()
    await expect(page.get_by_role("radio", name="local")).to_be_checked()
    await button(page.get_by_role("dialog"), "Branch").click()
    await send(page, "Hello")

    await expect(replies(page).last).to_have_text("You said: Hello")
    assert (len(local_model.requests), model.requests) == (1, [])


async def test_the_page_follows_what_another_codex_does(client, other, source, project, visit):
    page = await visit(thread_path(source))
    await expect(replies(page)).to_have_count(1)

    await other.converse(project, "Brand new")
    await other.go_on(source.id, "Meanwhile")

    await expect(rows(page)).to_have_count(2)
    await expect(replies(page)).to_have_text(["Done: Rename the parser", "You said: Meanwhile"])


async def test_a_host_that_indexes_or_fails_says_so_in_its_place(gateway, source, tap, visit):
    stall = tap.stall("initialize")
    await gateway.start()
    page = await visit("/sessions")
    threads = page.get_by_role("group", name="By machine")

    await expect(threads).to_contain_text("Indexing sessions")
    tap.fail("thread/list", "no")
    stall.release.set()
    await expect(threads.get_by_role("alert")).to_contain_text("Codex refused thread/list")
    await go(page, "Home")
    await expect(page.get_by_role("alert")).to_contain_text("Codex refused thread/list")
    tap.mend()
    await expect(rows(page)).to_have_count(1)
