import pytest
from playwright.async_api import expect

from tests.kit.page import assert_accessible, button, rows


async def test_many_are_archived_and_each_undo_outlasts_a_reload(gateway, store, home, visit):
    store(name="Small")
    pinned, *_ = [store("x" * 110_000, name=name) for name in ("Kept", "<b>One</b>", "Two")]
    client = await gateway.start()
    await client.mark_thread(pinned.id, pinned=True)
    page = await visit("/tidy")
    dialog, toast = page.get_by_role("dialog"), page.locator(".toast")
    largest = page.get_by_role("region", name="Largest sessions").get_by_role("listitem")

    await page.get_by_role("checkbox", name="Choose Small").check()
    await button(page, "Archive 1 chosen…").click()
    await button(dialog, "Archive").click()
    await expect(largest).to_have_count(3)
    await page.get_by_label("Size", exact=True).select_option("Over 100 KiB")
    await button(page, "Archive all…").click()
    await expect(dialog).to_contain_text("Archive 2 sessions?")
    await expect(dialog).to_contain_text("<b>One</b>")
    await expect(dialog.get_by_role("list", name="It is pinned")).to_contain_text("Kept")
    await assert_accessible(page)
    await page.keyboard.press("Enter")
    await expect(largest).to_have_count(1)
    assert len(list(home.path.glob("archived_sessions/*"))) == 3

    await page.reload()
    await expect(toast).to_contain_text("Archived 2 sessions (1 skipped)")
    await expect(largest).to_have_count(1)
    await assert_accessible(page)
    await page.keyboard.press("z")
    await expect(largest).to_have_count(3)
    await expect(toast).to_contain_text("Archived “Small”")
    await button(page, "Undo: Archived “Small”").click()
    await expect(toast).to_have_count(0)
    await expect(page).to_have_url(f"{gateway.url}/tidy?kib=100")
    assert not list(home.path.glob("archived_sessions/*"))


@pytest.mark.exhaustive
async def test_a_search_outlasts_an_undo_and_restores_what_it_finds(gateway, store, home, visit):
    threads = [store("Count the okapis", name=name) for name in ("One", "Two")]
    client = await gateway.start()
    page = await visit("/?q=okapis")
    transcript = page.get_by_role("region", name="Transcript")
    await rows(page).filter(has_text="One").click()
    await button(transcript, "Archive").click()
    await button(page.get_by_role("dialog"), "Archive").click()
    await button(page, "Undo").click()
    await expect(button(transcript, "Archive")).to_be_enabled()
    await expect(page.get_by_role("searchbox")).to_have_value("okapis")

    for thread in threads:
        await client.archive_thread(thread.id, confirm_no_other_runner=True)
    await button(page, "Restore Two").click()
    await button(transcript, "Restore").click()

    await expect(button(transcript, "Continue")).to_be_enabled()
    await expect(rows(page).filter(has_text="Archived")).to_have_count(0)
    assert not list(home.path.glob("archived_sessions/*"))
