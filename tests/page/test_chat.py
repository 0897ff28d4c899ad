import base64
import json
import re

import pytest
from playwright.async_api import expect

from tests.kit.page import button, message_box, replies, send, stop_for_a_while
from tests.kit.steps import PIXEL, hold, said

WORDS = "One two three four five six seven eight nine ten"


async def test_an_approval_survives_a_reload_and_is_withdrawn_from_every_tab(chat, visit, tmp_path):
    await send(chat, f"!approve touch {tmp_path}/proof")
    inbox = await visit("/needs-you")
    await chat.reload()
    await expect(chat.get_by_role("article", name="Approval")).to_contain_text(f"{tmp_path}/proof")

    await button(inbox, "Deny").click()

    await expect(chat.get_by_role("article", name="Approval")).to_have_count(0)
    await expect(inbox.get_by_text("Nothing is waiting")).to_be_visible()
    await expect(replies(chat).last).to_contain_text("not allowed")
    await expect(chat).to_have_title("Pilothouse")
    assert not (tmp_path / "proof").exists()


async def test_after_a_reload_in_mid_turn_the_reply_is_whole(chat, model):
    await send(chat, f"!hold {WORDS}")
    await expect(replies(chat).last).to_have_text(WORDS)

    await chat.reload()
    await expect(replies(chat).last).to_have_text(WORDS)
    model.release.set()

    await expect(replies(chat)).to_have_text(["Done: Rename the parser", f"{WORDS} Released."])
    await expect(button(chat, "Send")).to_be_visible()


@pytest.mark.exhaustive
async def test_a_restart_in_mid_turn_keeps_each_word_once_and_the_draft(chat, gateway, key):
    await send(chat, f"!hold {WORDS}")
    await expect(replies(chat).last).to_have_text(WORDS)

    await stop_for_a_while(gateway)
    await expect(chat.get_by_text("The connection to the gateway is lost")).to_be_visible()
    await message_box(chat).fill("Not lost")
    await message_box(chat).press("Enter")
    await expect(chat.get_by_text("The gateway is not connected")).to_be_visible()
    client = await gateway.start()

    await expect(chat.get_by_text("This turn was interrupted")).to_be_visible()
    await expect(chat.get_by_text("The connection to the gateway is lost")).to_have_count(0)
    await expect(replies(chat)).to_have_text(["Done: Rename the parser", WORDS])
    assert "Not lost" not in await said(client, key)
    await chat.reload()
    await expect(message_box(chat)).to_have_value("Not lost")


@pytest.mark.parametrize(("text", "again"), [("Only once", "Send"), ("!hold Once", "Steer")])
async def test_a_send_whose_answer_was_lost_is_not_repeated(text, again, client, key, visit, tap):
    page = await visit("/devices")
    swallowed = []

    def intercept(browser_side):
        gateway_side = browser_side.connect_to_server()

        async def from_gateway(frame):
            if '"status":"started"' in frame:
                swallowed.append(frame)
                await browser_side.close()
            else:
                browser_side.send(frame)

        gateway_side.on_message(from_gateway)

    await expect(button(page, "Invite a device")).to_be_visible()
    await page.route_web_socket(re.compile(""), intercept)
    await page.goto(page.url.replace("/devices", f"/chats/{key}"))
    await message_box(page).fill(text)
    await button(page, "Send").click()
    await expect(replies(page)).to_have_count(2)
    await expect(page.get_by_text("The connection to the gateway is lost")).to_have_count(0)

    await button(page, again).click()

    await expect(message_box(page)).to_have_value("")
    assert (len(swallowed), len(tap.sent("turn/start")), tap.sent("turn/steer")) == (1, 1, [])


async def test_a_turn_can_be_steered_with_an_image_and_stopped(chat, tap):
    await send(chat, "!hold Working")
    await expect(replies(chat).last).to_have_text("Working")

    await message_box(chat).fill("!hold Turn left")
    await chat.locator("[type=file]").set_input_files(
        {"name": "dot.png", "mimeType": "image/png", "buffer": PIXEL}
    )
    await expect(button(chat, "Remove image 1")).to_be_visible()
    await button(chat, "Steer").click()
    await expect(chat.get_by_role("article", name="You").last).to_contain_text("left Show image")
    await button(chat, "Stop").click()

    await expect(chat.get_by_text("This turn was interrupted.")).to_be_visible()
    assert len(tap.sent("turn/steer")) == len(tap.sent("turn/start")) == 1
    assert base64.b64encode(PIXEL).decode() in json.dumps(tap.sent("turn/steer"))


async def test_a_pasted_image_reaches_the_model_and_loads_on_request(chat, model):
    paste = """(box, data) => {
        const clipboardData = new DataTransfer();
        const bytes = Uint8Array.from(atob(data), (c) => c.charCodeAt(0));
        clipboardData.items.add(new File([bytes], "dot.png", {type: "image/png"}));
        box.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
    }"""
    await message_box(chat).evaluate(paste, base64.b64encode(PIXEL).decode())
    await expect(button(chat, "Remove image 1")).to_be_visible()
    await chat.reload()
    await expect(chat.locator(".attached img")).to_have_js_property("naturalWidth", 1)
    await chat.locator("[type=file]").set_input_files(
        {"name": "cut.png", "mimeType": "image/png", "buffer": PIXEL[:20]}
    )
    await expect(chat.get_by_role("alert")).to_contain_text("cut.png is damaged")
    await send(chat, "\n\n".join(f"Paragraph {n}." for n in range(60)))
    await expect(replies(chat).get_by_text("Paragraph 59.")).to_be_in_viewport()

    await button(chat, "Show image").click()

    await expect(chat.get_by_alt_text("Attached")).to_have_js_property("naturalWidth", 1)
    assert '"input_image"' in json.dumps(model.requests[0]["input"])


async def test_a_question_is_answered_and_a_secret_is_masked_and_not_kept(
    chat, client, key, tap, gateway
):
    await send(chat, "!ask")
    await chat.get_by_role("radio", name="Spaces").check()
    await chat.reload()
    await expect(chat.get_by_role("radio", name="Spaces")).to_be_checked()
    await button(chat, "Answer").click()
    await expect(replies(chat).last).to_contain_text("Spaces")
    await expect(button(chat, "Send")).to_be_visible()

    with client.updates(key) as updates:
        await hold(client, key, updates)
    question = {"id": "pin", "question": "Your PIN?", "isSecret": True}
    params = {"threadId": (await client.get_chat(key)).thread_id, "questions": [question]}
    tap.inject({"id": "injected", "method": "item/tool/requestUserInput", "params": params})
    field = chat.get_by_label("Your PIN?", exact=True)
    await expect(field).to_have_attribute("type", "password")
    await field.fill("swordfish")
    await button(chat, "Answer").click()

    await tap.until(lambda: "swordfish" in json.dumps(tap.to_codex))
    await expect(field).to_have_count(0)
    assert "swordfish" not in await chat.evaluate("JSON.stringify(localStorage)")
    files = [path for path in gateway.state.iterdir() if path.is_file()]
    assert not any(b"swordfish" in path.read_bytes() for path in files)
