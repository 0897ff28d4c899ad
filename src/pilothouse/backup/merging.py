"""Bringing a backup's database up to date with what must never be turned back.

The backup is `main`, and the database that it replaces is attached as `latest`. Where that one is
lost, an empty one stands in for it. Nobody is then let in, and nothing is granted or still to do.
"""

from pathlib import Path
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from pilothouse.chat import projection
from pilothouse.protocol.audit import DONE
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import Prompt, now_ms
from pilothouse.protocol.journal import ChatChanged, ChatOpened, notice
from pilothouse.store.gateway import audit, chats, marks, nodes
from pilothouse.store.host import runs
from pilothouse.store.host.binding import Binding, State
from pilothouse.store.host.journal import record

_PERMISSIONS = (
    "devices",
    "invitations",
    "node_invitations",
    "away",
    "push_subscriptions",
    "push_seed",
)
_WORK_TO_DO = ("outbox", "watches", "unheard", "channel_notes", "batches", "batch_steps")
_JOURNAL_SEQ = "SELECT seq FROM {}.sqlite_sequence WHERE name = 'journal'"
_HAS_BINDING = "chat_key IN (SELECT chat_key FROM main.bindings)"
_HAS_CHAT = "chat_key IN (SELECT key FROM main.chats)"
_OF_A_KEPT_SESSION = "(home_id != '' OR id IN (SELECT key FROM main.chats))"
_ON_A_NODE = f"host_id != '{LOCAL_HOST_ID}'"
_IN_A_NODES_CHAT = f"chat_key IN (SELECT key FROM latest.chats WHERE {_ON_A_NODE})"


def is_continued(sql: Connection) -> bool:
    """Say whether `latest` grew out of the backup, and was not begun afresh."""
    query = "SELECT 1 FROM main.secrets NATURAL JOIN latest.secrets WHERE name = 'cursors'"
    return sql.execute(query).fetchone() is not None


def is_outdated(sql: Connection) -> bool:
    """Say whether `latest` is the older of the two, and so may lack a revocation."""
    marks = ["SELECT max(at_ms) FROM {}.audit"]
    if is_continued(sql):
        marks.append(_JOURNAL_SEQ)
    return any(_number(sql, q.format("latest")) < _number(sql, q.format("main")) for q in marks)


def merge(sql: Connection, *, is_node: bool, continued: bool) -> None:
    for table in (*_PERMISSIONS, *_WORK_TO_DO):
        _replace_rows(sql, table)
    sql.execute("UPDATE main.epoch SET value = max(value, (SELECT value FROM latest.epoch))")
    # A folder may have served in both roles, so a gateway's tables are merged in a node's too.
    _merge_nodes(sql)
    _merge_node_chats(sql, continued=continued)
    _merge_marks(sql)
    _merge_audit(sql, continued=continued)
    _replace_rows(sql, "conversations", where=_HAS_CHAT)
    _add_rows(sql, "commands", where=_HAS_CHAT)
    _merge_journal(sql, is_node=is_node, continued=continued)
    _merge_bindings(sql, are_shown_elsewhere=is_node and continued)
    _merge_runs(sql)


def _merge_nodes(sql: Connection) -> None:
    """A node that only the backup knows may have been revoked, so it waits for approval."""
    for node in nodes.every(sql):
        nodes.save(sql, replace(node, paired=False, approved=[]))
    _add_rows(sql, "nodes", on_conflict="REPLACE")
    _add_rows(sql, "host_labels", on_conflict="REPLACE")


def _merge_node_chats(sql: Connection, *, continued: bool) -> None:
    """The nodes have not gone back in time, so their chats stay as they are, if that is known."""
    if not continued:
        for (host_id,) in sql.execute(
            f"SELECT host_id FROM followed WHERE {_ON_A_NODE}"
        ).fetchall():
            chats.set_followed_seq(sql, host_id, seq := _beyond_any_journal())
            list(projection.abandon(sql, host_id, seq))
        return
    _replace_rows(sql, "followed", among=_ON_A_NODE)
    _replace_rows(sql, "chats", among=_ON_A_NODE, bytes="0")  # Its triggers count them again.
    _replace_rows(sql, "requests", among=_ON_A_NODE)
    _add_rows(sql, "images", where=_IN_A_NODES_CHAT)
    shift = _number(sql, "SELECT max(position) FROM main.messages")
    _add_rows(sql, "messages", where=_IN_A_NODES_CHAT, position=f"position + {shift}")
    streaming = f"message IN (SELECT position FROM latest.messages WHERE {_IN_A_NODES_CHAT})"
    _add_rows(sql, "deltas", where=streaming, position="NULL", message=f"message + {shift}")


def _merge_marks(sql: Connection) -> None:
    """Codex's sessions have not gone back in time, so what was read since stays read."""
    saved = marks.every(sql)
    _add_rows(sql, "marks", on_conflict="REPLACE", where=_OF_A_KEPT_SESSION)
    for place, latest in marks.every(sql).items():
        if old := saved.get(place):
            marks.put(sql, place, replace(old, seen_ms=max(old.seen_ms, latest.seen_ms)))
    sql.execute(
        """REPLACE INTO main.read_until SELECT host_id, max(at_ms) FROM
        (SELECT * FROM main.read_until UNION SELECT * FROM latest.read_until) GROUP BY host_id"""
    )


