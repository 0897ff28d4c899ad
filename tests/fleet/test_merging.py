import pytest

from pilothouse import RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ListQuery, RowPage
from pilothouse.node.gateway.merging import merged
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.refusals import node_failed


def lister_of(**times):
    """Each page lacks the rows that a filter dropped, here every seventh."""

    async def lister(query):
        if (every := times[query.catalog_id]) is None:
            raise node_failed("could not do that")
        end = (start := int(query.cursor or 0)) + query.limit
        rows = [
            Row("", "", False, False, False, recency_at=at) for at in every[start:end] if at % 7
        ]
        return RowPage(rows, str(end) if end < len(every) else None)

    return lister


@pytest.mark.parametrize("limit", [1, 3, 50, 100])
@pytest.mark.parametrize("claude", [range(0), range(601, 0, -6), range(899, 700, -2)])
async def test_two_lists_are_paged_as_one(limit, claude):
    codex, query, found = range(600, 0, -2), ListQuery(limit), []
    while query.cursor or not found:
        page = await merged(lister_of(codex=codex, claude=claude), query, Cursors(b"key"))
        assert len(page.rows) <= limit
        found += [row.recency_at for row in page.rows]
        query.cursor = page.next_cursor
    assert found == sorted((at for at in (*codex, *claude) if at % 7), reverse=True)


async def test_a_list_that_fails_is_named_and_costs_only_its_own_rows():
    page = await merged(lister_of(codex=None, claude=[1]), ListQuery(5), Cursors(b"key"))
    assert (len(page.rows), [home.label for home in page.homes if home.error]) == (1, ["Codex"])
    with pytest.raises(RefusedError):
        await merged(lister_of(codex=None, claude=None), ListQuery(5), Cursors(b"key"))
