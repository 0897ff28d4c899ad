"""The parts of Codex's own shapes that we rely on. Anything else in them is ignored."""

from pathlib import PureWindowsPath
from typing import Annotated, Generic, TypeAlias, TypeVar

import msgspec

from pilothouse.protocol.shape import JsonObject, Shape

T = TypeVar("T")
Int64: TypeAlias = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Status(Shape):
    type: str = "notLoaded"
    active_flags: list[str] = []


class GitInfo(Shape):
    branch: str | None = None
    origin_url: str | None = None


class Section(Shape):
    id: str


class Thread(Shape):
    id: str
    status: Status
    name: str | None = None
    preview: str = ""
    cwd: str | None = None
    path: str | None = None
    source: str | JsonObject = "unknown"
    thread_source: str | None = None
    originator: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_mode: str | None = None
    ephemeral: bool = False
    created_at: Int64 | None = None
    updated_at: Int64 | None = None
    recency_at: Int64 | None = None
    model: str | None = None
    model_provider: str | None = None
    cli_version: str | None = None
    git_info: GitInfo | None = None
    section: Section | None = None

    @property
    def archived(self) -> bool:
        """An archived thread answers like any other. Only its path tells."""
        # The server may be on any system, and a Windows path splits at both kinds of slash.
        return PureWindowsPath(self.path or "").parent.name == "archived_sessions"


class TurnError(Shape):
    message: str = ""


class Turn(Shape):
    id: str
    items: list[JsonObject]
    status: str = "completed"
    started_at: Int64 | None = None
    completed_at: Int64 | None = None
    error: TurnError | None = None
    duration_ms: Int64 | None = None

    @property
    def finished(self) -> bool:
        if self.status == "interrupted":
            # A turn that runs in another process, or whose process died, also reads interrupted.
            return self.completed_at is not None
        return self.status in ("completed", "failed")


class Page(Shape, Generic[T]):
    data: list[T]
    next_cursor: str | None = None
    backwards_cursor: str | None = None


class ActiveProfile(Shape):
    id: str


class Loaded(Shape):
    """A thread that was just forked, started or resumed, and Codex's choice of model for it."""

    thread: Thread
    model: str
    model_provider: str
    reasoning_effort: str | None = None
    active_permission_profile: ActiveProfile | None = None


class Goal(Shape):
    status: str
    objective: str = ""


class Command(Shape):
    item_id: str
    process_id: str
    command: str


class Queued(Shape):
    id: str
    client_user_message_id: str = ""


class GoalReply(Shape):
    goal: Goal | None = None


class Entry(Shape):
    item: JsonObject


class ThreadReply(Shape):
    thread: Thread


class TurnReply(Shape):
    turn: Turn


class Account(Shape):
    account: JsonObject | None = None
    requires_openai_auth: bool = False


class Effort(Shape):
    reasoning_effort: str


class Model(Shape):
    model: str
    display_name: str = ""
    description: str = ""
    hidden: bool = False
    is_default: bool = False
    default_reasoning_effort: str | None = None
    supported_reasoning_efforts: list[Effort] = []


class PermissionProfile(msgspec.Struct):
    extends: str | None = None
    workspace_roots: dict[str, bool] | None = None
    filesystem: JsonObject | None = None


class WorkspaceWrite(msgspec.Struct):
    exclude_slash_tmp: bool = False
    exclude_tmpdir_env_var: bool = False


class Project(msgspec.Struct):
    trust_level: str | None = None


class Settings(msgspec.Struct):
    model: str | None = None
    model_provider: str | None = None
    model_reasoning_effort: str | None = None
    review_model: str | None = None
    approval_policy: str | JsonObject | None = None
    sandbox_mode: str | None = None
    sandbox_workspace_write: WorkspaceWrite | None = None
    default_permissions: str | None = None
    permissions: dict[str, PermissionProfile] | None = None
    projects: dict[str, Project] | None = None


class SettingsReply(Shape):
    config: Settings


class File(Shape):
    path: str


class Files(Shape):
    files: list[File]


class Skill(Shape):
    name: str
    description: str = ""
    enabled: bool = True


class Skills(Shape):
    skills: list[Skill]


class Hook(Shape):
    trust_status: str
    enabled: bool = True
    command: str | None = None


class Hooks(Shape):
    hooks: list[Hook]
    warnings: list[str] = []


class Window(Shape):
    used_percent: float
    window_duration_mins: Int64 | None = None
    resets_at: Int64 | None = None


class Bucket(Shape):
    limit_id: str | None = None
    limit_name: str | None = None
    primary: Window | None = None
    secondary: Window | None = None


class RateLimits(Shape):
    rate_limits: Bucket
    rate_limits_by_limit_id: dict[str, Bucket] | None = None


class InitializeReply(Shape):
    user_agent: str
    codex_home: str = ""
