import pkgutil

from trials.limits.stated import STATED

CONSTANTS = {
    "A frame": "protocol.frames:MAX_FRAME_BYTES",
    "All that is sent before login": "protocol.frames:MAX_FRAME_BYTES_BEFORE_LOGIN",
    "Calls in progress": "gateway.socket:_MOST_CALLS_AT_ONCE",
    "Unread by a client": "gateway.connection:MAX_BUFFERED_BYTES",
    "Open files": "gateway.open_files:_WANTED",
    "Machines that are being listed at once": "catalog.concurrency:_MOST_AT_ONCE",
    "Failed logins from an address, in a minute": "gateway.login:_MOST_FAILURES",
    "A text or image in a page": "agents.items:MAX_TEXT_BYTES",
    "An item in a page, after clipping": "agents.items:_MAX_RAW_BYTES",
    "An item in an export": "host.export:_MAX_SENT_BYTES",
    "One message from Codex": "agents.codex.appserver.channel:MAX_MESSAGE_BYTES",
    "Folders offered as filters": "host.catalog:_MOST_FOLDERS",
    "Sub-agents in a session's tree": "protocol.catalog:MOST_SUB_AGENTS",
    "Watched sessions": "channels.watcher:_MOST_WATCHES",
    "Messages in a branch's mirror": "runner.mirror:MAX_MESSAGES",
    "Chats on one machine that have a turn or background work": "runner.background:MOST_HELD",
    "Replies that wait for one session": "runner.queue:MOST_QUEUED",
    "A query": "protocol.search:LONGEST_QUERY",
    "A word": "search.schema:LONGEST_WORD_BYTES",
    "Matches in one session, for next and previous": "protocol.search:MOST_MATCHES",
    "Free space that indexing leaves": "search.worker:LEAST_FREE_BYTES",
    "A search's wait for new work to be indexed": "search.updater:_PATIENCE_SECONDS",
    "A branch's mirror": "runner.mirror:MAX_BYTES",
    "A message in a mirror": "runner.mirror:MAX_MESSAGE_BYTES",
    "Turns brought back after a handoff": "agents.codex.driver.reconcile:_MOST_TURNS",
    "A page of history": "store.gateway.messages:_PAGE_BYTES",
    "An approval or a question": "runner.requests:_MAX_CARD_BYTES",
    "Terminals' requests that wait": "runner.terminals:_MOST_WAITING",
    "Entries in the audit log": "store.gateway.audit:MOST_ENTRIES",
    "A command or its files in the audit log": "store.gateway.audit:MAX_SUBJECT_BYTES",
    "An operation sent to a machine": "node.gateway.runner:MAX_OPERATION_BYTES",
    "Requests that a paired machine serves at once": "node.machine.uplink:_MOST_AT_ONCE",
    "Notifications that wait for one destination": "store.gateway.outbox:MOST_WAITING",
    "Ends of watched sessions that nobody has heard of": "store.gateway.unheard:MOST_KEPT",
    "A push's wait, here and at its service": "channels.push.channel:KEPT_SECONDS",
    "A push service's time to answer": "channels.push.sending:_SECONDS",
    "A push endpoint": "protocol.push:LONGEST_ENDPOINT",
    "Browsers that get push with the gateway's token": (
        "store.gateway.subscriptions:MOST_FOR_THE_TOKEN"
    ),
    "Test pushes from one login, in a minute": "channels.push.channel:MOST_TESTS",
    "A connection's first HTTP request": "gateway.stream:FIRST_REQUEST_SECONDS",
    "Downloading a file of the page": "gateway.routes:DOWNLOAD_SECONDS",
    "Logging in": "gateway.socket:_LOGIN_SECONDS",
    "Sessions archived or restored together": "protocol.tidy:MOST_IN_A_BATCH",
    "Previews that wait to be started": "tidy.batches:MOST_PREVIEWS",
    "Batches kept for undoing": "store.gateway.batches:MOST_KEPT",
    "A machine's search of contents": "catalog.fleet:_SEARCHING_HOST_SECONDS",
    "A machine's time to answer": "node.gateway.link:_REPLY_SECONDS",
    "Git, making a worktree": "git.command:SECONDS",
    "A terminal's wait for an operator": "agents.hook.entry:_TIMEOUT_SECONDS",
}


def test_the_page_states_the_constants():
    actual = {name: pkgutil.resolve_name(f"pilothouse.{at}") for name, at in CONSTANTS.items()}
    assert {name: STATED[name] for name in CONSTANTS} == actual
