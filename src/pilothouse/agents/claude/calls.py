"""A call of one of Claude Code's tools, in our terms. Any part of it may be missing or strange."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pilothouse.agents.claude import files
from pilothouse.agents.claude.shapes import Block, Record, object_in, value_of
from pilothouse.agents.claude.speech import without_reminders
from pilothouse.agents.titles import excerpt
from pilothouse.protocol.items import ItemView, Outcome
from pilothouse.protocol.requests import FileChange
from pilothouse.protocol.shape import JsonObject

SHELLS = ("Bash", "PowerShell")
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
PLANNER = "ExitPlanMode"

_SUMMARY_CHARACTERS = 200
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,10})\n?")
_NO_OUTPUT = re.compile(r"\(\w+ completed with no output\)")
_ERROR_TAGS = re.compile(r"\A<tool_use_error>|</tool_use_error>\Z")
_DECLINED = "The user doesn't want to"
_LABELS = {
    "Read": "Read a file",
    "Grep": "Searched the files",
    "Glob": "Looked for files",
    "WebSearch": "Searched the web",
    "WebFetch": "Read a web page",
    "TodoWrite": "To-do list",
    "TaskCreate": "Added a task",
    "Skill": "Used a skill",
}
_SUBJECTS = ("file_path", "pattern", "query", "url", "subject", "skill")
_BOXES = {"completed": "x", "in_progress": "~"}


@dataclass
class Call:
    use: Block
    result: Block | None = None
    answer: Record | None = None
    """The record that has the result."""
    may_run: bool = False

    @cached_property
    def given(self) -> JsonObject:
        return object_in(self.use.input)

    @cached_property
    def details(self) -> JsonObject:
        """What Claude Code keeps of a result beside that which the model gets."""
        return object_in(self.answer.tool_use_result) if self.answer else {}

    @cached_property
    def content(self) -> list[JsonObject]:
        return parts_of(self.result) if self.result else []

    @property
    def outcome(self) -> Outcome | None:
        if not (self.result and self.answer):
            return "running" if self.may_run else None
        if self.answer.tool_denial_kind or text_of(self.content).startswith(_DECLINED):
            return "declined"
        return "failed" if self.result.is_error else None

    def shown(self) -> tuple[str, ItemView]:
        name, answer = self.use.name, _ERROR_TAGS.sub("", text_of(self.content))
        view = ItemView("other", outcome=self.outcome)
        if name in SHELLS:
            view.kind, view.command = "command", _text(self.given.get("command"))
            view.exit_code, output = exit_code_and_output(answer)
            is_over = self.result and not (view.outcome or self.details.get("backgroundTaskId"))
            view.exit_code = 0 if is_over else view.exit_code
            return f"$ {view.command}\n{output}", view
        if name in EDITORS:
            view.kind, view.changes = "fileChange", [change := self.change()]
            return f"{change.kind} {change.path}\n{change.diff}", view
        if name == PLANNER and (plan := self.plan):
            view.kind = "plan"
            return plan, view
        if name in ("Task", "Agent"):
            return self._of_sub_agent(view)
        view.images = [["result", n, "url"] for n, part in enumerate(self.content) if "url" in part]
        if view.images:
            view.kind = "image"
        view.label, view.summary = _LABELS.get(name, "Tool"), excerpt(answer, _SUMMARY_CHARACTERS)
        return self._subject() if name in _LABELS else name, view

    @property
    def plan(self) -> str:
        return _text(self.given.get("plan")) or _text(self.details.get("plan"))

    def change(self) -> FileChange:
        given, path = self.given, self.given.get("file_path") or self.given.get("notebook_path")
        is_new = self.use.name == "Write" and self.details.get("type") != "update"
        edits = given["edits"] if isinstance(given.get("edits"), list) else [given]
        diff = _patch(self.details.get("structuredPatch")) or "".join(_as_asked(edits))
        return FileChange(_text(path), "add" if is_new else "update", diff)

    def _of_sub_agent(self, view: ItemView) -> tuple[str, ItemView]:
        view.kind, view.label = "agent", "Started a sub-agent"
        task = _text(self.given.get("prompt"))
        view.summary = excerpt(task, _SUMMARY_CHARACTERS)
        if agent_id := _text(self.details.get("agentId")):
            view.agent_ids = [files.thread_id_of(agent_id)]
        report = self.details.get("content")
        answer = text_of(report if isinstance(report, list) else self.content)
        is_reported = answer and not self.details.get("isAsync")
        return f"{view.label}: {task}" + f"\nIt answered: {answer}" * bool(is_reported), view

    def _subject(self) -> str:
        match self.given:
            case {"todos": list(todos)}:
                boxed = (each for each in todos if isinstance(each, dict))
                return "\n".join(
                    f"[{_BOXES.get(_text(each.get('status')), ' ')}] {_text(each.get('content'))}"
                    for each in boxed
                )
        return next(filter(None, (_text(self.given.get(key)) for key in _SUBJECTS)), self.use.name)


def parts_of(result: Block) -> list[JsonObject]:
    content = value_of(result.content)
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    return [image_of(part.get("source")) or part for part in parts if isinstance(part, dict)]


def image_of(source: object) -> JsonObject | None:
    """Give an image as a data URL, which is how every interface of ours takes one."""
    match source:
        case {"media_type": str(kind), "data": str(data)} if kind.startswith("image/"):
            return {"type": "image", "url": f"data:{kind};base64,{data}"}
    return None


def text_of(parts: list[Any]) -> str:
    texts = (_text(part.get("text")) for part in parts if isinstance(part, dict))
    return without_reminders("\n".join(filter(None, texts)))


def exit_code_and_output(answer: str) -> tuple[int | None, str]:
    if code := _EXIT_CODE.match(answer):
        return int(code[1]), answer[code.end() :]
    return None, "" if _NO_OUTPUT.fullmatch(answer) else answer


def diff_of(old: str, new: str) -> str:
    """A line feed at the end is shown, as an empty line, only where it is part of the change."""
    ending = "" if old and new and old.endswith("\n") != new.endswith("\n") else "\n"
    sides = [(sign, text.removesuffix(ending)) for sign, text in (("-", old), ("+", new)) if text]
    return "".join(f"{sign}{line}\n" for sign, text in sides for line in text.split("\n"))


def _patch(hunks: Any) -> str:
    with suppress(TypeError, LookupError):
        return "".join(
            f"@@ -{hunk['oldStart']},{hunk['oldLines']} +{hunk['newStart']},{hunk['newLines']} @@\n"
            + "".join(f"{line}\n" for line in hunk["lines"])
            for hunk in hunks
        )
    return ""


def _as_asked(edits: list[Any]) -> Iterator[str]:
    """Only an edit that was made has a patch, and a new file has none."""
    for edit in (each for each in edits if isinstance(each, dict)):
        new = edit.get("new_string") or edit.get("content") or edit.get("new_source")
        yield diff_of(_text(edit.get("old_string")), _text(new))


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
