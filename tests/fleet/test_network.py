"""A node and a gateway in network namespaces of their own, with a cable between them."""

import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.kit.certificate import self_signed
from tests.kit.codex import CODEX
from tests.kit.gateway import eventually


def ip(line):
    subprocess.run(["ip", *line.split()], check=True, capture_output=True)


@pytest.fixture
def cable():
    """Give the names of the gateway's namespace and the node's."""
    if not shutil.which("ip"):
        pytest.skip("network namespaces need Linux and iproute2")
    near, far = f"ph{os.getpid()}a", f"ph{os.getpid()}b"
    with ExitStack() as cleanup:
        try:
            for name in (near, far):
                ip(f"netns add {name}")
                cleanup.callback(ip, f"netns delete {name}")
            ip(f"-n {near} link add wire type veth peer name wire netns {far}")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"cannot make network namespaces: {error.stderr.decode().strip()}")
        for number, name in enumerate((near, far), start=1):
            ip(f"-n {name} address add 192.0.2.{number}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
        yield near, far


@pytest.mark.exhaustive
async def test_over_tls_a_link_that_is_cut_without_a_close_heals(
    cable, gateway, new_node, tmp_path
):
    node = new_node()
    thread = node.store("Far away")
    gateway.prefix, node.prefix = (("ip", "netns", "exec", name) for name in cable)
    tls = self_signed(tmp_path / "tls.pem")
    gateway.configure({"gateway": {"bind": "lan", "tls": tls}}, appServer={"command": CODEX})
    await gateway.launch("gateway", ready="Listening on https://")

    async def remote_host():
        return (await gateway.cli("codex", "sessions", "--json")).json["hosts"][1]

    async def answers():
        return "error" not in await remote_host()

    invited = await gateway.cli("nodes", "invite", "--json")
    assert (invited.err, "wss://192.0.2.1:" in invited.json["command"]) == ("", True)
    await node.run(*shlex.split(invited.json["command"])[3:])
    before = await remote_host()
    assert before["sessions"][0]["threadId"] == thread.id

    ip(f"-n {cable[1]} address delete 192.0.2.2/24 dev wire")
    assert (await remote_host())["error"]["code"] == "NODE_INVOKE_FAILED"
    ip(f"-n {cable[1]} address add 192.0.2.3/24 dev wire")

    await eventually(answers, seconds=80)
    assert await remote_host() == before
    assert node.output.count("Connected to") == 2


async def test_a_node_accepts_only_a_pinned_or_trusted_certificate(gateway, new_node, tmp_path):
    gateway.configure({"gateway": {"tls": self_signed(tmp_path / "tls.pem")}})
    url = (await gateway.launch("gateway", ready=r"Listening on (\S+)"))[1]
    code = (await gateway.cli("nodes", "invite", "--json")).json["code"]
    node = new_node()

    for given, words in [(code[:-8] + "0" * 8, "another certificate"), (code[:37], "not trusted")]:
        await node.launch("node", "run", "--url", url, "--code", given, ready=words)
        await node.stop()

    await node.run("--url", url, "--code", code)
    await node.stop()
    await node.run()
