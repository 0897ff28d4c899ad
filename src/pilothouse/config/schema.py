"""Every key of the configuration file, with its default. The manual shows the docstrings."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, get_args
from urllib.parse import unquote

import msgspec
from msgspec import Meta, field

Sandbox: TypeAlias = Literal["read-only", "workspace-write", "danger-full-access"]
ApprovalPolicy: TypeAlias = Literal["untrusted", "on-request", "never"]
SANDBOXES: tuple[str, ...] = get_args(Sandbox)  # Both go from narrow to wide.
APPROVAL_POLICIES: tuple[str, ...] = get_args(ApprovalPolicy)

Text: TypeAlias = Annotated[str, Meta(min_length=1)]
Duration: TypeAlias = Annotated[
    str,
    Meta(pattern=r"(?ai)^\d{1,18}(\.\d+)? ?(ms|s|m|h|d)?$", description='a duration such as "30d"'),
]
Size: TypeAlias = Annotated[
    str, Meta(pattern=r"(?ai)^\d{1,18}(\.\d+)? ?([kmgt]?b?)$", description='a size such as "500mb"')
]
Amount: TypeAlias = Annotated[int, Meta(ge=0, le=2**53)]
WebUrl: TypeAlias = Annotated[
    str,
    Meta(
        pattern=r"(?i)^https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/\S*)?$",
        description="an http:// or https:// URL",
    ),
]


class Section(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Auth(Section, frozen=True):
    token: Text | None = None
    """The gateway's token. Unset, it is `PILOTHOUSE_TOKEN`, or else the file `token`."""


class Tls(Section, frozen=True):
    cert_path: Text | None = None
    """A certificate with which to serve HTTPS, in PEM."""
    key_path: Text | None = None
    """The certificate's key, in PEM."""


class Phone(Section, frozen=True):
    """What `pilothouse phone` has set up."""

    url: WebUrl | None = None
    """A further address, which the links for devices use."""
    tailscale_target: Text | None = None
    """What Tailscale was told to forward that address to."""
    bind: Text | None = None
    """An IP address at which the gateway serves that address itself."""
    cert_path: Text | None = None
    """The certificate for that address."""
    key_path: Text | None = None
    """That certificate's key."""


