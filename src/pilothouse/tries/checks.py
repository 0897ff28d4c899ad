"""What is refused before any way is made, or cleared away. No I/O."""

from collections.abc import Sequence

from pilothouse.chat.commands import grammar, table
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import MOST_HELD, Chat, Models
from pilothouse.protocol.methods.operations import DEFAULT
from pilothouse.protocol.refusals import unknown_model
from pilothouse.protocol.tries import Comparison, WaySetting
from pilothouse.text import one_line


def require_prompt(message: str) -> None:
    if (text := grammar.command_in(message)) and table.find(text):
        raise RefusedError(Reason.BAD_PARAMS, "That is a command. Only a prompt can be tried.")


def require_login(offer: Models) -> None:
    if offer.login_command:
        words = f"Codex needs a login for these chats. On their machine, run: {offer.login_command}"
        raise RefusedError(Reason.LOGIN_REQUIRED, words)


def require_room(ways: int, neighbours: Sequence[Chat]) -> None:
    busy = sum(bool(chat.run_id or chat.background) for chat in neighbours)
    if busy + ways > MOST_HELD:
        raise RefusedError(
            Reason.TOO_MANY_LOADED,
            f"{busy} chats on that machine have a turn or background work, and {MOST_HELD} is the "
            "most. Try fewer ways, or wait for some to end.",
        )


def checked(
    setting: WaySetting, offer: Models, usual_model: str | None, *, any_model: bool
) -> WaySetting:
    """Give a setting as Codex spells it."""
    model, effort = _named(setting.model), _named(setting.effort)
    listed = {each.id.lower(): each for each in offer.models}
    usual_model = usual_model or next((each.id for each in offer.models if each.is_default), None)
    its_own = listed.get((model or usual_model or "").lower())
    if model and its_own:
        model = its_own.id
    elif model and not any_model and model != usual_model:
        raise unknown_model(model, [each.id for each in offer.models])
    like_it = [its_own] if its_own else offer.models
    efforts = list(dict.fromkeys(each for known in like_it for each in known.efforts))
    if effort and effort.lower() not in efforts:
        raise RefusedError(
            Reason.UNKNOWN_EFFORT,
            f"{one_line(model or 'The model')[:80]} has no effort {one_line(effort)[:40]!r}. "
            f"Choose one of: {', '.join(efforts)}.",
            {"efforts": efforts},
        )
    return WaySetting(model, effort and effort.lower())


def require_choice(comparison: Comparison, number: int | None) -> None:
    """A choice is final, or a page that is out of date could clear away the way that was kept."""
    if comparison.stage in ("clearing", "closed") and number != comparison.kept:
        choice = f"Way {comparison.kept}" if comparison.kept else "None of these ways"
        raise RefusedError(Reason.BAD_PARAMS, f"{choice} was kept, and that cannot be changed.")
    if number and number > len(comparison.ways):
        words = f"There is no way {number}. This prompt was tried {len(comparison.ways)} ways."
        raise RefusedError(Reason.NOT_FOUND, words)


def _named(typed: str | None) -> str | None:
    name = (typed or "").strip()
    return None if name.lower() in ("", DEFAULT) else name
