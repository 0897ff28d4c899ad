"""The catalog's shapes. Times are epoch seconds."""

from typing import Literal, NamedTuple, TypeAlias

from pilothouse.protocol.items import ItemView
from pilothouse.protocol.search import Folded, Hit, IndexProgress
from pilothouse.protocol.shape import JsonObject, Shape

CatalogId: TypeAlias = Literal["codex", "claude"]

CATALOG_ID: CatalogId = "codex"
AGENTS: dict[CatalogId, str] = {"codex": "Codex", "claude": "Claude Code"}
"""Each agent has a catalog. Only Codex runs our turns, and the others' sessions are only read."""
LOCAL_HOST_ID = "gateway:local"
DEFAULT_HOME_ID = "default"
AGENT_HOME_ID = ":agent"
"""It names the home of ordinary chats, in the calls that only read a thread."""
MOST_SUB_AGENTS = 200

EndState: TypeAlias = Literal["finished", "failed", "stopped"]
Activity: TypeAlias = Literal["running", "open", "unfinished"]
Cause: TypeAlias = Literal[
    "listed",
    "archived",
    "sourceKind",
    "ours",
    "empty",
    "moved",
    "missing",
    "damaged",
    "unreadable",
    "unknown",
]
ExportFormat: TypeAlias = Literal["markdown", "json"]
SubAgentState: TypeAlias = Literal["running", "finished", "failed", "stopped", "unknown"]


def home_of(catalog_id: str | None) -> str | None:
    """An agent that is only read has one home on a host, named after its catalog."""
    return None if catalog_id in (None, CATALOG_ID) else f":{catalog_id}"


CLAUDE_HOME_ID = str(home_of("claude"))
_CATALOGS = {home_of(each): each for each in AGENTS}


def catalog_of(home_id: str | None) -> CatalogId:
    return _CATALOGS.get(home_id, CATALOG_ID)


def other_agent(home_id: str | None) -> str | None:
    """Give the name of a home's agent, unless that is Codex."""
    return None if (id_ := catalog_of(home_id)) == CATALOG_ID else AGENTS[id_]


class ThreadRef(NamedTuple):
    """A thread on some host. Its home need not be named if only one has it."""

    thread_id: str
    home_id: str | None = None


class Project(Shape):
    """A Git repository, whose id is the same in every clone and worktree, or else a folder."""

    id: str
    label: str


class Ending(Shape):
    """How a last turn ended. `at_ms` is by its host's clock, and rises with each turn."""

    state: EndState
    at_ms: int
    reply: str | None = None
    """The start of its reply or of its error, if the host allows content search."""


class MovedFrom(Shape):
    """The thread, or else the chat, on another machine that a chat is a branch of."""

    host_id: str
    host_label: str
    thread_id: str | None = None
    source_home_id: str | None = None
    session_key: str | None = None


class MovedTo(Shape):
    """A branch on another machine."""

    host_id: str
    host_label: str
    session_key: str


class Row(Shape):
    """One thread. These fields are all that the catalog ever tells of it."""

    thread_id: str
    status: str
    """It is `idle`, `active`, `notLoaded` or `systemError`."""
    archived: bool
    can_continue: bool
    can_archive: bool
    name: str | None = None
    cwd: str | None = None
    created_at: int | None = None
    updated_at: int | None = None
    recency_at: int | None = None
    source: str | None = None
    model_provider: str | None = None
    cli_version: str | None = None
    git_branch: str | None = None
    session_key: str | None = None
    active_flags: list[str] = []
    newer_than_branch: bool = False
    blocked: dict[str, str] = {}
    """The reason against `continue`, and the one against `archive`."""
    activity: Activity | None = None
    """What is seen of a `notLoaded` thread from outside."""
    snippet: str | None = None
    source_home_id: str | None = None
    """Only a host that has several homes names one, and any host that of another agent."""
    branches: int = 0
    """How many it has. `sessions.list` gives them, and `session_key` is the one to continue."""
    can_reply: bool = False
    pinned: bool = False
    resume_command: str | None = None
    """It opens a session of another agent than Codex in a terminal. A list leaves it out."""
    moved_to: list[MovedTo] = []
    """Only `sessions.catalog.get` gives them, the last used first."""
    project: Project | None = None
    """Only the rows that the overview is made from have this and `ending`."""
    ending: Ending | None = None
    catalog_id: str | None = None
    """Only a search result has this and those that follow."""
    score: float | None = None
    """It is from 0 to 1, and can be compared across hosts."""
    matches: int = 0
    """How many items match. It is 0 for a result that matches only by meaning."""
    hits: list[Hit] = []
    folded: list[Folded] = []
    model: str | None = None

    @property
    def is_running(self) -> bool:
        return self.status == "active" or self.activity == "running"


