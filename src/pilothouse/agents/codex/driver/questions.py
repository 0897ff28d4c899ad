"""Codex's questions and MCP forms, as fields for the operator and as replies. No I/O."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.requests import QuestionField, QuestionOption
from pilothouse.protocol.shape import JsonObject

Answers: TypeAlias = dict[str, list[str]]

_YES_OR_NO: JsonObject = {"Yes": True, "No": False}
_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_NUMBERS: dict[str, object] = {"integer": int, "number": _Finite}


@dataclass(frozen=True)
class Form:
    title: str
    fields: list[QuestionField]
    answered: Callable[[Answers], JsonObject]
    denied: JsonObject

    def reply(self, answers: Answers) -> JsonObject:
        known = {field.id for field in self.fields}
        if unknown := answers.keys() - known:
            raise _wrong(f"There is no question {min(unknown)}; the ids are {sorted(known)}")
        given = {field.id: _checked(field, answers.get(field.id, [])) for field in self.fields}
        return self.answered({field_id: values for field_id, values in given.items() if values})


class _AskedInMessage(msgspec.Struct):
    title: str
    options: list[str] | None = None


def user_input(params: JsonObject) -> Form:
    fields = [
        QuestionField(
            id=question["id"],
            question=question["question"],
            header=question.get("header", ""),
            options=msgspec.convert(question.get("options") or [], list[QuestionOption]),
            free_text=bool(question.get("isOther") or not question.get("options")),
            secret=bool(question.get("isSecret")),
        )
        for question in params["questions"]
    ]

    def answered(answers: Answers) -> JsonObject:
        return {"answers": {key: {"answers": values} for key, values in answers.items()}}

    return Form("Codex has a question", fields, answered, denied={"answers": {}})


def in_message(item: JsonObject) -> Form | None:
    """Newer models ask in a message, and go on. The reply has the `text` of the next one."""
    try:
        asked = msgspec.convert(item.get("questions") or [], list[_AskedInMessage])
    except msgspec.ValidationError:
        return None  # The message's own text has the questions too.
    fields = [
        QuestionField(
            id=str(number),
            question=each.title,
            header="",
            options=[QuestionOption(label) for label in each.options or ()],
            free_text=True,
        )
        for number, each in enumerate(asked, start=1)
    ]

    def answered(answers: Answers) -> JsonObject:
        return {"text": "\n\n".join(f"> {f.question}\n\n{answers[f.id][0]}" for f in fields)}

    return Form("Codex has a question", fields, answered, denied={}) if fields else None


def elicitation(params: JsonObject) -> Form:
    schema = params["requestedSchema"]
    properties: dict[str, JsonObject] = schema["properties"]
    fields = [
        QuestionField(
            id=name,
            question=spec.get("description") or spec.get("title") or name,
            header=spec.get("title") or "",
            options=[QuestionOption(label) for label in _choices(spec)],
            free_text=not _choices(spec),
            multiple=spec.get("type") == "array",
            optional=name not in (schema.get("required") or ()),
        )
        for name, spec in properties.items()
    ]

    def answered(answers: Answers) -> JsonObject:
        content = {name: _typed(name, properties[name], said) for name, said in answers.items()}
        return {"action": "accept", "content": content}

    title = f"{params['serverName']}: {params['message']}"
    return Form(title, fields, answered, denied={"action": "decline"})


def _choices(spec: JsonObject) -> JsonObject:
    """Map each label to its value."""
    match spec:
        case {"type": "boolean"}:
            return _YES_OR_NO
        case {"type": "array", "items": dict(items)}:
            return _choices(items)
        case {"enum": list(values)}:
            return dict(zip(spec.get("enumNames") or map(str, values), values, strict=False))
        case {"oneOf": list(options)} | {"anyOf": list(options)}:
            return {option["title"]: option["const"] for option in options}
    return {}


def _checked(field: QuestionField, values: list[str]) -> list[str]:
    if not field.secret:
        values = [value.strip() for value in values]
    values = list(filter(None, values))
    if not values and not field.optional:
        raise _wrong(f"{field.id} needs an answer")
    if len(values) > 1 and not field.multiple:
        raise _wrong(f"{field.id} takes one answer")
    labels = [option.label for option in field.options]
    by_lower_case = {label.lower(): label for label in labels}
    values = [v if v in labels else by_lower_case.get(v.lower(), v) for v in values]
    if not field.free_text and not set(values) <= set(labels):
        raise _wrong(f"{field.id} must be one of {', '.join(labels)}")
    return values


def _typed(name: str, spec: JsonObject, said: list[str]) -> object:
    choices = _choices(spec)
    values = [choices.get(each, each) for each in said]
    if number := _NUMBERS.get(str(spec.get("type"))):
        try:
            return msgspec.convert(values[0], number, strict=False)
        except msgspec.ValidationError:
            raise _wrong(f"{name} must be a{' whole' * (number is int)} number") from None
    return values if spec.get("type") == "array" else values[0]


def _wrong(cause: str) -> RefusedError:
    return RefusedError(Reason.BAD_PARAMS, f"{cause}. Answer again.")
