"""What an agent asks of the operator. Each comes with its replies, in the agent's own terms."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.requests import (
    ApprovalRequest,
    Decision,
    FileChange,
    QuestionField,
    QuestionRequest,
)
from pilothouse.protocol.shape import JsonObject
from pilothouse.text import with_plain_endings

Answers: TypeAlias = dict[str, list[str]]


@dataclass(frozen=True)
class Permission:
    """Something that an agent wants allowed. Only one with a `subject` can be allowed for good."""

    kind: str
    title: str
    allowed: JsonObject
    denied: JsonObject
    subject: object = None
    command: str | None = None
    cwd: str | None = None
    changes: list[FileChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str | None:
        if self.subject is None:
            return None
        text = msgspec.json.encode((self.kind, self.subject), order="sorted")
        return hashlib.sha256(text).hexdigest()

    def card(self, chat_key: str, run_id: str) -> ApprovalRequest:
        always: list[Decision] = ["allow-always"] if self.fingerprint else []
        parts = [
            self.command,
            f"In {self.cwd}" if self.cwd else None,
            *(
                f"{change.kind} {change.path}\n{with_plain_endings(change.diff)}"
                for change in self.changes
            ),
            *self.notes,
        ]
        return ApprovalRequest(
            title=self.title,
            description="\n".join(filter(None, parts)),
            allowed_decisions=["allow-once", *always, "deny"],
            session_key=chat_key,
            run_id=run_id,
            kind=self.kind,
            command=self.command,
            cwd=self.cwd,
            changes=self.changes,
            notes=self.notes,
        )


@dataclass(frozen=True)
class Form:
    title: str
    fields: list[QuestionField]
    answered: Callable[[Answers], JsonObject]
    denied: JsonObject
    marks_secrets: bool = True
    """Otherwise anything that is typed into it may be one."""

    def card(self, chat_key: str, run_id: str) -> QuestionRequest:
        return QuestionRequest(self.title, self.fields, chat_key, run_id)

    def reply(self, answers: Answers) -> JsonObject:
        known = {field.id for field in self.fields}
        if unknown := answers.keys() - known:
            raise wrong_answer(f"There is no question {min(unknown)}; the ids are {sorted(known)}")
        given = {field.id: _checked(field, answers.get(field.id, [])) for field in self.fields}
        return self.answered({field_id: values for field_id, values in given.items() if values})


def _checked(field: QuestionField, values: list[str]) -> list[str]:
    if not field.secret:
        values = [value.strip() for value in values]
    values = list(filter(None, values))
    if not values and not field.optional:
        raise wrong_answer(f"{field.id} needs an answer")
    if len(values) > 1 and not field.multiple:
        raise wrong_answer(f"{field.id} takes one answer")
    labels = [option.label for option in field.options]
    by_lower_case = {label.lower(): label for label in labels}
    values = [v if v in labels else by_lower_case.get(v.lower(), v) for v in values]
    if not field.free_text and not set(values) <= set(labels):
        raise wrong_answer(f"{field.id} must be one of {', '.join(labels)}")
    return values


def wrong_answer(cause: str) -> RefusedError:
    return RefusedError(Reason.BAD_PARAMS, f"{cause}. Answer again.")
