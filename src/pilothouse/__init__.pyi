# The public API. Type checkers read this file, and so does the lazy loader.

from .client.client import Client as Client, Update as Update
from .errors import (
    ConnectionFailedError as ConnectionFailedError,
    PilothouseError as PilothouseError,
    Reason as Reason,
    RefusedError as RefusedError,
)
from .protocol.audit import AuditEntries as AuditEntries, AuditEntry as AuditEntry
from .protocol.catalog import (
    Activity as Activity,
    Cause as Cause,
    Descendant as Descendant,
    Ending as Ending,
    ExportFormat as ExportFormat,
    ExportPart as ExportPart,
    HomeStatus as HomeStatus,
    Host as Host,
    HostError as HostError,
    Item as Item,
    Match as Match,
    MovedFrom as MovedFrom,
    MovedTo as MovedTo,
    Project as Project,
    Reply as Reply,
    Row as Row,
    SubAgent as SubAgent,
    Transcript as Transcript,
    Turn as Turn,
    Usage as Usage,
    UsageLimit as UsageLimit,
    Why as Why,
)
from .protocol.chat import (
    Background as Background,
    Chat as Chat,
    Chats as Chats,
    Completion as Completion,
    Content as Content,
    History as History,
    HistoryKind as HistoryKind,
    Image as Image,
    ItemUpdate as ItemUpdate,
    Message as Message,
    Model as Model,
    Models as Models,
    Notification as Notification,
    Queued as Queued,
    Released as Released,
    Role as Role,
    RunUpdate as RunUpdate,
    Sent as Sent,
    SlashCommand as SlashCommand,
    TokenUse as TokenUse,
)
from .protocol.devices import Device as Device, Invitation as Invitation
from .protocol.items import ItemKind as ItemKind, ItemView as ItemView
from .protocol.levels import LevelId as LevelId
from .protocol.methods.gateway import Health as Health
from .protocol.nodes import (
    Node as Node,
    NodeInvitation as NodeInvitation,
    PairRequest as PairRequest,
)
from .protocol.moves import MovePreview as MovePreview
from .protocol.overview import (
    HostState as HostState,
    Overview as Overview,
    Projects as Projects,
    ProjectUse as ProjectUse,
    Session as Session,
    State as State,
)
from .protocol.phone import (
    PhoneAddress as PhoneAddress,
    PhoneStatus as PhoneStatus,
    TailscaleOffer as TailscaleOffer,
    Way as Way,
)
from .protocol.push import PushStatus as PushStatus
from .protocol.publishing import (
    ChangedProgram as ChangedProgram,
    CommitPreview as CommitPreview,
    Committable as Committable,
    Committed as Committed,
    Merged as Merged,
    MergePreview as MergePreview,
    Programs as Programs,
    PullRequest as PullRequest,
    Pushed as Pushed,
    PushPreview as PushPreview,
    Resolving as Resolving,
)
from .protocol.requests import (
    Approval as Approval,
    ApprovalRequest as ApprovalRequest,
    Away as Away,
    Decision as Decision,
    FileChange as FileChange,
    Question as Question,
    QuestionField as QuestionField,
    QuestionOption as QuestionOption,
    QuestionRequest as QuestionRequest,
    Settled as Settled,
)
from .protocol.scopes import Scope as Scope
from .protocol.search import (
    Folded as Folded,
    Grouping as Grouping,
    Hit as Hit,
    HitKind as HitKind,
    IndexProgress as IndexProgress,
    TokenGroup as TokenGroup,
    TokenReport as TokenReport,
)
from .protocol.tidy import (
    Amounts as Amounts,
    Batch as Batch,
    BatchAction as BatchAction,
    Disk as Disk,
    Place as Place,
    Rule as Rule,
    Step as Step,
    StepState as StepState,
    Stored as Stored,
    Total as Total,
)
from .protocol.worktrees import (
    RemovedWorktree as RemovedWorktree,
    Worktree as Worktree,
    Worktrees as Worktrees,
    WorktreeState as WorktreeState,
)
from .version import __version__ as __version__
from .protocol.changes import (
    ChangedFile as ChangedFile,
    Changes as Changes,
    ChangingTurn as ChangingTurn,
    DiffLine as DiffLine,
    FileDiff as FileDiff,
    LeftOut as LeftOut,
    Restored as Restored,
)
from .protocol.tries import (
    Comparison as Comparison,
    Fate as Fate,
    Stage as Stage,
    TriedWay as TriedWay,
    WaySetting as WaySetting,
)
