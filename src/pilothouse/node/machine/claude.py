"""The sessions of Claude Code, as an OpenClaw gateway asks for them."""

from pilothouse.host.catalog import LocalCatalog
from pilothouse.host.interfaces import ListQuery, ReadQuery
from pilothouse.protocol import node_claude
from pilothouse.protocol.catalog import CLAUDE_HOME_ID, Row, ThreadRef
from pilothouse.protocol.node_catalog import LONG, WORDS, length
from pilothouse.protocol.node_claude import Entries, Entry, Session, Sessions

_LONGEST_VERSION = 256


async def sessions(catalog: LocalCatalog, params: node_claude.ListParams) -> Sessions:
    query = ListQuery(params.limit, params.search_term, cursor=params.cursor, catalog_id="claude")
    page = await catalog.list_rows(query)
    return Sessions(list(map(_session, page.rows)), page.next_cursor)


async def entries(catalog: LocalCatalog, params: node_claude.ReadParams) -> Entries:
    thread = ThreadRef(params.thread_id, CLAUDE_HOME_ID)
    page = await catalog.read(ReadQuery(thread, params.limit, params.cursor))
    found = [Entry(item.type, item.text or "", uuid=item.id) for item in page.items]
    return Entries(params.thread_id, found, page.next_cursor)


def _session(row: Row) -> Session:
    def fitting(text: str | None, longest: int) -> str | None:
        return text if text and text.strip() and length(text) <= longest else None

    def milliseconds(seconds: int | None) -> int | None:
        return seconds and 1000 * seconds

    return Session(
        thread_id=row.thread_id,
        status="stored",
        archived=False,
        source="claude-desktop" if row.source == "claude-desktop" else "claude-cli",
        model_provider="anthropic",
        name=fitting(row.name, WORDS),
        cwd=fitting(row.cwd, LONG),
        created_at=milliseconds(row.created_at),
        updated_at=milliseconds(row.updated_at),
        recency_at=milliseconds(row.recency_at),
        cli_version=fitting(row.cli_version, _LONGEST_VERSION),
        git_branch=fitting(row.git_branch, WORDS),
    )
