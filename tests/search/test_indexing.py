import shutil
from collections import namedtuple

import pytest
import tantivy

from pilothouse.agents.records import Tokens, Undone
from pilothouse.search import indexer, ledger, schema
from pilothouse.search.orders import Order
from pilothouse.search.reader import Reader
from pilothouse.search.worker import Worker


def test_only_what_is_new_is_read_and_what_is_undone_goes(files, index):
    files.add("a", "first", "regretted", Tokens(1000, "m", 10, 4, 1))
    assert index.ids("regretted") == ["a"]
    index.restart()
    files.read_records = 0

    files.add("a", Undone(["turn-2"]), "third", Tokens(1700, "m", 5, 0, 2))
    for name in ("Old name", "New title"):
        files.named["a"] = name
        index.catch_up()

    assert (index.ids("first third title"), files.read_records) == (["a"], 3)
    assert index.ids("regretted") == index.ids("old") == []
    assert index.results("title")[0].hits[0].snippet == "New title"
    files.named["a"] = "The third"
    assert [(each.matches, len(each.hits)) for each in index.results("third")] == [(1, 2)]
    (row,) = Reader(index.folder).tokens(0, 2000)
    assert row[2:] == (900, "m", 15, 4, 3)


def test_the_newest_comes_first_and_a_kill_between_two_commits_doubles_nothing(
    files, index, monkeypatch
):
    files.add("old", "word", days_ago=9)
    files.add("new", "word", "word", Tokens(0, "m", 1, 0, 0))
    index.indexer.scan(index.homes)
    for _ in range(2):
        index.indexer.work(0)
    assert [each.thread_id for each in ledger.Ledger(index.folder).threads()] == ["new"]

    with monkeypatch.context() as patch:
        patch.setattr(ledger.Ledger, "commit", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index.indexer.work(60)
    index.restart()

    assert [each.matches for each in index.results("word")] == [2, 1]
    assert [row.input for row in Reader(index.folder).tokens(0, 1)] == [1]


def test_a_deleted_threads_words_leave_the_files_of_the_index(files, index):
    files.add("kept", "ordinary")
    files.add("deleted", "secretword")
    index.catch_up()

    del files.threads["deleted"]

    assert (index.ids("secretword"), index.ids("ordinary")) == ([], ["kept"])
    index.restart()
    searcher = tantivy.Index.open(str(index.folder)).searcher()
    assert searcher.doc_freq(schema.TEXT, "secretword") == 0
    assert not any(b"secretword" in file.read_bytes() for file in index.folder.iterdir())


def test_a_home_that_cannot_be_listed_keeps_its_threads(files, index, monkeypatch):
    files.add("a", "word")
    index.catch_up()

    monkeypatch.setattr(files, "scan", lambda: open("/no/such/home"))  # noqa: SIM115, PTH123

    assert index.ids("word") == ["a"]


@pytest.mark.parametrize("name", ["threads.db", "meta.json", "*.term", "another version"])
def test_a_damaged_index_is_built_again(name, files, index):
    files.add("a", "word")
    index.catch_up()
    index.indexer.close()
    for file in index.folder.glob(name):
        file.write_bytes(b"damaged" * 100)
    if name == "another version":
        index.folder.rename(index.folder.with_name("0"))

    index.indexer = indexer.Indexer(index.folder)

    assert index.ids("word") == ["a"]
    assert list(index.folder.parent.iterdir()) == [index.folder]


def test_a_full_disk_stops_the_indexer_until_there_is_room(files, tmp_path, monkeypatch):
    worker, order = Worker(tmp_path / "search" / "1"), Order(1, {"default": files})
    files.add("a", "word")
    list(worker.obey(order))
    files.add("b", "word")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1000))
        (report,) = worker.obey(order)

    assert (report.progress.done, "nearly full" in report.progress.fault) == (1, True)
    assert [report.is_complete for report in worker.obey(order)] == [True]
    assert files.read_records == 4
    worker.close()
