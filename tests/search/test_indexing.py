import errno
import shutil
import subprocess
import sys
from collections import namedtuple

import pytest
import tantivy

from pilothouse.agents.records import Tokens, Undone
from pilothouse.search import indexer, ledger, schema
from pilothouse.search.orders import Order
from pilothouse.search.reader import Reader
from pilothouse.search.searcher import Searcher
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


def failing(number):
    def fail(*_):
        raise OSError(number, "It failed")

    return fail


@pytest.mark.parametrize("goes_while_read", [False, True])
def test_a_deleted_threads_words_leave_the_files_of_the_index(
    goes_while_read, files, index, monkeypatch
):
    files.add("kept", "ordinary")
    files.add("deleted", "secretword")
    index.catch_up()

    if goes_while_read:
        files.add("deleted", "more")
        index.indexer.scan(index.homes)
        with monkeypatch.context() as patch:
            patch.setattr(files, "read", failing(errno.ENOENT))
            index.indexer.work(60)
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


def test_a_search_is_partial_while_a_home_may_not_be_listed(files, tmp_path, monkeypatch):
    worker, order = (
        Worker(Searcher(tmp_path / "search", None, None).folder),
        Order(1, {"default": files}),
    )

    for number, is_complete in (errno.EACCES, False), (errno.ENOENT, True):
        monkeypatch.setattr(files, "scan", failing(number))
        assert [report.is_complete for report in worker.obey(order)] == [is_complete]
    worker.close()


def test_a_file_is_read_again_after_a_passing_error(files, index, monkeypatch):
    files.add("a", "word")
    with monkeypatch.context() as patch:
        patch.setattr(files, "read", failing(errno.EMFILE))
        assert index.ids("word") == []

    assert index.ids("word") == ["a"]


def test_a_path_that_is_not_unicode_costs_only_its_own_thread(files, index):
    files.add("caf\udce9", "word")
    files.add("plain", "word")

    assert index.ids("word") == ["plain"]


@pytest.mark.exhaustive
@pytest.mark.process
def test_a_worker_that_cannot_read_its_order_fails_and_so_is_not_started_again(tmp_path):
    command = (
        sys.executable,
        "-m",
        "pilothouse.search.worker",
        Searcher(tmp_path / "search", None, None).folder,
    )
    of_another_release = b"cpilothouse.search.orders\nRenamed\n."

    ended = subprocess.run(command, input=of_another_release, capture_output=True, check=False)

    assert (ended.returncode, b"Renamed" in ended.stderr) == (1, True)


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
    worker, order = (
        Worker(Searcher(tmp_path / "search", None, None).folder),
        Order(1, {"default": files}),
    )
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
