import json
import ssl

import httpx
import pytest

from pilothouse.gateway.phone import tailscale as tailscale_module
from pilothouse.gateway.phone.private import only_private, origin_of
from tests.kit.phone import TAILNET_NAME, Tailscale, certificate_for, free_ports, serving
from tests.kit.steps import refused
from tests.kit.terminal import in_terminal


@pytest.fixture
def tailscale(gateway, tmp_path):
    return Tailscale(gateway, tmp_path / "tailscale")


async def status_for(gateway, url, **headers):
    """Ask as a proxy does that serves this address."""
    async with httpx.AsyncClient(trust_env=False) as proxy:
        headers["Host"] = url.removeprefix("https://")
        return (await proxy.get(f"{gateway.url}/healthz", headers=headers)).status_code


def test_an_address_is_taken_as_typed_and_never_one_on_the_open_internet():
    assert origin_of(" Desk.Example.org:443/\r\n") == "https://desk.example.org"
    assert origin_of("HTTPS://büro.example:8443") == "https://xn--bro-hoa.example:8443"
    assert origin_of("[FD00::1]:8443") == "https://[fd00::1]:8443"
    for typed in ("", "http://desk", "desk/pilot", "a b", "desk:99999", "[", "me@desk", "a..b"):
        with refused("BAD_PARAMS"):
            origin_of(typed)
    assert only_private("desk", ["fd7a::1", "fe80::1", "100.64.0.7"]) == ["100.64.0.7", "fd7a::1"]
    for found in (["10.0.0.2", "1.2.3.4"], ["::ffff:1.2.3.4"], ["2600::1"]):
        with refused("BAD_PARAMS", "open internet"):
            only_private("desk", found)


async def test_tailscale_is_set_up_after_asking_lasts_and_is_undone(gateway, tailscale):
    port, others, ours, moved = free_ports(4)
    gateway.configure({"gateway": {"port": port}})
    written = f"// Mine\n{json.dumps(gateway.config, indent=2)} // Also mine\n"
    gateway.config_file.write_text(written)
    theirs = serving({443: "http://127.0.0.1:3000", others: "http://127.0.0.1:3001"})
    theirs["AllowFunnel"] = {f"{TAILNET_NAME}:443": True}
    tailscale.set(served=theirs)
    assert (await gateway.cli("phone", "--yes")).status == 5

    async with tailscale.listening(ours) as url:
        async with in_terminal(gateway, "phone") as terminal:
            for shown in ("Start one in this terminal? [y/N]", "Set that up? [y/N]"):
                await terminal.expect(shown)
                assert tailscale.served == theirs
                terminal.type("y\r")
            for shown in (
                "Funnel is on for something else",
                "█",
                f"{url}/#token=invite-",
                "Ctrl-C",
            ):
                await terminal.expect(shown)
            terminal.type("\x03")
            assert await terminal.process.wait() == 0
        saved, served = gateway.config_file.read_text(), tailscale.served
        assert (saved.count("ine\n"), len(served["Web"])) == (2, 3)

        client = await gateway.start()
        again = await gateway.cli("phone", "--level", "view", "--json")
        assert (again.json["url"], again.json["access"]) == (url, "Status only")
        assert (await client.set_up_phone("tailscale")).warnings == again.json["warnings"]
        assert (gateway.config_file.read_text(), tailscale.served) == (saved, served)
        assert url.replace("https", "wss") in (await client.invite_node()).command
        assert await status_for(gateway, url) == 200
        assert await status_for(gateway, url, **{"Tailscale-Funnel-Request": "?1"}) == 403

        await gateway.stop()
        gateway.config_file.write_text(saved.replace(f'"port": {port}', f'"port": {moved}'))
        client = await gateway.start()
        assert (await gateway.cli("phone", "--yes", "--json")).json["url"] == url

    assert url in (await gateway.cli("phone", "--undo")).out
    assert "nothing to undo" in (await gateway.cli("phone", "--undo")).out
    assert gateway.config_file.read_text() == written.replace(str(port), str(moved))
    assert (tailscale.served, await status_for(gateway, url)) == (theirs, 403)
    log = [entry.summary for entry in (await client.list_audit()).entries]
    assert {f"Set up {url} for phones (tailscale)", "Removed the address for phones"} <= set(log)


