"""Whether a request still waits in its terminal.

Claude Code asks there while the hook runs, and does not end the hook when the answer is yes.
"""

import asyncio
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pilothouse.agents import jsonl
from pilothouse.agents.claude import processes
from pilothouse.agents.claude.shapes import object_in, record_in
from pilothouse.agents.hook.request import HookInput
from pilothouse.protocol.chat import now_ms

_LOOK_EVERY_SECONDS = 0.5
_LINES_SEARCHED = 200


class Prompt:
    def __init__(self, asked: HookInput, folder: Path) -> None:
        self._asked = asked
        self._folder = folder
        self._asked_ms = now_ms()
        self._was_shown = False
        self._searched_size = 0
        self._file = Path(asked.transcript_path or "")
        if asked.agent_id:
            self._file = self._file.with_suffix("") / f"subagents/agent-{asked.agent_id}.jsonl"

    async def until_answered(self) -> None:
        while not await asyncio.to_thread(self._is_answered):  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_EVERY_SECONDS)

    def may_be_shown(self) -> bool:
        """Older versions do not say when they ask."""
        process = self._process()
        return not (process and process.status) or process.is_asking

    def _is_answered(self) -> bool:
        """The status tells at once, but not if another prompt follows, or this one was brief.

        A sub-agent in the background asks only after the hook, so the status is not about it.
        """
        if not self._asked.agent_id and (process := self._process()):
            if self._was_shown and process.status != "waiting":
                return True
            self._was_shown |= process.is_asking
        with suppress(OSError, ValueError):
            return self._has_result()
        return False

    def _process(self) -> processes.Process | None:
        return (processes.by_session(self._folder) or {}).get(self._asked.session_id)

    def _has_result(self) -> bool:
        """The hook is not told the id of its call, so that is known by its tool and input."""
        if (size := self._file.stat().st_size) == self._searched_size:
            return False
        self._searched_size, answered = size, set[str]()
        with self._file.open("rb") as file:
            lines = islice(jsonl.backwards(file, size), _LINES_SEARCHED)
            for record in filter(None, map(record_in, lines)):
                for block in record.blocks:
                    if block.tool_use_id and record.at_ms >= self._asked_ms:
                        answered.add(block.tool_use_id)
                    elif block.id in answered and block.name == self._asked.tool_name:
                        given = object_in(block.input)  # It lacks the defaults that the hook gets.
                        if self._asked.tool_input | given == self._asked.tool_input:
                            return True
        return False
