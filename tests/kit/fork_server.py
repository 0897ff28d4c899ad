"""Starting `pilothouse` from a process that has imported it, which halves the cost of most tests.

The result is a real process, with its own session, environment and standard streams. This file is
both the server and, in `ForkServer`, its client.
"""

import asyncio
import atexit
import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# These read the environment as they are imported, or would make each fork slower than they save.
_NOT_PRELOADED = ("pilothouse.__main__", "pilothouse.demo", "mcp", "telegram", "meaning.nearest")


class ForkServer:
    def __init__(self):
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                env={"LANG": "C.UTF-8"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,  # Python sets its streams up by what they are at the start.
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def close(self):
        self._requests.close()
        self._process.communicate()

    async def start(self, command, env, *, merge_errors):
        (their_in, our_in), (our_out, their_out), (our_err, their_err), (our_news, their_news) = (
            os.pipe() for _ in range(4)
        )
        streams = [their_in, their_out, their_out if merge_errors else their_err]
        request = json.dumps([command, env, os.fspath(Path.cwd())]).encode()
        socket.send_fds(self._requests, [request], [*streams, their_news])
        for descriptor in (their_in, their_out, their_err, their_news):
            os.close(descriptor)
        out, err, news = [await _reader(each) for each in (our_out, our_err, our_news)]
        return Forked(int(await news.readline()), our_in, out, err, news)


class Forked:
    """As much of `asyncio.subprocess.Process` as the tests use."""

    def __init__(self, pid, stdin, stdout, stderr, news):
        self.pid, self.stdout, self.stderr = pid, stdout, stderr
        self._stdin = os.fdopen(stdin, "wb")
        self._ending = asyncio.create_task(news.readline())

    @property
    def returncode(self):
        return int(self._ending.result()) if self._ending.done() else None

    async def wait(self):
        self._stdin.close()
        return int(await asyncio.shield(self._ending))

    async def communicate(self, data):
        def write():
            with suppress(BrokenPipeError), self._stdin:
                self._stdin.write(data)

        _, *streams = await asyncio.gather(
            asyncio.to_thread(write), self.stdout.read(), self.stderr.read()
        )
        await self.wait()
        return streams

    def send_signal(self, number):
        os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


async def _reader(descriptor):
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(descriptor, "rb")
    )
    return reader


def _preload():
    package = import_module("pilothouse")
    for module in pkgutil.walk_packages(package.__path__, "pilothouse."):
        if not any(part in module.name for part in _NOT_PRELOADED):
            import_module(module.name)
    gc.freeze()


def _serve(requests):
    """Return only in a new process, with its command, its environment and its folder."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        request, descriptors, _, _ = socket.recv_fds(requests, 1 << 17, 4)
        if not request:
            sys.exit()
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)
    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    *streams, news = descriptors
    if pid := os.fork():  # This one stays only to report how the other ends.
        for descriptor in streams:
            os.close(descriptor)
        os.write(news, b"%d\n" % pid)
        os.write(news, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.setsid()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    for descriptor in descriptors:
        os.close(descriptor)
    return json.loads(request)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _preload()
    sys.argv, environment, folder = _serve(socket.socket(fileno=int(sys.argv[1])))
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        import_module("pilothouse.cli").main()
    except SystemExit as ending:
        # To take the interpreter apart would copy every page that it shares with the server.
        threading._shutdown()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        os._exit(ending.code or 0)
