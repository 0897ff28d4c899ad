"""The real Claude Code in a scratch folder, its terminal, and its SDK's reader."""

import asyncio
import json
import os
import subprocess
from contextlib import asynccontextmanager

import pytest

from tests.kit.codex_terminal import CodexTerminal
from tests.kit.gateway import eventually
from tests.kit.terminal import running

_KEY = "scripted-key-of-no-account"
_READER = """
import dataclasses, json, sys, claude_agent_sdk as sdk
found = getattr(sdk, sys.argv[1])(*sys.argv[2:])
json.dump([dataclasses.asdict(each) for each in found], sys.stdout)
"""


class ClaudeCode:
    def __init__(self, packages, readers_packages, home, project, model):
        self.folder, self.project = home / ".claude", project
        self._packages, self._python = packages, readers_packages / "bin/python"
        # Whatever else it would fetch goes to the scripted model as a proxy, which refuses it.
        self._env = dict.fromkeys(("ANTHROPIC_BASE_URL", "HTTPS_PROXY", "HTTP_PROXY"), model.url)
        self._env |= {
            "NO_PROXY": "127.0.0.1",
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home),
            "LANG": "C.UTF-8",
            "CLAUDE_CONFIG_DIR": str(self.folder),
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        self.folder.mkdir()
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        (self.folder / ".claude.json").write_text(json.dumps(answered))

    def _command(self, *arguments):
        (binary,) = self._packages.glob("lib/*/site-packages/claude_agent_sdk/_bundled/claude")
        return [binary, "--permission-mode", "default", *arguments]

    def run(self, prompt, *options):
        """Run one turn with no terminal, and give its result."""
        command = self._command("-p", prompt, "--output-format", "json", *options)
        return json.loads(self._output(command))

    def sdk(self, function, *arguments):
        return json.loads(self._output([self._python, "-c", _READER, function, *arguments]))

    def _output(self, command):
        options = {"env": self._env, "cwd": self.project, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, stdout=subprocess.PIPE, check=False, **options).stdout

    @asynccontextmanager
    async def terminal(self, *options):
        command = self._command(*options)
        async with running(command, self._env, cwd=self.project, kind=Terminal) as terminal:
            terminal.note_file = self.folder / f"sessions/{terminal.process.pid}.json"
            await terminal.sees("❯")  # noqa: RUF001
            yield terminal


class Terminal(CodexTerminal):
    @property
    def note(self):
        try:
            return json.loads(self.note_file.read_text())
        except (FileNotFoundError, ValueError):
            return {}

    async def sees(self, text):
        try:
            async with asyncio.timeout(40):
                await self.shows(text)
        except TimeoutError:
            pytest.fail(f"No {text!r} in:\n{self.plain()[-3000:]}")

    async def becomes(self, status):
        await eventually(lambda: self.note.get("status") == status)

    async def press(self, *keys):
        """A dialog ignores keys for a moment as it opens, and gives no sign of when that ends."""
        for key in keys:
            await asyncio.sleep(1)
            self.type(key)

    async def say(self, prompt, until=None):
        await self.becomes("idle")
        await self.press("\x15", *"!" * prompt.startswith("!"))  # A rewind leaves its prompt there.
        self._shown_up_to = len(self._letters())
        self.type(f"\x1b[200~{prompt.removeprefix('!')}\x1b[201~")
        await self.press("\r")
        if until:
            await self.sees(until)
