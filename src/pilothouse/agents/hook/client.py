"""The program that an agent runs before it asks for an approval: `pilothouse-hook STATE_FOLDER`.

It runs before every approval, so it imports next to nothing. Whatever goes wrong, it prints nothing
and exits with 0, and the terminal asks as usual. Exit status 2 would deny the request.
"""

import json
import os
import select
import socket
import sys

NOTE = "hook.json"
OUR_CHILD = "PILOTHOUSE_CHILD"
MAX_INPUT_BYTES = 4 * 1024 * 1024
_GREETING_SECONDS = 3


def main() -> None:
    try:
        verdict = _ask(sys.argv[1])
    except (Exception, KeyboardInterrupt):
        return
    if verdict in ("allow", "deny"):
        decision = {"behavior": verdict}
        if verdict == "deny":
            decision["message"] = "The operator rejected this request."
        output = {"hookEventName": "PermissionRequest", "decision": decision}
        sys.stdout.write(json.dumps({"hookSpecificOutput": output}))


def _ask(state_folder: str) -> str | None:
    request = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(request) > MAX_INPUT_BYTES or OUR_CHILD in os.environ:
        return None
    with open(os.path.join(state_folder, NOTE), "rb") as file:  # noqa: PTH118, PTH123
        note = json.load(file)
    with socket.socket() as channel, channel.makefile("rb") as replies:
        channel.settimeout(_GREETING_SECONDS)
        channel.connect(("127.0.0.1", note["port"]))
        channel.sendall(f"{note['key']}\n".encode())
        # After a crash, whoever has the port now must neither see the request nor answer it.
        if replies.readline(256) != f"{note['proof']}\n".encode():
            return None
        channel.sendall(b"%d\n%b" % (len(request), request))
        return replies.readline(16).decode().strip() if _wait_for_verdict(channel) else None


def _wait_for_verdict(channel: socket.socket) -> bool:
    """Give up if the agent has gone. One that is killed does not end its hooks."""
    waiting = select.poll()
    waiting.register(channel, select.POLLIN)
    waiting.register(sys.stdout, select.POLLHUP)
    return sys.stdout.fileno() not in dict(waiting.poll())
