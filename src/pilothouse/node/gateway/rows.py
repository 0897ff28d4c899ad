"""The rows that a node lists, made safe to pass on."""

from pilothouse.agents.index import STATUSES
from pilothouse.agents.titles import reply_start
from pilothouse.errors import Reason
from pilothouse.host.interfaces import ListQuery
from pilothouse.protocol import node_catalog
from pilothouse.protocol.catalog import Ending, HomeStatus, HostError, Project, Row
from pilothouse.protocol.projects import of_folder
from pilothouse.protocol.refusals import node_failed
from pilothouse.text import fold, one_line

READ_ONLY = node_catalog.Allowed(
    dict.fromkeys(("continue", "archive"), Reason.HOST_READ_ONLY.value)
)


def wanted(sent: list[Row], query: ListQuery, *, heeds_project: bool = False) -> list[Row]:
    """A node may know fewer filters than we do, or match more than titles."""
    if len(sent) > query.limit:
        raise node_failed("sent more than was asked for")
    needle = fold(one_line(query.search or ""))
    found = {
        (row.thread_id, row.source_home_id): row
        for row in sent
        if needle in fold(row.name or "")
        and query.cwd in (None, row.cwd)
        and (row.is_running or not query.running)
        and (query.thread_ids is None or row.thread_id in query.thread_ids)
        and (heeds_project or query.project in (None, of_folder(row.cwd).id))
    }
    return list(found.values())


def checked(row: node_catalog.NodeRow, allowed: node_catalog.Allowed = READ_ONLY) -> Row:
    def words(text: str | None) -> str | None:
        return one_line(text or "") or None

    def seconds(time: float | None) -> int | None:
        return None if time is None else int(time)

    return Row(
        thread_id=row.thread_id,
        status=row.status if row.status in STATUSES else "notLoaded",
        archived=False,
        can_continue="continue" not in allowed.blocked,
        can_archive="archive" not in allowed.blocked,
        name=words(row.name) or words(row.fallback_name),
        cwd=row.cwd or None,
        created_at=seconds(row.created_at),
        updated_at=seconds(row.updated_at),
        recency_at=seconds(row.recency_at or row.updated_at),
        source=words(row.source),
        model_provider=words(row.model_provider),
        cli_version=words(row.cli_version),
        git_branch=words(row.git_branch),
        active_flags=row.active_flags,
        blocked={k: one_line(v) for k, v in allowed.blocked.items() if k in READ_ONLY.blocked},
        session_key=words(allowed.session_key),
        newer_than_branch=allowed.newer_than_branch,
        branches=allowed.branches,
        can_reply=allowed.can_reply,
        activity=row.activity,
        source_home_id=words(row.source_home_id),
        pinned=row.pinned,
        resume_command=words(row.resume_command),
        project=row.project and Project(label(row.project.id), label(row.project.label)),
        ending=row.ending and _ending(row.ending),
    )


def _ending(sent: Ending) -> Ending:
    return Ending(sent.state, min(max(sent.at_ms, 0), 2**53), reply_start(sent.reply or "") or None)


def homes(sent: list[HomeStatus]) -> list[HomeStatus]:
    def plain(error: HostError) -> HostError:
        return HostError(label(error.code), one_line(error.message[: node_catalog.LONG]))

    return [
        HomeStatus(label(home.id), label(home.label), home.error and plain(home.error))
        for home in sent
    ]


def label(text: str) -> str:
    return one_line(text)[:100]
