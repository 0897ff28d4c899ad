"""The rules for a row: what it tells of a thread, and what it allows."""

from collections.abc import Sequence

from msgspec.structs import replace

from pilothouse.agents.home import Listed
from pilothouse.config.schema import Config
from pilothouse.errors import Reason
from pilothouse.protocol.catalog import CATALOG_ID, Row, catalog_of
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.bindings import Bindings


def status_block(status: str) -> Reason | None:
    if status == "active":
        return Reason.THREAD_ACTIVE
    return Reason.THREAD_ERROR if status == "systemError" else None


def is_open_elsewhere(listed: Listed) -> bool:
    """We load no source, so one that our App Server has is another client's."""
    return listed.summary.status != "notLoaded" or listed.activity in ("running", "open")


def archive_block(status: str, branches: Sequence[Binding]) -> Reason | None:
    # The first turn of a pending branch still has to fork this thread.
    pending = any(not (branch.committed or branch.parent) for branch in branches)
    return status_block(status) or (Reason.BRANCH_PENDING if pending else None)


def chat_among(branches: Sequence[Binding]) -> Binding | None:
    """Give the last used of the branches that have their whole source, and still their worktree."""
    whole = (
        each
        for each in reversed(branches)
        if not (each.source and each.source.is_cut) and (not each.in_worktree or each.has_folder)
    )
    return max(whole, key=lambda each: each.used_at, default=None)


def only_to_read(row: Row) -> Row:
    """No operation finds an archived thread, or one in the agent's own home."""
    blocked = dict.fromkeys(("continue", "archive"), Reason.NOT_FOUND.value)
    return replace(row, can_continue=False, can_archive=False, can_reply=False, blocked=blocked)


def row_in(home_id: str, listed: Listed, bindings: Bindings, config: Config) -> Row:
    thread = home_id, listed.summary.id
    found = row(listed, bindings.of_source(*thread), bindings.runs_on(*thread), config)
    if catalog_of(home_id) != CATALOG_ID:
        found.can_archive = found.can_reply = False
        found.blocked["archive"] = Reason.SESSION_READ_ONLY
    return found


def row(
    listed: Listed, branches: Sequence[Binding], runs_here: Binding | None, config: Config
) -> Row:
    summary, supervision = listed.summary, config.codex.supervision.enabled
    chat = chat_among(branches) or runs_here
    new_branch_block = status_block(summary.status) if supervision else Reason.SUPERVISION_DISABLED
    bound = Reason.BINDING_ACTIVE if runs_here else None
    activity = listed.activity if summary.status == "notLoaded" else None
    held = Reason.OPEN_ELSEWHERE if activity in ("running", "open") else None
    blocked: dict[str, str] = {}
    if reason := bound or (None if chat else new_branch_block):
        blocked["continue"] = reason
    unlisted = None if listed.is_source else Reason.NOT_FOUND
    if reason := bound or unlisted or archive_block(summary.status, branches) or held:
        blocked["archive"] = reason
    return Row(
        thread_id=summary.id,
        status=summary.status,
        archived=False,
        can_continue="continue" not in blocked,
        can_archive="archive" not in blocked,
        name=summary.shown_title(config.codex.session_catalog.prompt_titles),
        cwd=summary.cwd,
        created_at=summary.created_at,
        updated_at=summary.updated_at,
        recency_at=summary.recency_at,
        source=summary.source,
        model_provider=summary.model_provider,
        cli_version=summary.cli_version,
        git_branch=summary.git_branch,
        session_key=chat.chat_key if chat else None,
        active_flags=["waitingOnApproval"]
        if listed.waits_in_terminal and summary.status == "notLoaded"
        else list(summary.active_flags),
        newer_than_branch=bool(chat and chat.source_is_newer),
        blocked=blocked,
        activity=activity,
        branches=len(branches),
        pinned=summary.pinned,
        can_reply=supervision and listed.is_source and not runs_here and is_open_elsewhere(listed),
    )
