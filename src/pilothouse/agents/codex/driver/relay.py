"""The program that Codex starts as our MCP server. It only joins its pipes to `tool_server`.

It is run by its path, with no site packages, so that it starts in a few milliseconds.
"""

import _socket
import _thread
import os
import sys

KEY_VARIABLE = "PILOTHOUSE_TOOLS_KEY"
_CHUNK_BYTES = 65536


def main() -> None:
    gateway = _socket.socket()  # Importing `socket` would double the time of the start.
    gateway.connect(("127.0.0.1", int(sys.argv[1])))
    gateway.sendall(f"{os.environ[KEY_VARIABLE]}\n".encode())

    def pass_requests() -> None:
        while data := os.read(0, _CHUNK_BYTES):
            gateway.sendall(data)
        os._exit(0)

    _thread.start_new_thread(pass_requests, ())
    while data := gateway.recv(_CHUNK_BYTES):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
