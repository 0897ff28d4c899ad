"""What the configuration's switches allow. Each function gives the refusal, or None."""

from pilothouse.config.schema import AppServer, Config
from pilothouse.errors import Reason, RefusedError

PLUGIN_ID = "codex"


def plugin_refusal(config: Config) -> RefusedError | None:
    plugins = config.document.plugins
    if not plugins.enabled:
        fix = "Set plugins.enabled to true"
    elif not plugins.entries.codex.enabled:
        fix = "Set plugins.entries.codex.enabled to true"
    elif _names_us(plugins.deny):
        fix = 'Take "codex" out of plugins.deny'
    elif plugins.allow and not _names_us(plugins.allow):
        fix = 'Add "codex" to plugins.allow'
    else:
        return None
    return _refusal(Reason.PLUGIN_DISABLED, f"The Codex plugin is off. {fix}")


def catalog_refusal(config: Config) -> RefusedError | None:
    if config.codex.session_catalog.enabled:
        return plugin_refusal(config)
    return plugin_refusal(config) or _refusal(
        Reason.CATALOG_DISABLED, "Listing sessions is off. Set sessionCatalog.enabled to true"
    )


def sharing_refusal(config: Config, in_use: AppServer) -> RefusedError | None:
    """A node shares only the user's own home, through its own child."""
    servers = (in_use, config.codex.app_server)  # They differ between an edit and a restart.
    if all(server.transport == "stdio" and server.home_scope != "agent" for server in servers):
        return catalog_refusal(config)
    return _refusal(
        Reason.CATALOG_DISABLED,
        'To share them, set appServer.transport to "stdio" and appServer.homeScope to "user"',
    )


def supervision_refusal(config: Config) -> RefusedError | None:
    if config.codex.supervision.enabled:
        return plugin_refusal(config)
    return plugin_refusal(config) or _refusal(
        Reason.SUPERVISION_DISABLED,
        "Chats in your own Codex are off. "
        "Run `pilothouse setup`, or set supervision.enabled to true",
    )


def restriction_refusal(config: Config) -> RefusedError | None:
    if not config.restrictions:
        return None
    return _refusal(
        Reason.POLICY_BLOCKED,
        f"Turns are blocked, as Pilothouse cannot enforce {', '.join(config.restrictions)}. "
        "Use appServer.sandbox and appServer.approvalPolicy instead",
    )


def turn_refusal(config: Config, *, supervised: bool) -> RefusedError | None:
    switched_off = supervision_refusal(config) if supervised else plugin_refusal(config)
    return switched_off or restriction_refusal(config)


def require_turns(config: Config, *, supervised: bool) -> None:
    require(turn_refusal(config, supervised=supervised))


def require(refusal: RefusedError | None) -> None:
    if refusal:
        raise refusal


def _names_us(plugin_ids: tuple[str, ...]) -> bool:
    return PLUGIN_ID in map(str.lower, plugin_ids)


def _refusal(reason: Reason, words: str) -> RefusedError:
    return RefusedError(reason, f"{words} in the configuration.")