def _merge_audit(sql: Connection, *, continued: bool) -> None:
    if continued:
        _replace_rows(sql, "audit")
    else:
        _add_rows(sql, "audit", id="NULL")
    restore = audit.Record("the command line", "restore", LOCAL_HOST_ID, detail="of a backup")
    restore.outcome = DONE
    audit.add(sql, restore)


def _merge_journal(sql: Connection, *, is_node: bool, continued: bool) -> None:
    """A node's gateway has not gone back in time, and must not take new entries for old ones."""
    seq = _number(sql, _JOURNAL_SEQ.format("latest"))
    if is_node:
        _replace_rows(sql, "journal", where="1" if continued else "0")
        seq = seq if continued else _beyond_any_journal()
    sql.execute("UPDATE main.sqlite_sequence SET seq = max(seq, ?) WHERE name = 'journal'", (seq,))


def _beyond_any_journal() -> int:
    """Give a position that leaves a gap, upon which a node tells its gateway of every chat afresh.

    No journal keeps up a thousand entries a second, so the clock is always ahead.
    """
    return now_ms()


def _merge_bindings(sql: Connection, *, are_shown_elsewhere: bool) -> None:
    """A gateway shows a node's chats as they are now, so there only the deleted ones come back."""
    saved, latest = (_bindings(sql, schema) for schema in ("main", "latest"))
    for key, old in saved.items():
        binding = _merged(old, latest.get(key))
        binding = replace(binding, in_doubt=binding.committed)
        query = "UPDATE main.bindings SET body = ? WHERE chat_key = ?"
        if not are_shown_elsewhere:
            record(sql, key, ChatChanged(binding.facts))
        elif key in latest:
            continue
        else:
            binding = replace(binding, known_turn_id=None)
            record(sql, key, ChatOpened(Path(binding.cwd).name, binding.facts, []))
        sql.execute(query, (msgspec.json.encode(binding), key))
    if are_shown_elsewhere:
        _add_rows(sql, "bindings", on_conflict="REPLACE", position="NULL")


def _merged(old: Binding, new: Binding | None) -> Binding:
    if not old.committed and new and new.committed and not new.adopted:
        # Its first turn came after the backup, so the chat shows only what it started from.
        base = new.base
        shown = (base.end_turn_id) if base and base.is_full else None
        return replace(new, known_turn_id=shown)
    if not old.committed:  # The thread that it names would be deleted as a stray.
        old = replace(old, state=State.PENDING, thread_id=None, forking_at=None)
    if new is None:
        return replace(old, grants=frozenset(), choices=replace(old.choices, exceeds=False))
    return replace(old, grants=old.grants & new.grants, choices=new.choices)


def _bindings(sql: Connection, schema: str) -> dict[str, Binding]:
    rows = sql.execute(f"SELECT chat_key, body FROM {schema}.bindings").fetchall()
    return {key: msgspec.json.decode(body, type=Binding) for key, body in rows}


def _merge_runs(sql: Connection) -> None:
    """Every key that was used stays used, and a message waits only if it is known to wait still."""
    _add_rows(sql, "runs", where=_HAS_BINDING)
    _add_rows(sql, "replies", on_conflict="REPLACE")
    no_longer_queued = """SELECT chat_key, run_id, prompt FROM main.queue
        WHERE (chat_key, run_id) NOT IN (SELECT chat_key, run_id FROM latest.queue)
          AND (chat_key, run_id) NOT IN (SELECT chat_key, run_id FROM main.runs)
        ORDER BY position"""
    for key, run_id, prompt in sql.execute(no_longer_queued).fetchall():
        runs.spend_key(sql, key, run_id)
        text = msgspec.json.decode(prompt, type=Prompt).text
        words = "This was queued when the backup was made. It may have run, so it is not sent:"
        record(sql, key, notice(f"{words} {text}"))
    _replace_rows(sql, "queue", where=_HAS_BINDING)


def _replace_rows(
    sql: Connection, table: str, *, among: str = "1", where: str = "1", **values: str
) -> None:
    sql.execute(f"DELETE FROM main.{table} WHERE {among}")
    _add_rows(sql, table, where=f"{among} AND {where}", **values)


def _add_rows(
    sql: Connection, table: str, *, where: str = "1", on_conflict: str = "IGNORE", **values: str
) -> None:
    """Copy rows of `latest`. `values` gives SQL for the columns that are not to be copied."""
    columns = [name for (name,) in sql.execute("SELECT name FROM pragma_table_info(?)", (table,))]
    selected = ", ".join(values.get(column, column) for column in columns)
    sql.execute(
        f"""INSERT OR {on_conflict} INTO main.{table} ({", ".join(columns)})
        SELECT {selected} FROM latest.{table} WHERE {where} ORDER BY rowid"""
    )


def _number(sql: Connection, query: str) -> int:
    return int(sql.execute(f"SELECT coalesce(({query}), 0)").fetchone()[0])
