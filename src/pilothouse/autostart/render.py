"""A job as a systemd unit or a launchd property list.

Codex must never be signalled while it does its first index, and it ends by itself once our end of
its input closes. So both files have the manager signal the main process and nothing else.
"""

import plistlib
from pathlib import Path

from pilothouse.autostart.job import WORKING_FOLDER, Job
from pilothouse.exits import REFUSED_FOR_GOOD, UNDER_LAUNCHD

_RESTART_SECONDS = 10
_THROUGH_SHELL = ("/bin/sh", "-c", 'exec "$@"', "sh")


def systemd_unit(job: Job, name: str) -> bytes:
    settings = (_quoted(f"{variable}={value}") for variable, value in job.environment.items())
    lines = [
        "# Written by `pilothouse service install`, which replaces any edit.",
        "[Unit]",
        f"Description=Pilothouse {job.role}",
        "",
        "[Service]",
        "Type=exec",
        f"ExecStart={_command_line(job.command)}",
        f"WorkingDirectory={WORKING_FOLDER}",
        *(f"Environment={setting}" for setting in settings),
        f"SyslogIdentifier={name}",
        "Restart=always",
        f"RestartSec={_RESTART_SECONDS}",
        f"RestartPreventExitStatus={REFUSED_FOR_GOOD}",
        "# Codex must not be signalled during its first index. It ends when its input closes.",
        "KillMode=process",
        "# A turn's command that runs out of memory must not end every other chat.",
        "OOMPolicy=continue",
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
    ]
    return "\n".join(lines).encode()


def launchd_plist(job: Job, label: str, log: Path) -> bytes:
    return plistlib.dumps(
        {
            "Label": label,
            "ProgramArguments": job.command,
            "WorkingDirectory": WORKING_FOLDER,
            "EnvironmentVariables": job.environment | {UNDER_LAUNCHD: "1"},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ProcessType": "Interactive",  # Else the CPU and I/O of every turn are throttled.
            "ThrottleInterval": _RESTART_SECONDS,
            "AbandonProcessGroup": True,
            "StandardOutPath": str(log),
            "StandardErrorPath": str(log),
        }
    )


def _command_line(command: tuple[str, ...]) -> str:
    if set(command[0]) & set("\"'\\$"):
        # However they are escaped, systemd takes these as text only in an argument.
        command = _THROUGH_SHELL + command
    # Variables are expanded here but not in Environment=, so only here is a dollar doubled.
    return " ".join(_quoted(word.replace("$", "$$")) for word in command)


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
