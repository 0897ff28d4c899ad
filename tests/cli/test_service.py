import json
import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from pilothouse.autostart.job import Job, Role
from pilothouse.autostart.render import systemd_unit

pytestmark = pytest.mark.process

AWKWARD = """a "b" 'c' %h $HOME ${X} \\n <é&>"""
AWKWARD_IN_A_UNIT = """a \\"b\\" 'c' %%h $HOME ${X} \\\\n <é&>"""
ON_PLATFORM = """
import sys, psutil, zoneinfo, pilothouse.cli.serve  # Libraries must see the real platform.
sys.platform = sys.argv.pop(1)
pilothouse.cli.main()
"""
# Stands in for both managers. Its state is files in HOME; an empty `loaded` is no job.
MANAGER = """#!/bin/sh
cd "$HOME"
echo "$*" >> calls
[ "$1" = --user ] && shift
[ "$1" = "$FAIL" ] && { printf 'No luck,\\nsorry.\\n' >&2; exit 1; }
case "$*" in
  start*|restart*|bootstrap*|kickstart*) echo yes > loaded ;;
  stop*|disable*|bootout*) : > loaded ;;
  show-environment) echo "HOME=$HOME"; echo "$MANAGED" ;;
  show*.service)
    [ -s loaded ] && [ -z "$EXITED" ] && echo ActiveState=active || echo ActiveState=failed
    echo "ExecMainStatus=${EXITED:-0}" ;;
  print*/pilothouse.*)
    [ -s loaded ] || exit 113
    printf '\\tstate = %srunning\\n' "${EXITED:+not }"
    printf '\\tlast exit code = %s\\n' "${EXITED:-(never exited)}" ;;
esac
"""

linux = pytest.mark.parametrize("machine", ["linux"], indirect=True)
macos = pytest.mark.parametrize("machine", ["darwin"], indirect=True)


