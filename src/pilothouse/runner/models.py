"""Which models an ordinary chat may use, and which it tries. A supervised chat is told none."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from pilothouse.agents.codex.appserver import binary, native
from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.driver import providers
from pilothouse.config.schema import Config
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Model, Models
from pilothouse.protocol.methods.operations import DEFAULT
from pilothouse.runner.context import Harness
from pilothouse.store.host.binding import Binding
from pilothouse.text import one_line

_MIDDLING_EFFORT = "medium"


def primary(config: Config) -> str | None:
    name = config.document.agents.defaults.model.primary
    return name and _bare(name)


def fallbacks(config: Config) -> list[str]:
    return list(map(_bare, config.document.agents.defaults.model.fallbacks))


async def to_try(harness: Harness, codex: Codex, binding: Binding) -> Sequence[str | None]:
    """Give the models to ask for, in order. None leaves the choice to Codex."""
    if binding.supervised:
        return [None]
    usual = await providers.default(codex, binding.cwd)
    if binding.committed and binding.model_provider not in (None, usual.provider):
        return [binding.choices.model or binding.model]  # The usual ones are not its provider's.
    config = harness.config.current
    # A thread keeps the model of its last turn, which may have been a fallback.
    first = binding.choices.model or primary(config) or await codex_default(codex, binding.cwd)
    if first != binding.model:
        await harness.bindings.update(binding.chat_key, model=first)
    return list(dict.fromkeys([first, *fallbacks(config)]))


async def chosen(harness: Harness, typed: str) -> str | None:
    """Give the model that someone means, or None for the default."""
    wanted = typed.strip().lower()
    if wanted == DEFAULT:
        return None
    shown, hidden = await _known(await harness.ordinary.connect(), harness.config.current)
    ids = [model.id for model in shown]
    by_lower_case = {name.lower(): name for name in (*hidden, *ids)}
    if found := by_lower_case.get(wanted) or by_lower_case.get(_bare(wanted)):
        return found
    raise RefusedError(
        Reason.UNKNOWN_MODEL,
        f"Codex lists no model {one_line(typed)[:80]!r}. Choose one of: {', '.join(ids)}.",
        {"models": ids},
    )


async def on_offer(harness: Harness, *, supervised: bool) -> Models:
    connection = harness.supervision if supervised else harness.ordinary
    codex, endpoint = await connection.connect(), connection.endpoint
    ours = harness.config.current if connection is harness.ordinary else None
    (shown, _), logged_in = await asyncio.gather(_known(codex, ours), codex.logged_in())
    return Models(
        models=shown,
        codex_version=codex.version,
        home="agent" if endpoint.home_is_ours else "user",
        default_cwd=str(default_folder(harness)),
        login_command=None if logged_in else await binary.command_line(endpoint, "login"),
    )


async def efforts_of(codex: Codex, model: str | None, cwd: str) -> tuple[list[str], str]:
    """Give the efforts that a model has, and the one that it gets when none is chosen."""
    listed, settings = await asyncio.gather(codex.list_models(), codex.settings(cwd))
    model = model or await codex_default(codex, cwd)
    its_own = next((each.default_reasoning_effort for each in listed if each.model == model), None)
    return _efforts(listed, model), settings.model_reasoning_effort or its_own or _MIDDLING_EFFORT


def default_folder(harness: Harness) -> Path:
    named = harness.config.current.codex.app_server.default_workspace_dir
    return Path(named).expanduser() if named else harness.state.workspace


async def _known(codex: Codex, ours: Config | None) -> tuple[list[Model], list[str]]:
    """Give the models to show, the default first, and the ids of those that Codex hides."""
    listed, settings = await asyncio.gather(codex.list_models(), codex.settings())
    configured = settings.model
    # Codex lists only its maker's models, so those of another provider come from the settings.
    named = [primary(ours), configured, *fallbacks(ours)] if ours else [configured]
    default = next(filter(None, [*named[:2], *(m.model for m in listed if m.is_default)]), None)
    shown = {
        name: Model(name, name, efforts=_efforts(listed, name))
        for name in filter(None, [default, *named])
    }
    for model in listed:
        if model.model in shown or not model.hidden:
            label = model.display_name or model.model
            shown[model.model] = Model(
                model.model, label, model.description, efforts=_efforts(listed, model.model)
            )
    if default:
        shown[default].is_default = True
    return list(shown.values()), [model.model for model in listed if model.hidden]


async def codex_default(codex: Codex, cwd: str) -> str | None:
    if configured := (await codex.settings(cwd)).model:
        return configured
    return next((model.model for model in await codex.list_models() if model.is_default), None)


def _efforts(listed: list[native.Model], name: str | None) -> list[str]:
    """Codex knows nothing of another provider's model, so that may try any effort."""
    like_it = [model for model in listed if model.model == name] or listed
    efforts = (effort for model in like_it for effort in model.supported_reasoning_efforts)
    return list(dict.fromkeys(effort.reasoning_effort for effort in efforts))


def _bare(name: str) -> str:
    """Drop the `provider/`. Which provider serves a home is for its own config.toml to say."""
    return name.partition("/")[2] or name