async def test_what_stands_in_tailscales_way_is_named_and_nothing_changes(
    gateway, tailscale, monkeypatch
):
    port, ours = free_ports(2)
    gateway.configure({"gateway": {"port": port}})
    client, written = await gateway.start(), gateway.config_file.read_text()
    funnel = serving({443: f"localhost:{port}"}) | {"AllowFunnel": {f"{TAILNET_NAME}:443": True}}
    for state, words in [
        ({"running": False}, "Check that Tailscale is running"),
        ({"BackendState": "NeedsLogin", "Self": None, "TailscaleIPs": None}, "logged out"),
        ({"BackendState": 7}, "not understood"),
        ({"CertDomains": None}, "HTTPS is not enabled"),
        ({"operator": False}, "--operator"),
        ({"served": funnel}, "Funnel opens"),
        ({"served": {"Foreground": {"session": funnel}}}, "Funnel opens"),
    ]:
        tailscale.set(**state)
        with refused("TAILSCALE_UNAVAILABLE", words):
            await client.set_up_phone("tailscale")
    tailscale.set()
    assert "--yes" in (await gateway.cli("phone")).err
    with refused("ADDRESS_UNREACHABLE", "Nothing answers"):
        await client.set_up_phone("tailscale")
    assert (tailscale.served, gateway.config_file.read_text()) == (serving({}), written)

    async with tailscale.listening(ours) as url:
        tailscale.set(served=serving({ours: gateway.url}))  # The user's own entry is kept.
        assert (await client.set_up_phone("tailscale")).url == url
        assert (await client.undo_phone(), tailscale.served) == ([], serving({ours: gateway.url}))
        tailscale.set()
        await client.set_up_phone("tailscale")
    tailscale.set(running=False)
    assert "--set-path=/ off" in (await client.undo_phone())[0]
    assert await status_for(gateway, url) == 403

    pairer = await gateway.connect(scopes=["operator.pairing", "operator.write"])
    for method in ("status", "setup", "check", "undo"):
        with refused("MISSING_SCOPE"):
            await pairer.call(f"phone.{method}")
    monkeypatch.setattr(tailscale_module, "_PROGRAMS", ("not-on-path", str(tailscale.program)))
    with refused("TAILSCALE_UNAVAILABLE", "is running"):
        await tailscale_module.Tailnet.ask()
    tailscale.program.unlink()
    with refused("TAILSCALE_UNAVAILABLE", "not installed"):
        await tailscale_module.Tailnet.ask()


async def test_a_certificate_is_served_at_once_renewed_and_taken_back(gateway, tailscale, tmp_path):
    tailscale.set(BackendState="Stopped")
    (port,) = free_ports(1)
    url, file = f"https://localhost:{port}", tmp_path / "desk ${1} ${HOME}.pem"
    client = await gateway.start()

    async def is_served():
        trusted = ssl.create_default_context(cafile=file)
        async with httpx.AsyncClient(verify=trusted, trust_env=False) as phone:
            try:
                return (await phone.get(url)).status_code == 200
            except httpx.ConnectError:
                return False

    other_name = certificate_for("other.example", tmp_path / "other.pem")
    for address, path, reason, words in [
        (url, file, "BAD_PARAMS", "Cannot read"),
        (url, gateway.config_file, "BAD_PARAMS", "cannot be loaded"),
        (url, other_name, "ADDRESS_UNREACHABLE", "mismatch"),
        (gateway.url.replace("http", "https"), other_name, "ADDRESS_UNREACHABLE", "in use"),
    ]:
        with refused(reason, words):
            await client.set_up_phone("certificate", url=address, cert_path=str(path))
    certificate_for("localhost", file)
    async with in_terminal(gateway, "phone") as terminal:
        await terminal.expect("switched off")
        for shown, typed in [
            ("1 or 2", "2"),
            ("The address", f" LocalHost:{port}"),
            ("certificate's file", str(file)),
            ("key's file", ""),
            ("[y/N]", "y"),
        ]:
            await terminal.expect(shown)
            terminal.type(f"{typed}\r")
        await terminal.expect("does not know who signed")
        await terminal.expect(f"{url}/#token=")
    assert await is_served()
    assert (await client.health()).warnings == []

    client = await gateway.restart()
    assert await is_served()
    certificate_for("localhost", file)
    assert (await client.check_phone()).url == url
    assert await is_served()
    await client.undo_phone()
    assert not await is_served()

    await gateway.reconfigure({"gateway": {"publicUrl": "https://pilot.example"}})
    assert await status_for(gateway, "https://pilot.example") == 200
