"""Bringing the index into line with the agents' files, a slice at a time. It runs in the worker.

The full-text index is committed first, and then the ledger. Each document is labelled with its
commit, so that one which the ledger never heard of can be taken back after a crash.
"""

import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import tantivy

from pilothouse.agents.records import (
    About,
    Checkpoint,
    Named,
    Records,
    Text,
    ThreadFile,
    Tokens,
    Undone,
)
from pilothouse.agents.titles import excerpt, prompt_title
from pilothouse.search import schema, words
from pilothouse.search.ledger import IndexedThread, Ledger

_WRITER_BYTES = 64_000_000
_PURGE_EVERY_SECONDS = 3600
_LONGEST_NAME = 500


class _Job(NamedTuple):
    home_id: str
    file: ThreadFile
    name: str | None


class Indexer:
    def __init__(self, folder: Path, *, anew: bool = False) -> None:
        self._ledger, self._index = _create(folder) if anew else _open(folder)
        self.state = self._ledger.state()
        self._threads = {(each.home_id, each.thread_id): each for each in self._ledger.threads()}
        self._homes: Mapping[str, Records] = {}
        self._jobs: deque[_Job] = deque()
        self._gone: list[IndexedThread] = []
        self._unreadable: set[ThreadFile] = set()
        self._open_writer: tantivy.IndexWriter | None = None
        self._is_changed = False
        self.total = 0
        self.lacks_a_home = False

    @property
    def left(self) -> int:
        """Count the threads that a search would not find as they are."""
        return len(self._jobs)

    @property
    def bytes_left(self) -> int:
        known = (self._threads.get((job.home_id, job.file.thread_id)) for job in self._jobs)
        return sum(job.file.size for job in self._jobs) - sum(
            thread.file.size for thread in known if thread and thread.is_whole
        )

    @property
    def has_work(self) -> bool:
        return bool(self._jobs or self._gone or self.state.purge_below)

    def scan(self, homes: Mapping[str, Records]) -> None:
        """A home that cannot be listed just now keeps what it has."""
        jobs, unseen = [], dict(self._threads)
        self._homes, self.total, self.lacks_a_home = homes, 0, False
        for home_id, records in homes.items():
            try:
                files, names = list(records.scan()), records.names()
            except OSError as error:
                self.lacks_a_home |= not isinstance(error, FileNotFoundError)  # Not yet made.
                unseen = {key: each for key, each in unseen.items() if key[0] != home_id}
                continue
            self.total += len(files)
            for file in files:
                known = unseen.pop((home_id, file.thread_id), None)
                kept = known.name if known else None
                name = kept if names is None else _name(names.get(file.thread_id))
                is_current = known and known.is_whole and (known.file, known.name) == (file, name)
                if not (is_current or file in self._unreadable):
                    jobs.append(_Job(home_id, file, name))
        self._jobs = deque(sorted(jobs, key=lambda job: job.file.modified_ns, reverse=True))
        self._gone = list(unseen.values())
        self._plan_purge()

    def work(self, seconds: float) -> None:
        """Index the newest of what is left, and commit that."""
        deadline = time.monotonic() + seconds
        while self._gone:
            self._forget(self._gone.pop())
            self.state.has_deleted_text = True
        while self._jobs and self._read(self._jobs[0], deadline):
            self._jobs.popleft()
            if time.monotonic() > deadline:
                break
        if not self._jobs:
            self._is_changed |= not self.state.was_complete
            self.state.was_complete = True
            if not self._is_changed:  # A search waits for what has changed, and not for this.
                self._purge(deadline)
        self._plan_purge()
        self._commit()

    def close(self) -> None:
        self._ledger.close()
        if self._open_writer:
            self._open_writer.wait_merging_threads()

    def _plan_purge(self) -> None:
        """A deleted document's words stay in its segment until all the rest of that has gone."""
        state, now = self.state, time.time()
        if state.has_deleted_text and abs(now - state.purged_at) > _PURGE_EVERY_SECONDS:
            state.purge_below, state.purged_at = state.last_thread_number + 1, now
            state.has_deleted_text = False

    def _purge(self, deadline: float) -> None:
        for old in [
            each for each in self._threads.values() if each.number < self.state.purge_below
        ]:
            if old.home_id in self._homes:
                self._forget(old)
                self._read(_Job(old.home_id, old.file, old.name), float("inf"))
            if time.monotonic() > deadline:
                return
        self._is_changed |= bool(self.state.purge_below)
        self.state.purge_below = 0

    def _read(self, job: _Job, deadline: float) -> bool:
        """Say whether the thread was read to its end."""
        thread = self._threads.get((job.home_id, job.file.thread_id))
        checkpoint = self._ledger.checkpoint(thread.number) if thread else None
        try:
            for record in self._homes[job.home_id].read(job.file, checkpoint):
                if isinstance(record, About):
                    thread = self._begin(job, record, thread)
                elif isinstance(record, Named):
                    job = job._replace(name=_name(record.name))
                elif isinstance(record, Checkpoint) and thread:
                    has_moved, checkpoint = record.state != checkpoint, record.state
                    if has_moved and time.monotonic() > deadline:
                        self._save(thread, job, checkpoint, is_whole=False)
                        return False
                elif thread:
                    self._take(thread, record)
            if thread:
                self._save(thread, job, checkpoint, is_whole=True)
        except (OSError, UnicodeError) as error:  # The ledger cannot hold every path.
            self._give_up(job, thread, error)
        return True

    def _give_up(self, job: _Job, thread: IndexedThread | None, error: Exception) -> None:
        if thread:
            self._forget(thread)
            # If it has just been deleted, no later scan will tell.
            self.state.has_deleted_text |= isinstance(error, FileNotFoundError)
        if getattr(error, "errno", None) is None:  # An error of the system's may pass.
            self._unreadable.add(job.file)

    def _begin(self, job: _Job, about: About, old: IndexedThread | None) -> IndexedThread:
        if old:
            self._forget(old)
        self.state.last_thread_number += 1
        thread = IndexedThread(self.state.last_thread_number, job.home_id, job.file, about)
        thread.active_at = about.created_at
        self._threads[job.home_id, job.file.thread_id] = thread
        return thread

    def _take(self, thread: IndexedThread, record: Text | Tokens | Undone | Checkpoint) -> None:
        match record:
            case Text() if not (record.is_inherited and thread.about.parent_id):
                self._add(thread, record)
                thread.active_at = max(thread.active_at, record.at)
                if record.kind == "prompt" and not thread.prompt_title:
                    thread.prompt_title = prompt_title(record.text)
            case Tokens(model=model):
                self._ledger.add_tokens(thread, record)
                if thread.models[-1:] != (model,) and not record.is_inherited:
                    thread.models = (*(each for each in thread.models if each != model), model)
            case Undone(turn_ids):
                for turn_id in turn_ids:
                    self._writer.delete_documents_by_term(
                        schema.LABEL, f"{thread.number} {turn_id}"
                    )

    def _add(self, thread: IndexedThread, text: Text) -> None:
        pointer = schema.Pointer(text.kind, text.turn_id, text.item_id, text.place)
        document = tantivy.Document()
        document.add_text(schema.TEXT, words.folded(text.text))
        document.add_unsigned(schema.SLOT, schema.slots_of(thread.number)[text.is_inherited])
        document.add_unsigned(schema.ORDER, thread.texts)
        document.add_text(schema.LABEL, schema.kind_label(text.kind))
        document.add_text(schema.LABEL, f"{thread.number} {text.turn_id}")
        document.add_text(schema.LABEL, self._commit_label)
        document.add_bytes(schema.POINTER, msgspec.msgpack.encode(pointer))
        self._writer.add_document(document)
        thread.texts += 1
        thread.has_inherited |= text.is_inherited

    def _save(
        self, thread: IndexedThread, job: _Job, checkpoint: bytes | None, *, is_whole: bool
    ) -> None:
        if job.name != thread.name:
            if thread.name:
                self._take(thread, Undone([""]))  # A title is in no turn.
            if job.name:
                self._add(thread, Text("title", job.name, "", "", 0, ""))
        thread.file, thread.name, thread.is_whole = job.file, job.name, is_whole
        self._ledger.put(thread, checkpoint, self.state.commit_number + 1)
        self._is_changed = True

    def _forget(self, thread: IndexedThread) -> None:
        slots = schema.slots_of(thread.number)
        self._writer.delete_documents_by_query(
            tantivy.Query.term_set_query(schema.SCHEMA, schema.SLOT, slots)
        )
        self._ledger.remove(thread.number)
        del self._threads[thread.home_id, thread.thread_id]
        self._is_changed = True

    @property
    def _commit_label(self) -> str:
        return f"commit {self.state.commit_number + 1}"

    @property
    def _writer(self) -> tantivy.IndexWriter:
        if self._open_writer is None:
            self._open_writer = self._index.writer(_WRITER_BYTES, num_threads=1)
            self._open_writer.delete_documents_by_term(schema.LABEL, self._commit_label)
        return self._open_writer

    def _commit(self) -> None:
        if self._is_changed:
            self._writer.commit()
            self.state.commit_number += 1
            self._ledger.commit(self.state)
            self._is_changed = False


def _open(folder: Path) -> tuple[Ledger, tantivy.Index]:
    """It is only a cache, so whatever is wrong with it, it is begun again."""
    with suppress(OSError, ValueError, sqlite3.Error):
        ledger = Ledger(folder)
        try:
            ledger.state()
            return ledger, schema.open_index(folder)
        except BaseException:
            ledger.close()
            raise
    return _create(folder)


def _create(folder: Path) -> tuple[Ledger, tantivy.Index]:
    """Any other folder beside ours is of another version."""
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    for old in folder.parent.iterdir():
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    folder.mkdir()
    index = schema.open_index(folder, create=True)
    return Ledger(folder, create=True), index


def _name(given: str | None) -> str | None:
    return excerpt(given or "", _LONGEST_NAME) or None
