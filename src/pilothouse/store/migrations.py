"""The stored format. Entry N takes a file from `user_version` N to N + 1. Only ever append."""

MIGRATIONS = (
    """
    -- What this machine keeps as a runner host.
    CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    INSERT INTO secrets VALUES ('cursors', randomblob(32));
    CREATE TABLE epoch (value INTEGER NOT NULL);
    INSERT INTO epoch VALUES (0);
    CREATE TABLE away (value INTEGER NOT NULL);
    INSERT INTO away VALUES (0);
    CREATE TABLE bindings (
        position INTEGER PRIMARY KEY,
        chat_key TEXT NOT NULL UNIQUE,
        body BLOB NOT NULL,
        mirror BLOB
    );
    CREATE TABLE runs (
        chat_key TEXT NOT NULL REFERENCES bindings (chat_key) ON DELETE CASCADE,
        run_id TEXT NOT NULL,
        ended INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (chat_key, run_id)
    );
    CREATE INDEX unended_runs ON runs (ended) WHERE NOT ended;
    CREATE TABLE queue (
        position INTEGER PRIMARY KEY,
        chat_key TEXT NOT NULL REFERENCES bindings (chat_key) ON DELETE CASCADE,
        run_id TEXT NOT NULL,
        prompt BLOB NOT NULL,
        UNIQUE (chat_key, run_id)
    );
    CREATE TABLE journal (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        chat_key TEXT NOT NULL,
        at_ms INTEGER NOT NULL,
        event BLOB NOT NULL
    );
    CREATE TABLE archives (
        thread_id TEXT PRIMARY KEY,
        descendants BLOB NOT NULL,
        undo_until REAL NOT NULL
    );

    -- What the gateway has made of its hosts' journals.
    CREATE TABLE followed (host_id TEXT PRIMARY KEY, seq INTEGER NOT NULL);
    CREATE TABLE chats (
        key TEXT PRIMARY KEY,
        host_id TEXT NOT NULL,
        title TEXT NOT NULL,
        prompt_title TEXT,
        label TEXT,
        hidden INTEGER NOT NULL DEFAULT 0,
        facts BLOB NOT NULL,
        tokens BLOB,
        run_id TEXT,
        updated_at INTEGER NOT NULL,
        bytes INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX chats_by_activity ON chats (updated_at, key);
    CREATE TABLE messages (
        position INTEGER PRIMARY KEY,
        chat_key TEXT NOT NULL REFERENCES chats (key) ON DELETE CASCADE,
        id TEXT NOT NULL,
        run_id TEXT,
        role TEXT NOT NULL,
        streaming INTEGER NOT NULL,
        body BLOB NOT NULL,
        UNIQUE (chat_key, id)
    );
    CREATE INDEX messages_in_order ON messages (chat_key, position);
    CREATE INDEX messages_by_run ON messages (chat_key, run_id, position);
    CREATE TABLE deltas (
        position INTEGER PRIMARY KEY,
        message INTEGER NOT NULL REFERENCES messages (position) ON DELETE CASCADE,
        text TEXT NOT NULL
    );
    CREATE INDEX deltas_by_message ON deltas (message);
    CREATE TABLE images (
        chat_key TEXT NOT NULL REFERENCES chats (key) ON DELETE CASCADE,
        id TEXT NOT NULL,
        mime_type TEXT NOT NULL,
        content BLOB NOT NULL,
        PRIMARY KEY (chat_key, id)
    );
    CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
        UPDATE chats SET bytes = bytes + length(new.body) WHERE key = new.chat_key;
    END;
    CREATE TRIGGER message_replaced AFTER UPDATE OF body ON messages BEGIN
        UPDATE chats SET bytes = bytes + length(new.body) - length(old.body)
        WHERE key = new.chat_key;
    END;
    CREATE TRIGGER image_added AFTER INSERT ON images BEGIN
        UPDATE chats SET bytes = bytes + length(new.content) WHERE key = new.chat_key;
    END;
    CREATE TABLE commands (
        chat_key TEXT NOT NULL REFERENCES chats (key) ON DELETE CASCADE,
        run_id TEXT NOT NULL,
        PRIMARY KEY (chat_key, run_id)
    );
    CREATE TABLE requests (
        id TEXT PRIMARY KEY,
        host_id TEXT NOT NULL,
        chat_key TEXT REFERENCES chats (key) ON DELETE CASCADE,
        body BLOB NOT NULL
    );

    CREATE TABLE audit (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        reference TEXT UNIQUE,
        at_ms INTEGER NOT NULL,
        actor TEXT NOT NULL,
        action TEXT NOT NULL,
        outcome TEXT NOT NULL,
        host_id TEXT,
        thread_id TEXT,
        source_thread_id TEXT,
        session_key TEXT,
        detail TEXT
    );

    -- Channels.
    CREATE TABLE outbox (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        destination TEXT NOT NULL,
        body BLOB NOT NULL
    );
    CREATE INDEX outbox_in_order ON outbox (destination, position);
    CREATE TABLE watches (
        host_id TEXT NOT NULL,
        thread_id TEXT NOT NULL,
        PRIMARY KEY (host_id, thread_id)
    );
    CREATE TABLE conversations (
        channel TEXT NOT NULL,
        id TEXT NOT NULL,
        chat_key TEXT NOT NULL REFERENCES chats (key) ON DELETE CASCADE,
        PRIMARY KEY (channel, id)
    );
    CREATE INDEX conversations_by_chat ON conversations (chat_key);
    CREATE TABLE channel_notes (
        channel TEXT NOT NULL,
        name TEXT NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (channel, name)
    );

    -- Who else may log in.
    CREATE TABLE devices (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        scopes TEXT NOT NULL,
        created_at INTEGER NOT NULL,
        last_seen_at INTEGER NOT NULL,
        digest BLOB NOT NULL UNIQUE
    );
    CREATE TABLE invitations (
        digest BLOB PRIMARY KEY,
        name TEXT,
        scopes TEXT NOT NULL,
        by_device TEXT REFERENCES devices (id) ON DELETE CASCADE,
        expires_at INTEGER NOT NULL
    );
    CREATE TABLE nodes (id TEXT PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE node_invitations (
        digest BLOB PRIMARY KEY,
        by_device TEXT REFERENCES devices (id) ON DELETE CASCADE,
        expires_at INTEGER NOT NULL
    );
    """,
    """
    -- An audit entry tells its story by itself, whatever is renamed or removed later.
    ALTER TABLE audit ADD COLUMN device_id TEXT;
    ALTER TABLE audit ADD COLUMN host_label TEXT;
    ALTER TABLE audit ADD COLUMN title TEXT;
    ALTER TABLE audit ADD COLUMN subject TEXT;
    ALTER TABLE audit ADD COLUMN cwd TEXT;
    UPDATE audit SET title = (
        SELECT coalesce(label, prompt_title, title) FROM chats WHERE key = audit.session_key
    ) WHERE session_key IS NOT NULL;
    CREATE INDEX audit_grants ON audit (session_key) WHERE detail = 'allow-always';
    CREATE TABLE host_labels (host_id TEXT PRIMARY KEY, label TEXT NOT NULL);
    -- A thread is known by its home too. A watch has '' if it names none.
    CREATE TABLE new_watches (
        host_id TEXT NOT NULL,
        thread_id TEXT NOT NULL,
        home_id TEXT NOT NULL,
        PRIMARY KEY (host_id, thread_id, home_id)
    );
    INSERT INTO new_watches SELECT host_id, thread_id, '' FROM watches ORDER BY rowid;
    DROP TABLE watches;
    ALTER TABLE new_watches RENAME TO watches;
    CREATE TABLE new_archives (
        thread_id TEXT NOT NULL,
        home_id TEXT NOT NULL,
        descendants BLOB NOT NULL,
        undo_until REAL NOT NULL,
        PRIMARY KEY (thread_id, home_id)
    );
    INSERT INTO new_archives SELECT thread_id, 'default', descendants, undo_until FROM archives;
    DROP TABLE archives;
    ALTER TABLE new_archives RENAME TO archives;
    """,
    """
    CREATE TABLE replies (
        home_id TEXT NOT NULL,
        thread_id TEXT NOT NULL,
        id TEXT NOT NULL,
        sent_at INTEGER NOT NULL,
        waits INTEGER NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (home_id, thread_id, id)
    );
    """,
    """
    ALTER TABLE chats ADD COLUMN ending BLOB;
    -- A chat's marks have its key as `id`, and '' as `home_id`.
    CREATE TABLE marks (
        host_id TEXT NOT NULL,
        home_id TEXT NOT NULL,
        id TEXT NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (host_id, home_id, id)
    );
    CREATE TABLE read_until (host_id TEXT PRIMARY KEY, at_ms INTEGER NOT NULL);
    CREATE TABLE push_seed (value BLOB NOT NULL);
    INSERT INTO push_seed VALUES (randomblob(32));
    CREATE TABLE push_subscriptions (
        id TEXT PRIMARY KEY,
        login TEXT NOT NULL,
        device_id TEXT REFERENCES devices (id) ON DELETE CASCADE,
        scopes TEXT NOT NULL,
        endpoint TEXT NOT NULL UNIQUE,
        public_key TEXT NOT NULL,
        secret TEXT NOT NULL
    );
    CREATE TABLE unheard (tag TEXT PRIMARY KEY, body BLOB NOT NULL);
    DROP TABLE archives;
    CREATE TABLE batches (
        position INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        action TEXT NOT NULL,
        at_ms INTEGER NOT NULL,
        actor TEXT NOT NULL,
        name TEXT,
        undoes TEXT
    );
    CREATE TABLE batch_steps (
        batch_id TEXT NOT NULL REFERENCES batches (id) ON DELETE CASCADE,
        place TEXT NOT NULL,
        state TEXT NOT NULL,
        bytes INTEGER NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (batch_id, place)
    );
    CREATE INDEX batch_steps_by_place ON batch_steps (place);
    CREATE TABLE edits (
        position INTEGER PRIMARY KEY,
        chat_key TEXT NOT NULL REFERENCES bindings (chat_key) ON DELETE CASCADE,
        run_id TEXT NOT NULL,
        folder TEXT NOT NULL,
        is_open INTEGER NOT NULL,
        body BLOB NOT NULL,
        UNIQUE (chat_key, run_id)
    );
    CREATE TABLE exposed_folders (folder TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE trusted_programs (
        repository TEXT NOT NULL,
        digest TEXT NOT NULL,
        PRIMARY KEY (repository, digest)
    ) WITHOUT ROWID;
    CREATE TABLE comparisons (
        position INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        stage TEXT NOT NULL,
        body BLOB NOT NULL
    );
    -- A way outlives its chat, to say how its files can be got back.
    CREATE TABLE ways (
        chat_key TEXT PRIMARY KEY,
        comparison_id TEXT NOT NULL REFERENCES comparisons (id) ON DELETE CASCADE,
        name TEXT NOT NULL,
        body BLOB NOT NULL,
        run_id TEXT,
        running_since INTEGER,
        worked_ms INTEGER NOT NULL DEFAULT 0,
        tokens INTEGER NOT NULL DEFAULT 0,
        last_total INTEGER
    );
    CREATE INDEX ways_by_comparison ON ways (comparison_id);
    CREATE INDEX chats_by_origin ON chats (coalesce(
        json_extract(CAST(facts AS TEXT), '$.movedFrom.sessionKey'),
        json_extract(CAST(facts AS TEXT), '$.movedFrom.threadId')
    ));
    """,
)
