import re
import shutil

import pytest
from playwright.async_api import expect

from pilothouse.demo.model import ScriptedModel
from tests.kit.codex import QuickHome
from tests.kit.page import assert_accessible, button, go, replies, rows, send, thread_path


@pytest.mark.exhaustive
async def test_each_home_has_its_own_rows_and_chats(gateway, home, model, source, tmp_path, visit):
    with ScriptedModel() as work_model:
        work = QuickHome(tmp_path / "work", work_model.url)
        shutil.copytree(home.path / "sessions", work.path / "sessions", dirs_exist_ok=True)
        gateway.configure(
            homes=[
                {"id": "work", "path": str(work.path), "label": "<b>Work</b>"},
                {"id": "lost", "path": str(tmp_path / "lost")},
            ]
        )
        client = await gateway.start()
        page = await visit("/sessions")
        await expect(page.get_by_role("alert")).to_contain_text("the Codex home “lost”")
        await page.goto(gateway.url + thread_path(source))
        heading, dialog = page.locator(".heading"), page.get_by_role("dialog")
        at_work = rows(page).filter(has_text="<b>Work</b>")

        await expect(rows(page)).to_have_count(2)
        await page.get_by_role("link", name="<b>Work</b>", exact=True).click()
        await expect(page).to_have_url(f"{gateway.url}{thread_path(source)}?home=work")
        await expect(heading).to_contain_text("<b>Work</b>")
        await expect(page.locator(".row[aria-current]")).to_have_text([re.compile("Work")])
        await assert_accessible(page)

        await button(page, "Archive").click()
        await expect(dialog).to_contain_text("<b>Work</b>")
        await button(dialog, "Archive").click()
        await expect(at_work).to_have_count(0)
        await expect(rows(page)).to_have_count(1)
        await button(page, "Undo").click()
        await button(page, "Continue").click()
        await send(page, "Hello")
        await expect(replies(page).last).to_have_text("You said: Hello")
        await expect(heading).to_contain_text("<b>Work</b>")
        assert (len(model.requests), len(work_model.requests)) == (0, 1)
        await page.get_by_role("link", name="the original session").click()
        await expect(at_work).to_have_attribute("aria-current", "page")

        await button(page, "New chat").click()
        await dialog.get_by_label("<b>Work</b>").check()
        await button(dialog, "Start").click()
        await expect(button(page, "Delete this chat")).to_be_visible()
        assert [c.source_home_id for c in (await client.list_chats()).sessions] == ["work"] * 2
        new_chat = page.url

        await go(page, "Machines")
        await expect(page.get_by_role("region", name="Codex homes")).to_contain_text(
            re.compile("homes add PATH.*<b>Work</b>.*lost.*Unavailable")
        )
        await assert_accessible(page)

        await page.goto(new_chat)
        await gateway.reconfigure(homes=[])
        await expect(page.get_by_text("home was removed")).to_contain_text("--id work")
