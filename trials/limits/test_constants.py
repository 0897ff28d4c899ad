import pkgutil

from trials.limits.stated import STATED

CONSTANTS = {
    "A frame": "protocol.frames:MAX_FRAME_BYTES",
    "All that is sent before login": "protocol.frames:MAX_FRAME_BYTES_BEFORE_LOGIN",
    "Calls in progress": "gateway.session:_MOST_CALLS_AT_ONCE",
    "Unread by a client": "gateway.connection:MAX_BUFFERED_BYTES",
    "Open files": "gateway.open_files:_WANTED",
    "Hosts that are being listed at once": "catalog.crowding:_MOST_AT_ONCE",
    "Failed logins from an address, in a minute": "gateway.login:_MOST_FAILURES",
    "A text or image in a page": "codex.catalog.items:MAX_TEXT_BYTES",
    "An item in a page, after clipping": "codex.catalog.items:_MAX_RAW_BYTES",
    "An item in an export": "codex.catalog.export:_MAX_SENT_BYTES",
    "One message from Codex": "codex.appserver.channel:MAX_MESSAGE_BYTES",
    "Folders offered as filters": "codex.catalog.host:_MOST_FOLDERS",
    "Watched sessions": "channels.watcher:_MOST_WATCHES",
    "Messages in a branch's mirror": "codex.harness.mirror:MAX_MESSAGES",
    "A branch's mirror": "codex.harness.mirror:MAX_BYTES",
    "A message in a mirror": "codex.harness.mirror:MAX_MESSAGE_BYTES",
    "Turns brought back after a handoff": "codex.harness.reconcile:_MOST_TURNS",
    "A page of history": "store.messages:_PAGE_BYTES",
    "An approval or a question": "codex.harness.desk:_MAX_CARD_BYTES",
    "Terminals' requests that wait": "codex.harness.terminals:_MOST_WAITING",
    "Entries in the audit log": "store.audit:MOST_ENTRIES",
    "A command or its files in the audit log": "store.audit:MAX_SUBJECT_BYTES",
    "An operation sent to a node": "node.runner:MAX_OPERATION_BYTES",
    "Requests that a node serves at once": "node.uplink:_MOST_AT_ONCE",
    "Notifications that wait for one destination": "store.outbox:MOST_WAITING",
    "Logging in": "gateway.session:_LOGIN_SECONDS",
    "Undoing an archive": "codex.harness.archive:UNDO_SECONDS",
    "A host's search of contents": "catalog.fleet:_SEARCHING_HOST_SECONDS",
    "A node's time to answer": "node.link:_REPLY_SECONDS",
    "Git, making a worktree": "codex.harness.git:_SECONDS",
    "A terminal's wait for an operator": "codex.hook.install:_TIMEOUT_SECONDS",
}


def test_the_page_states_the_constants():
    actual = {name: pkgutil.resolve_name(f"pilothouse.{at}") for name, at in CONSTANTS.items()}
    assert {name: STATED[name] for name in CONSTANTS} == actual
