"""Codex's questions and MCP forms, as fields for the operator and as replies. No I/O."""

import sys
from typing import Annotated

import msgspec

from pilothouse.agents.requests import Answers, Form, wrong_answer
from pilothouse.protocol.requests import QuestionField, QuestionOption
from pilothouse.protocol.shape import JsonObject

_YES_OR_NO: JsonObject = {"Yes": True, "No": False}
_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_NUMBERS: dict[str, object] = {"integer": int, "number": _Finite}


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
    return Form(title, fields, answered, denied={"action": "decline"}, marks_secrets=False)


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


def _typed(name: str, spec: JsonObject, said: list[str]) -> object:
    choices = _choices(spec)
    values = [choices.get(each, each) for each in said]
    if number := _NUMBERS.get(str(spec.get("type"))):
        try:
            return msgspec.convert(values[0], number, strict=False)
        except msgspec.ValidationError:
            raise wrong_answer(f"{name} must be a{' whole' * (number is int)} number") from None
    return values if spec.get("type") == "array" else values[0]
