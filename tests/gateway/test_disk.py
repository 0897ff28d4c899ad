"""A disk that is full, read-only or damaged gives a clear error, and loses nothing."""

import os
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import psutil
import pytest

from pilothouse import RunUpdate
from tests.kit.steps import ending, hold, next_of, on_both_hosts, refused, said, say

# No file may be written to. Python ignores the signal that comes with the error.
WITH_NO_ROOM = ("/bin/sh", "-c", 'ulimit -f 0 && exec "$@"', "sh")


@contextmanager
def no_room(program):
    process = psutil.Process(program.process.pid)
    before = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    process.rlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    """SQLite's own two side files come and go."""
    files = (path for path in folder.iterdir() if path.suffix not in (".db-wal", ".db-shm"))
    return {path.name: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits a running process.")
@on_both_hosts
async def test_a_disk_that_fills_in_mid_turn(gateway, client, key, source, model):
    idle = await client.continue_thread(source.id, fresh=True)
    with client.updates(key) as updates:
        await hold(client, key, updates)
        with no_room(gateway):
            model.release.set()
            await gateway.printed("Make room")
            with refused("STORAGE_FAILED", "Make room"):
                await client.send(idle, "Refused", run_id="once")
            assert "So far" in await said(client, key)

        assert (await next_of(updates, RunUpdate)).delta_text == " Released."
        assert (await ending(updates)).state == "final"

    assert "So far Released." in await said(client, key)
    assert (await client.send(idle, "Accepted", run_id="once")).status == "started"
    assert (await said(client, idle, "user"))[1:] == ["Accepted"]


async def test_damage_while_running_stops_all_writing(gateway, client, key):
    await say(client, key, "Hello")
    database = gateway.state / "pilothouse.db"
    with closing(sqlite3.connect(database)) as sql:
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    database.write_bytes(damaged := b"junk" * 2000)

    with refused("STORAGE_FAILED", "damaged.*Restore it"):
        await client.send(key, "Refused")

    await gateway.stop()
    assert database.read_bytes() == damaged


async def test_a_start_or_a_backup_with_nowhere_to_write(gateway, client, tmp_path):
    async def refusal(prefix, *arguments):
        gateway.prefix = prefix
        outcome = await gateway.cli(*arguments)
        assert (outcome.status, outcome.err.count("\n")) == (1, 1), outcome.err
        assert (contents(gateway.state), set(tmp_path.iterdir())) == before
        return outcome.err

    await gateway.stop()
    before = contents(gateway.state), set(tmp_path.iterdir())
    node = "node", "run", "--url", gateway.url, "--token", "unused"

    assert "Make room" in await refusal(WITH_NO_ROOM, "gateway")
    assert "Make room" in await refusal(WITH_NO_ROOM, *node)
    assert "has room" in await refusal(WITH_NO_ROOM, "backup", str(tmp_path / "copy"))
    with read_only(gateway.state) as prefix:
        assert str(gateway.state) in await refusal(prefix, "gateway")


@contextmanager
def read_only(folder):
    """Give the prefix of a command that cannot write there. Root ignores a folder's mode."""
    if os.geteuid():
        folder.chmod(0o500)
        try:
            yield ()
        finally:
            folder.chmod(0o700)
        return
    mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    prefix = "unshare", "-rm", "sh", "-c", mount, str(folder)
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("Root needs a mount namespace for a read-only folder, and none can be made.")
    yield prefix
