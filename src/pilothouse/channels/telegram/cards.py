"""Replies, approvals and questions as messages with buttons. No I/O.

A button's data is words: what to do, and to what. Telegram gives it 64 bytes.
"""

import hashlib

from pilothouse.channels.telegram import limits
from pilothouse.channels.telegram.shapes import Button, Say
from pilothouse.protocol.chat import KEY_DIGITS, RunUpdate
from pilothouse.protocol.requests import Approval, Question, QuestionField, Settled
from pilothouse.text import one_line, printable, revealed

_LONGEST_LABEL = 60
_MOST_PIECES = 25  # Telegram takes about one message a second, and all else would wait behind.
_DECISIONS = {"allow-once": "Allow once", "allow-always": "Always in this chat", "deny": "Deny"}
_OUTCOMES = {
    "allow-once": "Allowed once",
    "allow-always": "Allowed for this chat",
    "deny": "Denied",
    "answered": "Answered",
    "declined": "Declined",
}


def handle_of(request_id: str) -> str:
    """A request's own id comes from its host, and might not fit a button."""
    return hashlib.sha256(request_id.encode()).hexdigest()[:24]


def button(label: str, *words: object) -> Button:
    label = limits.shortened(one_line(label), _LONGEST_LABEL)
    return Button(label or "(blank)", " ".join(map(str, words)))


def attach_button(label: str, key: str) -> Button:
    return button(label, "attach", key[-KEY_DIGITS:])


def plain(text: str, *buttons: Button, handle: str | None = None) -> list[Say]:
    """The buttons come last, so that nobody can press one before all the text is there."""
    *first, last = list(limits.pieces(printable(text))) or ["(No text.)"]
    return [*map(Say, first), Say(last, list(buttons), handle)]


def of_ending(update: RunUpdate, link: str) -> list[Say]:
    if update.state == "aborted":
        return plain("The turn was stopped.")
    text = update.message.text if update.message else ""
    if update.state == "error":
        text = update.error_message or "The turn failed."
    offers = [attach_button("Attach to it", update.opened_key)] if update.opened_key else []
    messages = plain(text if text.strip() else "The turn ended with no reply.", *offers)
    if len(messages) > _MOST_PIECES:
        messages[_MOST_PIECES - 1 :] = plain(f"The rest is too long to show. See {link}", *offers)
    return messages


def of_request(asked: Approval | Question, place: str, link: str) -> list[Say]:
    handle = handle_of(asked.id)
    heading = revealed(f"{place}: {asked.request.title}")
    if isinstance(asked, Approval):
        decisions = dict.fromkeys(asked.request.allowed_decisions)
        buttons = [button(_DECISIONS[each], "decide", handle, each) for each in decisions]
        text = f"{heading}\n\n{revealed(asked.request.description)}"
        messages = plain(text, *buttons, handle=handle)
        refusal = button("Deny", "decide", handle, "deny")
    else:
        fields = asked.request.questions
        refusal = button("Decline", "decline", handle, 0)
        if holds_secret(asked) or not fields:
            why = "It asks for a secret, which must not pass through Telegram. " * bool(fields)
            return plain(f"{heading}\n\n{why}Answer it at {link}", refusal, handle=handle)
        messages = [
            message
            for number, field in enumerate(fields)
            for message in _of_field(heading, handle, field, number, len(fields))
        ]
    if len(messages) > _MOST_PIECES:
        text = f"{limits.shortened(heading, 300)}\n\nIt is too long to show here. See {link}"
        return plain(text, refusal, handle=handle)
    return messages


def has_button(approval: Approval, data: str) -> bool:
    """Telegram passes on any press, even of a button that the message does not have."""
    return any(each.data == data for each in of_request(approval, "", "")[-1].buttons)


def holds_secret(question: Question) -> bool:
    return any(field.secret for field in question.request.questions)


def outcome(settled: Settled) -> str:
    if words := _OUTCOMES.get(settled.decision):
        return f"{words} by {settled.resolved_by}"
    return "No longer waiting"


def _of_field(
    heading: str, handle: str, field: QuestionField, number: int, count: int
) -> list[Say]:
    lines = [f"({number + 1} of {count}) " * (count > 1) + field.question]
    lines += [
        f"{position}. {option.label}{f': {option.description}' * bool(option.description)}"
        for position, option in enumerate(field.options, start=1)
    ]
    if field.multiple:
        lines.append("For several, reply to this message with their numbers, and commas between.")
    elif field.free_text:
        lines.append(f"Reply to this message with your {'own ' * bool(field.options)}answer.")
    buttons = [
        button(option.label, "choose", handle, number, position)
        for position, option in enumerate(field.options[: limits.BUTTONS - 2])
    ]
    if field.optional:
        buttons.append(button("Skip", "skip", handle, number))
    buttons.append(button("Decline", "decline", handle, number))
    text = revealed("\n".join(lines))
    return plain(f"{heading}\n\n{text}", *buttons, handle=handle)
