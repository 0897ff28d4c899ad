"""First-time set-up. It only ever adds keys that the configuration lacks."""

from collections.abc import Callable

from pilothouse.agents.codex import livecheck
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.config import load, switches, syntax
from pilothouse.config.openclaw import CODEX
from pilothouse.config.schema import Config
from pilothouse.errors import RefusedError
from pilothouse.state import StateFolder, token_in_environment

_SUPERVISION = f"{CODEX}.supervision.enabled"
_PROMPT_TITLES = f"{CODEX}.sessionCatalog.promptTitles"


def is_needed(config: Config) -> bool:
    """It stays needed after a failed check, so that logging in and starting again is enough."""
    return _SUPERVISION not in config.given and _obstacle(config) is None


async def set_up(state: StateFolder, config: Config, say: Callable[[str], None]) -> bool:
    """Say whether all is as the user wants it, which it is not after a failed check."""
    state.create()
    if not switches.plugin_refusal(config):
        config = _turn_on_prompt_titles(config, say)
    if obstacle := _obstacle(config):
        say(f"Chats in your own Codex are left off. {obstacle}")
        return True
    secrets = (config.secrets | {token_in_environment()}) - {""}
    try:
        await livecheck.check(
            Endpoint.for_supervision(config.codex.app_server, state, secrets), say
        )
    except RefusedError as error:
        outcome = (
            "Turns will fail"
            if _SUPERVISION in config.given
            else "Chats in your own Codex are left off"
        )
        say(f"{outcome} for now. {error} Then run `pilothouse setup`.")
        return False
    config = load.reload(config)  # The check takes a while, and the user may have edited it.
    if _SUPERVISION not in config.given:
        config = _add(config, _SUPERVISION)
    if config.codex.supervision.enabled:
        say(
            "Chats in your own Codex are on: you can continue sessions as branches. Settings: "
            f"{config.path}"
        )
    return True


def _obstacle(config: Config) -> str | None:
    if refusal := switches.plugin_refusal(config) or switches.restriction_refusal(config):
        return str(refusal)
    if _SUPERVISION in config.given and not config.codex.supervision.enabled:
        return "The configuration sets supervision.enabled to false."
    return None


def _turn_on_prompt_titles(config: Config, say: Callable[[str], None]) -> Config:
    if _PROMPT_TITLES in config.given:
        return config
    if config.path.name == "openclaw.json":
        say("Unnamed sessions stay untitled, as OpenClaw would reject sessionCatalog.promptTitles.")
        return config
    say(
        "Unnamed sessions will be titled by the start of their first prompt. To stop that, set "
        "sessionCatalog.promptTitles to false."
    )
    return _add(config, _PROMPT_TITLES)


def _add(config: Config, key: str) -> Config:
    text = syntax.with_key(load.read(config.path), key.split("."), True)
    changed = load.interpret(config.path, text)
    load.save(config.path, text)
    return changed