class HostError(Shape):
    code: str
    message: str


class HomeStatus(Shape):
    """One of a host's homes. If it has an `error`, the host's page lacks its rows."""

    id: str
    label: str
    error: HostError | None = None


class Host(Shape):
    """One machine's page of rows, or why there is none. It has `homes` if it has several."""

    host_id: str
    label: str
    kind: str
    connected: bool
    sessions: list[Row]
    node_id: str | None = None
    next_cursor: str | None = None
    indexing: bool = False
    """Rows may be missing. In a list they are older ones, and the cursor goes on to them."""
    progress: IndexProgress | None = None
    """A search has it while it is `indexing`."""
    notice: str | None = None
    """It says what a search left out, on a host that runs an older release."""
    folders: list[str] = []
    homes: list[HomeStatus] = []
    error: HostError | None = None


class Catalog(Shape):
    id: str
    label: str
    capabilities: JsonObject
    hosts: list[Host]


class Item(Shape):
    """One step of a transcript. `raw` is the item as its agent gave it."""

    id: str
    type: str
    """It is `userMessage`, `agentMessage`, `reasoning`, `toolCall`, `toolResult` or `other`."""
    raw: JsonObject
    turn_id: str | None = None
    text: str | None = None
    truncated: bool = False
    view: ItemView | None = None


class Turn(Shape):
    id: str
    status: str
    started_at: int | None = None
    completed_at: int | None = None
    error: str | None = None
    """Why it failed."""


class Transcript(Shape):
    """A page, newest first. `next_cursor` leads to older items, `backwards_cursor` to newer."""

    host_id: str
    label: str
    thread_id: str
    items: list[Item]
    turns: list[Turn]
    next_cursor: str | None = None
    backwards_cursor: str | None = None
    match_id: str | None = None
    catalog_id: CatalogId = CATALOG_ID
    """It tells whose `raw` items they are."""


class ExportPart(Shape):
    """The texts of all parts, joined, are the file. `items` counts those written so far."""

    text: str
    items: int
    next_cursor: str | None = None


class Why(Shape):
    host_id: str
    thread_id: str
    cause: Cause
    explanation: str


class Match(Shape):
    host_id: str
    thread_id: str
    source_home_id: str | None = None

    @property
    def thread(self) -> ThreadRef:
        return ThreadRef(self.thread_id, self.source_home_id)


class Descendant(Shape):
    thread_id: str
    name: str | None = None


class SubAgent(Shape):
    """Its parent is the thread that was asked about, or another sub-agent."""

    thread_id: str
    parent_thread_id: str
    name: str
    state: SubAgentState


class Reply(Shape):
    """A message for a session that another Codex holds. Its `id` is its idempotency key.

    One that is `returned` never ran, because that Codex closed the session or dropped it.
    """

    id: str
    message: str
    state: Literal["waiting", "taken", "withdrawn", "returned"]
    sent_at: int
    turn_id: str | None = None
    """The turn that took it, which has the answer."""


class UsageLimit(Shape):
    name: str
    used_percent: float
    window_minutes: int | None = None
    resets_at: int | None = None
    home: str | None = None
    """The label of the home whose login it is, if the host has several."""


class Usage(Shape):
    """It has no limits if Codex gives none, or if the host does not answer."""

    host_id: str
    label: str
    limits: list[UsageLimit]
