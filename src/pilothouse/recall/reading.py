"""The tools that read a session: a page of it, or one item in parts."""

from typing import Annotated

from msgspec import Meta

from pilothouse.agents.codex.tools.call import Arguments
from pilothouse.agents.codex.tools.masking import Masker
from pilothouse.agents.codex.tools.views import given, whole_words
from pilothouse.protocol.catalog import Item
from pilothouse.protocol.methods.catalog import Read
from pilothouse.protocol.shape import JsonObject
from pilothouse.recall.call import Call, first_that_fits, summary

_ITEMS_PER_PAGE = 10
_ITEM_CHARACTERS = (6000, 3000, 1500, 1000, 600, 300, 100, 0)
_PART_CHARACTERS = (8000, 7000, 5000, 2500, 1000)


class _Located(Arguments):
    host_id: Annotated[str, Meta(description="The session's `hostId`.")]
    thread_id: Annotated[
        str, Meta(description="The hit's `threadId` if it has one, and else the session's.")
    ]
    home_id: Annotated[str, Meta(description="The session's `homeId`, if it has one.")] = ""


class ReadArguments(_Located, kw_only=True):
    item_id: Annotated[str, Meta(description="A hit's `itemId`, to read around it.")] = ""
    turn_id: Annotated[str, Meta(description="That hit's `turnId`.")] = ""
    cursor: Annotated[str, Meta(description="An `olderCursor` or a `newerCursor`.")] = ""


class ItemArguments(_Located, kw_only=True):
    item_id: Annotated[str, Meta(min_length=1, description="The item's `itemId`.")]
    offset: Annotated[int, Meta(ge=0, description="The `nextOffset` of the part before.")] = 0


async def read(call: Call, arguments: ReadArguments) -> JsonObject:
    request = _request(arguments)
    request.cursor = arguments.cursor or None
    if not request.cursor:
        request.at_item_id, request.at_turn_id = (
            arguments.item_id or None,
            arguments.turn_id or None,
        )
    page = await call.ask(request)
    items = [(item, _text(item, call.masker)) for item in reversed(page.items)]
    is_lost = request.at_item_id and not page.match_id

    def answer(most: int) -> JsonObject:
        shown = [_item(item, text, most) for item, text in items]
        sentences = {
            f"{len(shown)} item(s), oldest first.": True,
            "The item that you named was not found, so these are others.": is_lost,
            "recall_item gives all of one that is `clipped`.": any("clipped" in i for i in shown),
            "Earlier ones are left out: give `olderCursor` as `cursor`.": page.next_cursor,
            "For later ones, give `newerCursor`.": page.backwards_cursor,
        }
        return given(
            summary=summary(sentences),
            items=shown,
            olderCursor=page.next_cursor,
            newerCursor=page.backwards_cursor,
        )

    return first_that_fits(map(answer, _ITEM_CHARACTERS))


async def read_item(call: Call, arguments: ItemArguments) -> JsonObject:
    request = _request(arguments)
    request.item_id = arguments.item_id
    text = "".join(_text(item, call.masker) for item in (await call.ask(request)).items)
    start = min(arguments.offset, len(text))

    def answer(most: int) -> JsonObject:
        end = min(start + most, len(text))
        onward = end if end < len(text) else None
        sentences = {
            f"Characters {start} to {end} of {len(text)}.": True,
            "Give `nextOffset` as `offset` for the rest.": onward,
        }
        return given(summary=summary(sentences), text=text[start:end], nextOffset=onward)

    return first_that_fits(map(answer, _PART_CHARACTERS))


def _request(place: _Located) -> Read:
    return Read(
        _ITEMS_PER_PAGE,
        archived=True,
        for_agent=True,
        host_id=place.host_id.strip(),
        thread_id=place.thread_id,
        source_home_id=place.home_id.strip() or None,
    )


def _text(item: Item, masker: Masker) -> str:
    """It is masked before it is cut, since half of a secret would not be known as one."""
    view = item.view
    parts = [view.label, item.text, view.summary] if view else [item.text]
    return masker.text("\n".join(whole_words(part) for part in parts if part))


def _item(item: Item, text: str, most: int) -> JsonObject:
    is_long = len(text) > most
    if is_long:  # Its end is kept too, as a command's error is there.
        head, tail = text[: most // 2], text[len(text) - most // 2 :]
        text = f"{head}\n[… {len(text) - len(head) - len(tail)} characters left out]\n{tail}"
    return given(
        itemId=item.id,
        kind=item.view.kind if item.view else item.type,
        text=text,
        exitCode=item.view and item.view.exit_code,
        clipped=is_long or item.truncated or None,
    )