class Machine:
    """A scratch home, with no real service manager on its PATH."""

    def __init__(self, home, platform):
        self.home, self.platform = home, platform
        self.state, self.bin = home / AWKWARD, home / "bin"
        self.state.mkdir()
        self.bin.mkdir()
        self.manager = self.bin / ("launchctl" if platform == "darwin" else "systemctl")
        self.manager.write_text(MANAGER)
        self.manager.chmod(0o755)
        self.gave_up = 0 if platform == "darwin" else 78
        self.start_verb = "bootstrap" if platform == "darwin" else "restart"

    def cli(self, *arguments, **env):
        (self.home / "calls").write_text("")
        usual = {"HOME": self.home, "PATH": self.bin, "PILOTHOUSE_HOME": self.state}
        done = subprocess.run(
            [sys.executable, "-c", ON_PLATFORM, self.platform, *arguments],
            env=usual | {"USER": "does-not-linger"} | env,
            cwd=self.home,
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr
        return done

    def service(self, *arguments, **env):
        return self.cli("service", *arguments, **env)

    def refusal(self, *arguments, status=1, **env):
        done = self.service(*arguments, **env)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
        return done.stderr

    def pair(self):
        (self.state / "node.json").write_text("{}")

    @property
    def calls(self):
        return (self.home / "calls").read_text()

    @property
    def files(self):
        return [*self.home.glob("**/systemd/user/*"), *self.home.glob("Library/LaunchAgents/*")]


@pytest.fixture(params=["linux", "darwin"])
def machine(request, tmp_path):
    return Machine(tmp_path.resolve(), request.param)


def verify(unit):
    """Give the unit as systemd understood it."""
    if not (analyze := shutil.which("systemd-analyze")):
        pytest.skip("systemd-analyze is not installed")

    def run(**env):
        env |= {"HOME": unit.parent, "XDG_RUNTIME_DIR": unit.parent}
        command = [analyze, "--user", "--man=no", "verify", unit]
        return subprocess.run(command, env=env, capture_output=True, encoding="utf-8")

    done = run()
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr
    return run(SYSTEMD_LOG_LEVEL="debug").stdout


def test_a_service_is_installed_reported_and_removed(machine):
    absent = machine.service("status")
    assert (absent.returncode, "not installed" in absent.stdout) == (1, True)

    installed = machine.service("install")
    assert installed.returncode == 0
    assert ("loginctl enable-linger" in installed.stderr) == (machine.platform == "linux")
    assert ("Local Network" in installed.stderr) == (machine.platform == "darwin")
    running = machine.service("status")
    assert running.returncode == 0
    assert ("journalctl" if machine.platform == "linux" else "gateway.log") in running.stdout
    crashed = machine.service("status", EXITED="3")
    assert crashed.returncode == 1
    assert "status 3" in crashed.stdout
    assert "Its log" in crashed.stdout

    assert machine.service("uninstall").returncode == 0
    assert machine.files == []
    assert machine.service("status").returncode == 1
    assert machine.service("uninstall").returncode == 0


def test_only_a_change_restarts_it(machine):
    machine.service("install")
    assert machine.service("install").returncode == 0
    assert machine.start_verb not in machine.calls
    assert machine.service("install", CODEX_HOME="other").returncode == 0
    assert machine.start_verb in machine.calls


@linux
def test_the_unit_keeps_paths_as_text(machine):
    machine.pair()
    (machine.state / "my.json5").write_text("{}")

    machine.service(
        "install", "--node", "--config", f"{AWKWARD}/my.json5", XDG_CONFIG_HOME=machine.home / "x"
    )

    assert machine.calls.splitlines()[-3:] == [
        "--user daemon-reload",
        "--user enable pilothouse-node.service",
        "--user restart pilothouse-node.service",
    ]
    unit = machine.home / "x/systemd/user/pilothouse-node.service"
    config = f"{machine.home}/{AWKWARD_IN_A_UNIT.replace('$', '$$')}/my.json5"
    assert f'"-m" "pilothouse" "node" "run" "--config" "{config}"\n' in unit.read_text()
    assert "\nRestartPreventExitStatus=78\n" in unit.read_text()
    understood = verify(unit)
    assert f"Environment: PILOTHOUSE_HOME={machine.state}\n" in understood
    assert "KillMode: process\n" in understood
    assert "OOMPolicy: continue\n" in understood


@pytest.mark.parametrize("name", ["with space %h", "$HOME", AWKWARD])
def test_systemd_accepts_python_at_any_path(name, tmp_path):
    (python := tmp_path / name).symlink_to(sys.executable)
    unit = tmp_path / "pilothouse-gateway.service"

    unit.write_bytes(systemd_unit(Job(Role.GATEWAY, (str(python), "-V"), {}), unit.stem))

    verify(unit)


@macos
def test_the_agent_keeps_paths_as_text(machine):
    (machine.state / "my.json5").write_text("{}")

    machine.cli("--config", f"{AWKWARD}/my.json5", "service", "install", CODEX_HOME="codex")

    [file] = machine.files
    agent = plistlib.loads(file.read_bytes())
    arguments = ["-m", "pilothouse", "gateway", "--config", str(machine.state / "my.json5")]
    assert agent["ProgramArguments"] == [sys.executable, *arguments]
    assert agent["EnvironmentVariables"] == {
        "PILOTHOUSE_HOME": str(machine.state),
        "PATH": str(machine.bin),
        "CODEX_HOME": str(machine.home / "codex"),
        "PILOTHOUSE_UNDER_LAUNCHD": "1",
    }
    assert (agent["ProcessType"], agent["KeepAlive"]) == ("Interactive", {"SuccessfulExit": False})
    assert agent["AbandonProcessGroup"] is True
    assert machine.calls.endswith(f"bootstrap gui/{os.getuid()} {file}\n")


def test_no_token_is_written(machine):
    done = machine.service("install", PILOTHOUSE_TOKEN="s3cret", OPENAI_API_KEY="s3cret")

    assert "s3cret" not in machine.files[0].read_text() + done.stdout + done.stderr
    assert "gateway.auth.token" in done.stderr


@linux
def test_a_gateway_started_by_hand_is_pointed_out(machine):
    note = {"pid": os.getpid(), "url": "unused", "token": "unused"}
    (machine.state / "gateway.json").write_text(json.dumps(note))

    assert "already running" in machine.service("install").stderr
    assert "already running" not in machine.service("install").stderr


@pytest.mark.exhaustive("darwin")
def test_a_node_must_be_paired_and_a_revoked_one_says_so(machine):
    assert "pilothouse nodes invite" in machine.refusal("install", "--node")
    assert machine.files == []
    machine.pair()
    assert "Add --node" in machine.service("install", "--allow-control").stderr
    for options in (["--allow-control"], []):
        assert machine.service("install", "--node", *options).returncode == 0
        assert ("--allow-control" in machine.files[0].read_text()) == bool(options)

    revoked = machine.service("status", "--node", EXITED=str(machine.gave_up))

    assert (revoked.returncode, "revoked" in revoked.stdout) == (1, True)


@pytest.mark.exhaustive
def test_a_configuration_that_cannot_start_is_neither_installed_nor_retried(machine):
    config = machine.state / "pilothouse.json5"
    config.write_text('{gateway: {auth: {token: "${SECRET}"}}}')
    assert "uses ${SECRET}" in (refusal := machine.refusal("install", SECRET="in-this-shell"))
    assert ("in-this-shell" in refusal, machine.files) == (False, [])
    if machine.platform == "linux":
        assert "environment.d" in refusal
        assert machine.service("install", MANAGED="SECRET=in-the-manager").returncode == 0
    config.write_text('{gateway: {auth: {token: "${HOME}"}}}')
    assert machine.service("install").returncode == 0

    config.write_text('{gateway: {port: "none"}}')
    assert "gateway.port" in machine.refusal("install")
    given = {}
    if machine.platform == "darwin":
        given = plistlib.loads(machine.files[0].read_bytes())["EnvironmentVariables"]
    for command in (["gateway"], ["node", "run"]):
        started = machine.cli(*command, **given)
        assert (started.returncode, "gateway.port" in started.stderr) == (machine.gave_up, True)
    assert "configuration is wrong" in machine.service("status", EXITED=str(machine.gave_up)).stdout


def test_unusable_paths_are_refused(machine):
    assert "--config" in machine.refusal("install", "--config", "missing.json5", status=78)
    assert "control character" in machine.refusal("install", CODEX_HOME="/a\nb")
    assert "UTF-8" in machine.refusal("install", CODEX_HOME=b"/a\xff")
    assert machine.files == []


@pytest.mark.exhaustive("darwin")
def test_a_failed_install_leaves_what_was_there(machine):
    assert "No luck, sorry" in machine.refusal("install", FAIL=machine.start_verb)
    assert machine.files == []
    assert machine.platform == "darwin" or "disable --now" in machine.calls
    machine.service("install")
    before = machine.files[0].read_bytes()

    machine.refusal("install", FAIL=machine.start_verb, CODEX_HOME="other")

    assert [file.read_bytes() for file in machine.files] == [before]
    (machine.home / "loaded").write_text("")  # The user has stopped it.
    machine.refusal("install", FAIL=machine.start_verb, CODEX_HOME="other")
    assert machine.calls.count(machine.start_verb) == 1


@pytest.mark.parametrize("verb", ["install", "status", "uninstall"])
@pytest.mark.exhaustive("status", "uninstall")
def test_with_no_manager_the_error_names_the_fix(verb, machine):
    machine.manager.write_text("#!/bin/sh\nexit 1\n")
    assert "`pilothouse gateway`" in machine.refusal(verb)
    machine.manager.unlink()
    assert "`pilothouse node run`" in machine.refusal(verb, "--node")
    assert machine.files == []


@pytest.mark.parametrize("machine", ["freebsd14"], indirect=True)
def test_another_platform_is_told_what_to_run(machine):
    assert "`pilothouse gateway`" in machine.refusal("install")
    assert machine.calls == ""
