"""`pilothouse hook`, with the real Codex as the judge of what is loaded and trusted."""

import json
import shlex

import pytest

from pilothouse.agents.codex.hook import install
from pilothouse.errors import PilothouseError
from tests.hook.steps import HOOK, listed_hooks, trust_all

THEIRS = """{
\t"description": "Caf\\u00e9 \\ud83d\\ude00",
\t"hooks": {
\t\t"PermissionRequest": [
\t\t\t{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo pilothouse-hook"}]}
\t\t],
\t\t"Stop": [{"hooks": [{"type": "command", "command": "echo it's over"}]}]
\t}
}
""".replace("\n", "\r\n").encode()


async def test_other_hooks_keep_their_text_and_their_trust(gateway, home, tmp_path):
    real, path = tmp_path / "dotfiles.json", home.path / "hooks.json"
    real.write_bytes(THEIRS)
    real.chmod(0o640)
    path.symlink_to(real)
    await trust_all(home.path)
    settings, elsewhere = home.config.read_text(), str(tmp_path / "it's $my state")

    async def state():
        return (await gateway.cli("hook", "status", "--json")).json["state"]

    async def trust():
        return {hook["command"]: hook["trustStatus"] for hook in await listed_hooks(home.path)}

    theirs = await trust()
    assert await state() == "notInstalled"
    shown = (await gateway.cli("hook", "install", PILOTHOUSE_HOME=elsewhere)).out
    assert ('"statusMessage"' in shown, "/hooks," in shown) == (True, True)
    assert await trust() == theirs | {shlex.join([HOOK, elsewhere]): "untrusted"}
    assert (path.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert b"\n" not in real.read_bytes().replace(b"\r\n", b"")
    assert await state() == "outdated"
    await gateway.cli("hook", "uninstall")
    assert (real.read_bytes(), home.config.read_text()) == (THEIRS, settings)

    install.file_in(home.path).install("'/where it was/pilothouse-hook' /state")
    document = json.loads(path.read_text())
    groups = document["hooks"]["PermissionRequest"]
    groups.append({"hooks": [{"type": "command", "command": "later"}]})
    path.write_text(json.dumps(document))
    assert (await gateway.cli("hook", "install", "--json")).json["changed"]
    written = real.stat()
    assert not (await gateway.cli("hook", "install", "--json")).json["changed"]
    assert real.stat().st_ino == written.st_ino
    assert (await listed_hooks(home.path))[1]["command"] == f"{HOOK} {gateway.state}"
    assert await state() == "untrusted"

    document = json.loads(path.read_text())
    ours = document["hooks"]["PermissionRequest"][1]["hooks"][0]
    beside = {"hooks": [ours, {"type": "command", "command": "beside"}]}
    document["hooks"]["PermissionRequest"].append(beside)
    path.write_text(json.dumps(document))
    await trust_all(home.path)
    checks = (await gateway.cli("doctor", "--json")).json["checks"]
    assert [each["status"] for each in checks if each["check"] == "hook"] == ["ok"]
    await gateway.cli("hook", "uninstall")
    assert await trust() == theirs | {"later": "trusted", "beside": "trusted"}

    await gateway.cli("hook", "install")
    home.configure(features="hooks = false")
    assert await state() == "off"


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"\xef\xbb\xbf{}", "line 1 starts with a byte order mark"),
        (b'{\n"hooks": {\n', "line 3"),
        (b"{\n// Mine\n}", "line 2 is not plain JSON"),
        (b'{"hooks": {},\n"hooks": {}}', "line 2 Duplicate"),
        (b'{\n"description": "\xff"}', "line 2"),
        (b'{\n"PermissionRequest": []}', "line 2 has a key other"),
        (b'{"hooks": {"PermissionRequest": [{},\n{"hooks": 1}]}}', "line 2 should have a list"),
        (b"\n[]", "line 2 should have an object"),
        (b"[" * 5000, "line 1"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_is_left_untouched(tmp_path, content, fault):
    (path := tmp_path / "hooks.json").write_bytes(content)
    with pytest.raises(PilothouseError, match=fault):
        install.file_in(tmp_path).install("pilothouse-hook /state")
    with pytest.raises(PilothouseError, match=fault):
        install.file_in(tmp_path).uninstall()
    assert path.read_bytes() == content
