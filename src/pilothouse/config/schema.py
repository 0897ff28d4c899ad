"""Every key of the configuration file, with its default."""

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


class Tls(Section, frozen=True):
    cert_path: Text | None = None
    key_path: Text | None = None


class Phone(Section, frozen=True):
    """What `pilothouse phone` has set up."""

    url: WebUrl | None = None
    tailscale_target: Text | None = None
    bind: Text | None = None
    cert_path: Text | None = None
    key_path: Text | None = None


class Gateway(Section, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = 18889
    bind: Text = "loopback"
    auth: Auth = Auth()
    tls: Tls = Tls()
    allow_insecure: bool = False
    public_url: WebUrl | None = None
    phone: Phone = Phone()


class SessionCatalog(Section, frozen=True):
    enabled: bool = True
    prompt_titles: bool = False
    content_search: bool | None = None
    meaning: bool = False
    meaning_model: Text | None = None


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
    allow_raw_transcripts: bool = False
    allow_write_controls: bool = False
    endpoints: tuple[Endpoint, ...] = ()


class AppServer(Section, frozen=True):
    transport: Literal["stdio", "unix", "websocket"] = "stdio"
    home_scope: Literal["user", "agent"] | None = None
    command: Text | None = None
    args: tuple[str, ...] = ("app-server", "--listen", "stdio://")
    url: Text | None = None
    auth_token: Text | None = None
    headers: dict[str, str] = field(default_factory=dict)
    clear_env: tuple[str, ...] = ()
    request_timeout_ms: Annotated[int, Meta(ge=100, le=3_600_000)] = 60_000
    approval_policy: ApprovalPolicy = "on-request"
    sandbox: Sandbox = "workspace-write"
    default_workspace_dir: Text | None = None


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


class CodexEntry(Section, frozen=True):
    enabled: bool = True
    config: Codex = field(default_factory=Codex)


class Entries(Section, frozen=True):
    codex: CodexEntry = field(default_factory=CodexEntry)


class Plugins(Section, frozen=True):
    enabled: bool = True
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    entries: Entries = field(default_factory=Entries)


class Model(Section, frozen=True):
    primary: Text | None = None
    fallbacks: tuple[Text, ...] = ()


class AgentDefaults(Section, frozen=True):
    model: Model = Model()


class Agents(Section, frozen=True):
    defaults: AgentDefaults = AgentDefaults()


class Maintenance(Section, frozen=True):
    mode: Literal["enforce", "warn"] = "enforce"
    prune_after: Duration | Amount | Literal[False] | None = None
    max_entries: Annotated[int, Meta(ge=1)] | None = None
    max_disk_bytes: Size | Amount | Literal[False] | None = None


class Session(Section, frozen=True):
    maintenance: Maintenance = Maintenance()


class Telegram(Section, frozen=True):
    enabled: bool = True
    bot_token: Text | None = None
    allow_from: tuple[int | str, ...] = ()
    api_root: WebUrl | None = None

    @property
    def token_in_use(self) -> str | None:
        return self.bot_token if self.enabled else None


class Channels(Section, frozen=True):
    telegram: Telegram = Telegram()


class Notifications(Section, frozen=True):
    urls: tuple[Text, ...] = ()


class Claude(Section, frozen=True):
    enabled: bool | None = None
    """Unset, it is on for a gateway and off for a node."""
    home: Text | None = None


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
