"""Keeping a thread's history with its own model provider, unless the operator names another.

A resume restores a thread's provider. A fork or a new thread takes the configured one instead.
"""

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.driver import Offer, Route
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Model
from pilothouse.protocol.refusals import unknown_model
from pilothouse.text import one_line

_WHEN_UNSET = "openai"


async def default(codex: Codex, cwd: str) -> Route:
    settings = await codex.settings(cwd)
    return Route(settings.model_provider or _WHEN_UNSET, settings.model)


async def offer(codex: Codex, cwd: str | None, *, with_models: bool = True) -> Offer:
    settings, listed = await codex.settings(cwd), await codex.list_models() if with_models else []
    return Offer(
        provider=settings.model_provider or _WHEN_UNSET,
        configured_model=settings.model,
        configured_effort=settings.model_reasoning_effort,
        models=[
            Model(
                each.model,
                each.display_name or each.model,
                each.description,
                each.is_default,
                [effort.reasoning_effort for effort in each.supported_reasoning_efforts],
            )
            for each in listed
        ],
        hidden=[each.model for each in listed if each.hidden],
        usual_efforts={each.model: each.default_reasoning_effort for each in listed},
    )


def of(thread: Thread) -> Route:
    return Route(thread.model_provider or "", thread.model)


def own(source: Route, usual: Route) -> Route:
    """The oldest rollouts name no provider, and Codex itself takes them for the default's."""
    return usual if source.provider in ("", usual.provider) else source


async def for_branch(
    codex: Codex, source: Route, cwd: str, provider: str | None, model: str | None
) -> Route:
    """Say where a branch's turns go, or refuse if only the operator can."""
    route = await _to_provider(codex, source, cwd, provider)
    if model is None:
        return route
    known = await offer(codex, cwd)
    names = [*filter(None, [known.configured_model, source.model]), *(m.id for m in known.models)]
    typed = model.strip()
    found = next((name for name in names if name.lower() == typed.lower()), None)
    if not found and (route.provider == _WHEN_UNSET or not typed):  # It lists no other's models.
        raise unknown_model(
            typed, [each.id for each in known.models if each.id not in known.hidden]
        )
    return Route(route.provider, found or typed)


async def _to_provider(codex: Codex, source: Route, cwd: str, named: str | None) -> Route:
    usual = await default(codex, cwd)
    its_own = own(source, usual)
    if named is None and its_own != usual:
        can_stay = await _is_configured(codex, its_own.provider)
        raise differs(its_own.provider, usual.provider, can_stay=can_stay)
    if named is None or named == usual.provider:
        return usual
    if not await _is_configured(codex, named):
        raise RefusedError(
            Reason.PROVIDER_UNKNOWN,
            f"Codex has no model provider `{_shown(named)}`. Add it to Codex's config.toml, "
            f"or name another, such as `{_shown(usual.provider)}`.",
            {"provider": named},
        )
    return its_own if named == its_own.provider else Route(named, usual.model)


def differs(its_own: str, usual: str, *, can_stay: bool = True) -> RefusedError:
    here, there = _shown(its_own), _shown(usual)
    stay = f"add `--provider {here}`" if can_stay else f"add `{here}` to Codex's config.toml"
    return RefusedError(
        Reason.PROVIDER_DIFFERS,
        f"This session ran on the model provider `{here}`, and Codex would now send its history "
        f"to `{there}`. To allow that, continue it with `--provider {there}`. To stay, {stay}.",
        {
            "sourceProvider": its_own,
            "defaultProvider": usual,
            "providers": [its_own, usual] if can_stay else [usual],
        },
    )


async def _is_configured(codex: Codex, provider: str) -> bool:
    try:
        await codex.try_provider(provider)
    except CodexError as error:
        if not error.says("Model provider"):
            raise
        return False
    return True


def _shown(provider: str) -> str:
    return one_line(provider)[:80]
