"""Machines on one Linux host: each is a network namespace, with a link to the gateway's."""

import ctypes
import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pilothouse.demo.model import ScriptedModel
from tests.kit.codex import CODEX, QuickHome
from tests.kit.gateway import Gateway
from tests.kit.node import Node

GATEWAY_ADDRESS = "10.77.0.1"
_PORT = 18789  # It is fixed so that the nodes find a new gateway, and free in our namespace.
_CLONE_NEWNET = 0x40000000


class NoNetworkError(Exception):
    pass


class Namespace:
    def __init__(self, stack):
        self.name = f"pilothouse-{uuid.uuid4().hex[:8]}"
        self.path = Path("/run/netns", self.name)
        _run(f"ip netns add {self.name}")
        stack.callback(_run, f"ip netns delete {self.name}")
        self.run("ip link set lo up")

    def run(self, command):
        program, _, arguments = command.partition(" ")
        _run(f"{program} -netns {self.name} {arguments}")

    @contextmanager
    def entered(self):
        """A socket or a process that this thread makes meanwhile stays in the namespace."""
        with Path("/proc/thread-self/ns/net").open("rb") as usual, self.path.open("rb") as ours:
            _enter(ours)
            try:
                yield
            finally:
                _enter(usual)


class Link:
    """Both of its ends have the same name."""

    def __init__(self, near, far, number):
        self.far, self._ends, self._name = far, (near, far), f"link{number}"
        near.run(f"ip link add {self._name} type veth peer name {self._name} netns {far.name}")
        for host, end in enumerate(self._ends, 1):
            end.run(f"ip address add 10.77.{number}.{host}/24 dev {self._name}")
            end.run(f"ip link set {self._name} up")
        far.run(f"ip route add {GATEWAY_ADDRESS} via 10.77.{number}.1")

    def shape(self, megabits):
        """Each way gets that rate, and a second's queue, as a poor router has."""
        bucket = f"tbf rate {megabits}mbit burst {megabits}kb latency 1s"
        for end in self._ends:
            end.run(f"tc qdisc replace dev {self._name} root {bucket}")

    @contextmanager
    def cut(self):
        """Packets are lost, and neither end is told."""
        near, _ = self._ends
        near.run(f"ip link set {self._name} down")
        try:
            yield
        finally:
            near.run(f"ip link set {self._name} up")


class Network:
    """Its programs have yet to start. Each has a `home`, a `folder` and a `model` of its own."""

    def __init__(self, stack, folder):
        self._stack, self._folder, self._links = stack, folder, 0
        self._hub = Namespace(stack)
        self._hub.run(f"ip address add {GATEWAY_ADDRESS} dev lo")
        stack.enter_context(self._hub.entered())
        model, folder = stack.enter_context(ScriptedModel()), folder / "gateway"
        home = QuickHome(folder / "codex-home", model.url)
        self.gateway = gateway = Gateway(folder / "state", home.path, CODEX)
        gateway.home, gateway.folder, gateway.model = home, folder, model
        listening = {"bind": GATEWAY_ADDRESS, "port": _PORT, "allowInsecure": True}
        gateway.configure({"gateway": listening})

    def new_node(self):
        self._links += 1
        link = Link(self._hub, Namespace(self._stack), self._links)
        with link.far.entered():
            model = self._stack.enter_context(ScriptedModel())
        node = Node(self._folder / f"node-{self._links}", model.url, QuickHome)
        node.link, node.model, node.prefix = link, model, ("nsenter", f"--net={link.far.path}")
        return node


@contextmanager
def open_network(folder):
    """This thread is on the gateway's machine meanwhile, and can reach nothing outside."""
    if missing := [name for name in ("ip", "tc", "nsenter") if not shutil.which(name)]:
        raise NoNetworkError(f"That needs Linux with iproute2 and util-linux: no {missing[0]}.")
    with ExitStack() as stack:
        try:
            network = Network(stack, folder)
        except OSError as error:
            raise NoNetworkError(f"That needs root, to make network namespaces: {error}") from None
        yield network


def _run(command):
    done = subprocess.run(command.split(), capture_output=True, text=True, check=False)
    if done.returncode:
        raise OSError(f"`{command}` said: {done.stderr.strip()}")


def _enter(namespace):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.setns(namespace.fileno(), _CLONE_NEWNET):  # `os.setns` needs Python 3.12.
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")
