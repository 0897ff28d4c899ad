"""What a host does about errors that pass."""

import errno
from types import SimpleNamespace

import pytest

from pilothouse.config.schema import Config, Document
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.finding import Finder
from pilothouse.search.query import parse
from pilothouse.search.reader import Reader
from pilothouse.search.searcher import Searcher
from pilothouse.state import StateFolder


async def test_one_failed_read_does_not_have_the_index_built_again(files, index, monkeypatch):
    files.add("a", "word")
    index.catch_up()
    orders = []

    async def homes():
        return index.homes

    async def catch_up(_homes, *, anew):
        orders.append(anew)

    def fail_once(*_):
        monkeypatch.undo()
        raise OSError(errno.EMFILE, "Too many open files")

    searcher = Searcher(index.folder.parent, homes, None)
    searcher.updater.catch_up = catch_up
    monkeypatch.setattr(Reader, "find", fail_once)

    progress, (results, _) = await searcher.find(parse("word"), 0, 1)

    assert (progress, len(results), any(orders)) == (None, 1, False)


class Home:
    def __init__(self, home_id):
        self.id, self.ask = home_id, lambda: None

    async def records(self):
        self.ask()
        return f"files of {self.id}"


class Homes(list):
    def __init__(self):
        super().__init__([Home("default"), Home("shared")])
        self.default, *self.further = self
        self.agent = Home("agent")
        self.listed = self.copy


@pytest.fixture
def host(tmp_path):
    config = SimpleNamespace(current=Config(tmp_path, Document()))
    host = SimpleNamespace(homes=Homes())
    state = StateFolder(tmp_path)
    host.finder = Finder(config, host.homes, None, None, state, None, by_default=True)
    return host


async def test_a_home_stays_in_the_index_while_its_server_is_away(host):
    def refuse():
        raise RefusedError(reason, "Not now.")

    before = await host.finder._records()
    host.homes[1].ask = refuse

    reason = Reason.APP_SERVER_UNAVAILABLE
    assert await host.finder._records() == before
    reason = Reason.CONTENT_SEARCH_DISABLED
    assert "shared" not in await host.finder._records()


async def test_a_search_that_is_under_way_cannot_bring_back_an_erased_index(host):
    host.homes[1].ask = lambda: setattr(host.finder, "_by_default", False)

    with pytest.raises(RefusedError):
        await host.finder._records()
