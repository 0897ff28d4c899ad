"""Steps that the tests of a runner's work with Git share."""

import itertools

from pilothouse.protocol.journal import ChatOpened
from pilothouse.protocol.methods.changes import ListChanges, RestoreFiles
from pilothouse.protocol.methods.operations import Create
from pilothouse.protocol.methods.publishing import Commit
from pilothouse.protocol.methods.worktrees import RemoveWorktree
from tests.kit.repository import Repo

POEM = "".join(f"Line {number}\n" for number in range(20))


_numbers = itertools.count()


async def turn(host, key, repo, script):
    run = await host.turn(key, f"run-{next(_numbers)}")
    repo.sh(script)
    run.end()
    await host.next(where=lambda ended: ended.run_id == run.id)
    return run.id


async def changes(host, key, run_id=None):
    found = await host.perform(ListChanges(run_id, chat_key=key))
    return {each.path: (each.status, each.added, each.removed) for each in found.files}


def restore(host, key, run_id, *paths):
    return host.perform(RestoreFiles(run_id, list(paths) or None, chat_key=key))


def script(repo, name, text):
    repo.write({name: f"#!/bin/sh\n{text}\n"})
    (repo.path / name).chmod(0o755)


def commit(host, key, *paths, seen=None):
    return host.perform(Commit("Work\r\n", list(paths) or None, seen, chat_key=key))


async def start(host, repo, **options):
    """Give a new chat's key, its worktree, and what it was told."""
    key = await host.perform(Create(str(repo.path), worktree=True, **options))
    told = (await host.next(ChatOpened)).messages[0].text
    return key, Repo.at(host.bindings.get(key).cwd), told


def remove(host, tree, **options):
    return host.perform(RemoveWorktree(str(tree.path), **options))
