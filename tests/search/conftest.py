"""The real indexer and reader, in this process, on threads that are only lists of records."""

import time
from dataclasses import dataclass, field

import pytest

from pilothouse.agents.records import About, Checkpoint, Text, ThreadFile
from pilothouse.search.indexer import Indexer
from pilothouse.search.query import parse
from pilothouse.search.reader import Reader
from pilothouse.search.searcher import Searcher

DAY = 86400


@dataclass
class Files:
    threads: dict = field(default_factory=dict)
    named: dict = field(default_factory=dict)
    archived: set = field(default_factory=set)
    read_records: int = 0

    def add(self, thread_id, *said, days_ago=0, **about):
        """Each is a prompt, a kind with a text, or a record."""
        at = int(time.time() - days_ago * DAY)
        records = self.threads.setdefault(thread_id, [About(at, "cli", **about)])
        for each in said:
            if isinstance(each, str | tuple):
                kind, text, *inherited = ("prompt", each) if isinstance(each, str) else each
                n = len(records)
                each = Text(kind, text, f"turn-{n}", f"item-{n}", at, str(n), *inherited)
            records.append(each)

    def scan(self):
        for name, records in self.threads.items():
            yield ThreadFile(name, name, len(records), records[0].created_at, name in self.archived)

    def names(self):
        return self.named

    def read(self, file, checkpoint):
        start = int(checkpoint or 0)
        for n, record in enumerate(self.threads[file.thread_id][start:], start + 1):
            self.read_records += 1
            yield from (record, Checkpoint(str(n).encode()))

    def texts(self, file, places):
        return [self.threads[file.thread_id][int(place)].text for place in places]


class Index:
    def __init__(self, folder, files):
        self.folder, self.homes = folder, {"default": files}
        self.indexer = Indexer(folder)

    def catch_up(self):
        self.indexer.scan(self.homes)
        self.indexer.work(60)
        while self.indexer.has_work:
            self.indexer.work(60)

    def restart(self):
        self.indexer.close()
        self.indexer = Indexer(self.folder)

    def results(self, text, page=50):
        self.catch_up()
        reader, found = Reader(self.folder), []
        has_more = True
        while has_more:
            results, has_more = reader.find(self.homes, parse(text), len(found), page)
            found += results
        return found

    def ids(self, text, **options):
        return [result.thread.thread_id for result in self.results(text, **options)]


@pytest.fixture
def files():
    return Files()


@pytest.fixture
def index(tmp_path, files):
    index = Index(Searcher(tmp_path / "search", None, None).folder, files)
    yield index
    index.indexer.close()
