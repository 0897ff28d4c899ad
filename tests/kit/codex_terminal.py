"""The real Codex terminal client, in a pseudo-terminal."""

import json
import re
from contextlib import asynccontextmanager

from tests.kit.codex import CODEX, environment
from tests.kit.gateway import eventually
from tests.kit.terminal import Terminal, running

_WHERE_IS_THE_CURSOR = "\x1b[6n"


class CodexTerminal(Terminal):
    def __init__(self, descriptor):
        super().__init__(descriptor)
        self._shown_up_to = 0

    def read(self):
        since = len(self.screen)
        super().read()
        if _WHERE_IS_THE_CURSOR in self.screen[since:]:
            self.type("\x1b[1;1R")

    async def shows(self, text):
        """Codex moves the cursor in place of writing spaces, so spaces do not count."""
        while (at := self._letters().find(text.replace(" ", ""), self._shown_up_to)) < 0:
            self._grown.clear()
            await self._grown.wait()
        self._shown_up_to = at + len(text.replace(" ", ""))

    async def say(self, prompt):
        await eventually(self._is_idle)  # Codex may swallow a prompt that comes as a turn ends.
        self._shown_up_to = len(self._letters())
        prompt = f"Please {prompt}" if prompt.startswith("!") else prompt
        self.type(f"\x1b[200~{prompt}\x1b[201~")  # Pasted, so that Enter is no part of it.
        await self.shows(prompt[:20])
        self.type("\r")

    async def leave(self):
        await self.say("/quit")
        await self.process.wait()

    def _is_idle(self):
        marks = re.findall(
            rb'"(task_started|task_complete|turn_aborted)"', self.rollout.read_bytes()
        )
        return marks[-1] != b"task_started"

    def _letters(self):
        return re.sub(r"\x1b\][^\x07\x1b]*(\x07|\x1b\\)|\x1b\[[\d;?<>= ]*[@-~]|\s", "", self.screen)


@asynccontextmanager
async def codex_terminal(home, project, first_prompt, *, resume=None):
    """Give the terminal once its first prompt has been answered."""
    trust = f'[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n'
    if trust not in (settings := home.config.read_text()):
        home.config.write_text(settings + trust)
    command = [CODEX, *(["resume", resume] if resume else []), "--no-alt-screen", first_prompt]
    env = environment(home.path)
    async with running(command, env, cwd=project, kind=CodexTerminal) as terminal:
        await terminal.shows(f"You said: {first_prompt}")
        rollouts = home.path.glob("sessions/**/*.jsonl")
        terminal.rollout = max(rollouts, key=lambda path: path.stat().st_mtime_ns)
        yield terminal
