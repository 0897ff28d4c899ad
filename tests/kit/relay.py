"""Stands where `codex` would, starts the real one, and passes both its sides through a `Tap`."""

import os
import socket
import subprocess
import sys
import threading

port, codex, *arguments = sys.argv[1:]
if "app-server" not in arguments:
    os.execv(codex, [codex, *arguments])

gateway_side = socket.create_connection(("127.0.0.1", int(port)))
# The tap pairs the two sides by this, since two relays may start at once.
name = f"{os.getpid()}\n".encode()
gateway_side.sendall(name)
gateway_side.recv(1)
codex_side = socket.create_connection(("127.0.0.1", int(port)))
codex_side.sendall(name)
for side in (gateway_side, codex_side):
    side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
child = subprocess.Popen([codex, *arguments], stdin=codex_side, stdout=codex_side)
codex_side.close()


def pass_input():
    while data := os.read(0, 1 << 16):
        gateway_side.sendall(data)
    gateway_side.shutdown(socket.SHUT_WR)


threading.Thread(target=pass_input, daemon=True).start()
while data := gateway_side.recv(1 << 16):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
os._exit(child.wait())
