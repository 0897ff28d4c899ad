"""Which models and efforts a chat may have, and which models an ordinary one tries. No I/O."""

from msgspec.structs import replace

from pilothouse.agents.driver import Offer
from pilothouse.config.schema import Config
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Model
from pilothouse.protocol.methods.operations import DEFAULT
from pilothouse.protocol.refusals import unknown_model
from pilothouse.store.host.binding import Binding, Choices
from pilothouse.text import one_line

_MIDDLING_EFFORT = "medium"


def primary(config: Config) -> str | None:
    name = config.document.agents.defaults.model.primary
    return name and _bare(name)


def fallbacks(config: Config) -> list[str]:
    return list(map(_bare, config.document.agents.defaults.model.fallbacks))


def to_try(chat: Binding, offer: Offer, config: Config) -> list[str | None]:
    if chat.committed and chat.model_provider not in (None, offer.provider):
        return [chat.choices.model or chat.model]  # The usual ones are not its provider's.
    # A thread keeps the model of its last turn, which may have been a fallback.
    first = chat.choices.model or primary(config) or offer.usual_model
    return list(dict.fromkeys([first, *fallbacks(config)]))


def shown(offer: Offer, ours: Config | None) -> list[Model]:
    """Give the models to choose from, the default first. Only an ordinary chat has `ours`."""
    # An agent lists only its maker's models, so those of another provider come from the settings.
    default = (ours and primary(ours)) or offer.usual_model
    named = [default, offer.configured_model, *(fallbacks(ours) if ours else ())]
    found = {name: Model(name, name, efforts=efforts(offer, name)) for name in filter(None, named)}
    found |= {m.id: m for m in offer.models if m.id in found or m.id not in offer.hidden}
    return [replace(model, is_default=model.id == default) for model in found.values()]


def chosen(typed: str, offer: Offer, config: Config) -> str:
    ids, wanted = [model.id for model in shown(offer, config)], typed.strip().lower()
    by_lower_case = {name.lower(): name for name in (*offer.hidden, *ids)}
    if found := by_lower_case.get(wanted) or by_lower_case.get(_bare(wanted)):
        return found
    raise unknown_model(typed, ids)


def efforts(offer: Offer, name: str | None) -> list[str]:
    """An agent knows nothing of another provider's model, so that may try any effort."""
    like_it = [model for model in offer.models if model.id == name] or offer.models
    return list(dict.fromkeys(effort for model in like_it for effort in model.efforts))


def with_effort(choices: Choices, typed: str | None, offer: Offer, model: str | None) -> Choices:
    """With nothing `typed`, only the model has changed, and it may lack the chosen effort."""
    name = model or offer.usual_model
    allowed = efforts(offer, name)
    if typed is None:
        if choices.effort in allowed and not choices.effort_is_default:
            return choices
        typed = DEFAULT
    if (wanted := typed.strip().lower()) == DEFAULT:
        usual = offer.configured_effort or offer.usual_efforts.get(name or "") or _MIDDLING_EFFORT
        return replace(choices, effort=usual, effort_is_default=True)
    if wanted not in allowed:
        raise RefusedError(
            Reason.UNKNOWN_EFFORT,
            f"This chat's model has no effort {one_line(typed)[:40]!r}. "
            f"Choose one of: {', '.join(allowed)}.",
            {"efforts": allowed},
        )
    return replace(choices, effort=wanted, effort_is_default=False)


def _bare(name: str) -> str:
    """Drop the `provider/`. Which provider serves a home is for its own settings to say."""
    return name.partition("/")[2] or name