class Gateway(Section, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = 18889
    """The port. 0 takes any that is free."""
    bind: Text = "loopback"
    """Where to listen. `"lan"` or an address needs `tls` or `allowInsecure`."""
    auth: Auth = Auth()
    tls: Tls = Tls()
    allow_insecure: bool = False
    """Serve beyond loopback without TLS, as inside a VPN or behind a proxy."""
    public_url: WebUrl | None = None
    """The address that people use, if it is a name. Other names are refused."""
    phone: Phone = Phone()


class SessionCatalog(Section, frozen=True):
    enabled: bool = True
    """Allow listing, reading, continuing and archiving sessions. Chats run without it."""
    prompt_titles: bool = False
    """Title an unnamed session by the start of its first prompt."""
    content_search: bool | None = None
    """Allow searching inside sessions. Unset, it is on for a gateway and off on other machines."""
    meaning: bool = False
    """Also search by meaning. `pilothouse meaning on` sets this."""
    meaning_model: Text | None = None
    """The folder of a model of your own for that."""


class Endpoint(Section, frozen=True):
    transport: Literal["stdio-proxy", "websocket"] = "stdio-proxy"
    id: Text | None = None
    label: Text | None = None
    command: Text | None = None
    args: tuple[str, ...] | None = None
    cwd: Text | None = None
    url: Text | None = None
    auth_token_env: Text | None = None

    @property
    def token(self) -> str | None:
        return os.environ.get(self.auth_token_env or "", "").strip() or None

    @property
    def secrets(self) -> set[str]:
        return set(filter(None, [self.token, *_credentials(self.url)]))


def endpoint_ids(endpoints: Sequence[Endpoint]) -> list[str]:
    return [
        (each.id or re.sub(r"[^\w.:-]", "-", each.label or "") or f"endpoint-{number}").strip()
        for number, each in enumerate(endpoints, start=1)
    ]


def _credentials(url: str | None) -> list[str]:
    """Give a URL's password, or a user name that stands alone."""
    match = re.search(r"://(?:[^:/@]*:)?([^/]*)@", url or "")
    return [match[1], unquote(match[1])] if match else []


class Supervision(Section, frozen=True):
    enabled: bool = False
    """Allow chats in your own Codex, such as branches, and the tools for agents.

    Turning it off stops the running turns of those chats.
    """
    allow_raw_transcripts: bool = False
    """Let the tools for agents read transcripts."""
    allow_write_controls: bool = False
    """Let the tools for agents act on sessions."""
    endpoints: tuple[Endpoint, ...] = ()
    """The App Servers that those tools ask. With none, they ask `local`."""


class AppServer(Section, frozen=True):
    transport: Literal["stdio", "unix", "websocket"] = "stdio"
    """With `"stdio"`, Pilothouse starts Codex itself. The others join a server that you run."""
    home_scope: Literal["user", "agent"] | None = None
    """Use one Codex home for everything: your own, or that of the separate Codex.

    Unset, the listed sessions come from yours, and chats that are stored in Pilothouse use the
    other. A `"websocket"` server does for both.
    """
    command: Text | None = None
    """The Codex to start. Unset, it is a new enough `codex` on `PATH`, or the bundled one.

    If its files change, it is restarted before the next turn that finds it idle.
    """
    args: tuple[str, ...] = ("app-server", "--listen", "stdio://")
    """The arguments of that command."""
    url: Text | None = None
    """The `ws://`, `wss://` or `unix://` URL of your server.

    For `"unix"`, the default is Codex's own socket in its home.
    """
    auth_token: Text | None = None
    """A token to send to that server."""
    headers: dict[str, str] = field(default_factory=dict)
    """HTTP headers to send to that server."""
    clear_env: tuple[str, ...] = ()
    """Environment variables to keep from Codex."""
    request_timeout_ms: Annotated[int, Meta(ge=100, le=3_600_000)] = 60_000
    """How long Codex has to answer. If Pilothouse started it, a failed ping then restarts it."""
    approval_policy: ApprovalPolicy = "on-request"
    """When a turn asks you. Unless you set it, a stricter policy in `config.toml` holds."""
    sandbox: Sandbox = "workspace-write"
    """What a turn may write. Unless you set it, a stricter sandbox in `config.toml` holds."""
    default_workspace_dir: Text | None = None
    """The folder of a new chat that names none. Unset, it is `agents/main/workspace`."""


class Home(Section, frozen=True):
    """A Codex home beside the default one."""

    id: Text
    path: Text
    label: Text | None = None

    def __post_init__(self) -> None:
        # Chats keep the id, and must not lose their home to a change of letter case.
        msgspec.structs.force_setattr(self, "id", self.id.lower())

    # `Path`'s own methods raise for an unknown user, a loop of links or a forbidden parent.
    @property
    def folder(self) -> Path:
        return Path(os.path.realpath(os.path.expanduser(self.path)))  # noqa: PTH111

    @property
    def is_there(self) -> bool:
        return os.path.isdir(self.folder)  # noqa: PTH112


class Codex(Section, frozen=True):
    session_catalog: SessionCatalog = SessionCatalog()
    supervision: Supervision = Supervision()
    app_server: AppServer = field(default_factory=AppServer)
    homes: tuple[Home, ...] = ()
    """Further Codex homes, each as `{id, path, label}`."""


class CodexEntry(Section, frozen=True):
    enabled: bool = True
    """False turns Codex off."""
    config: Codex = field(default_factory=Codex)


class Entries(Section, frozen=True):
    codex: CodexEntry = field(default_factory=CodexEntry)


class Plugins(Section, frozen=True):
    enabled: bool = True
    """False turns Codex off."""
    allow: tuple[str, ...] = ()
    """A list that lacks `"codex"` turns Codex off."""
    deny: tuple[str, ...] = ()
    """A list that has `"codex"` turns Codex off."""
    entries: Entries = field(default_factory=Entries)


class Model(Section, frozen=True):
    primary: Text | None = None
    """The model of a new chat that is stored in Pilothouse."""
    fallbacks: tuple[Text, ...] = ()
    """Models to try in order, when such a chat's turn fails before it has done anything."""


class AgentDefaults(Section, frozen=True):
    model: Model = Model()


class Agents(Section, frozen=True):
    defaults: AgentDefaults = AgentDefaults()


class Maintenance(Section, frozen=True):
    mode: Literal["enforce", "warn"] = "enforce"
    """With `"warn"`, only log what would be deleted."""
    prune_after: Duration | Amount | Literal[False] | None = None
    """Delete chats that were unused for this long, such as `"30d"`. A bare number counts days."""
    max_entries: Annotated[int, Meta(ge=1)] | None = None
    """Delete the oldest chats beyond this number."""
    max_disk_bytes: Size | Amount | Literal[False] | None = None
    """Delete the oldest chats until all messages and images fit in this size, such as `"500mb"`."""


class Session(Section, frozen=True):
    maintenance: Maintenance = Maintenance()


class Telegram(Section, frozen=True):
    enabled: bool = True
    """False turns the bot off, and keeps its token."""
    bot_token: Text | None = None
    """The token of your Telegram bot."""
    allow_from: tuple[int | str, ...] = ()
    """The ids of the users whom the bot hears, as `123`, `"123"` or `"tg:123"`."""
    api_root: WebUrl | None = None
    """Another Bot API server than Telegram's own."""

    @property
    def token_in_use(self) -> str | None:
        return self.bot_token if self.enabled else None


class Channels(Section, frozen=True):
    telegram: Telegram = Telegram()


class Notifications(Section, frozen=True):
    urls: tuple[Text, ...] = ()
    """Where to send notifications, as Apprise URLs."""


class Claude(Section, frozen=True):
    enabled: bool | None = None
    """List, read and index Claude Code's sessions.

    Unset, it is on for a gateway and off on other machines.
    """
    home: Text | None = None
    """Claude Code's folder. Unset, it is `CLAUDE_CONFIG_DIR`, or else `~/.claude`."""


class Document(Section, frozen=True):
    gateway: Gateway = Gateway()
    plugins: Plugins = field(default_factory=Plugins)
    claude: Claude = Claude()
    agents: Agents = Agents()
    session: Session = Session()
    channels: Channels = Channels()
    notifications: Notifications = Notifications()


class Config(msgspec.Struct, frozen=True):
    """A file as it was understood."""

    path: Path
    document: Document
    given: frozenset[str] = frozenset()
    ignored: tuple[str, ...] = ()
    restrictions: tuple[str, ...] = ()

    @property
    def gateway(self) -> Gateway:
        return self.document.gateway

    @property
    def codex(self) -> Codex:
        return self.document.plugins.entries.codex.config

    def with_supervision(self) -> "Config":
        def turned_on(holder: Any, *path: str) -> Any:
            value = turned_on(getattr(holder, path[0]), *path[1:]) if path[1:] else True
            return msgspec.structs.replace(holder, **{path[0]: value})

        way = "document", "plugins", "entries", "codex", "config", "supervision", "enabled"
        changed: Config = turned_on(self, *way)
        return changed

    @property
    def secrets(self) -> set[str]:
        server, document = self.codex.app_server, self.document
        tokens = (self.gateway.auth.token, server.auth_token, document.channels.telegram.bot_token)
        others = (*server.headers.values(), *_credentials(server.url), *document.notifications.urls)
        of_endpoints = (each.secrets for each in self.codex.supervision.endpoints)
        return {secret for secret in (*tokens, *others) if secret}.union(*of_endpoints)
