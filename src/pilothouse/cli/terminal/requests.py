"""Approvals and questions as terminal text."""

from collections.abc import Iterator

from pilothouse.cli.terminal.conversation import diff_lines
from pilothouse.cli.terminal.style import age, program, short_id, styled
from pilothouse.protocol.requests import Approval, ApprovalRequest, Question, QuestionField
from pilothouse.text import one_line, revealed, with_plain_endings


def boxed(title: str, lines: list[str]) -> str:
    bar = styled("│", "yellow")
    heading = styled(f"┌ {revealed(title)}", "yellow", bold=True)
    return "\n".join([heading, *(f"{bar} {line}" for line in lines)])


def approval_lines(request: ApprovalRequest, machine: str | None = None) -> list[str]:
    """Give all that is being approved, with nothing folded or invisible."""
    lines = []
    if request.command:
        is_patch = request.kind == "patch"
        command = with_plain_endings(request.command) if is_patch else request.command
        lines += [styled(line, bold=True) for line in f"$ {revealed(command)}".split("\n")]
    if request.cwd:
        lines.append(f"in {revealed(request.cwd)}")
    if machine:
        lines.append(f"on {machine}")
    for change in request.changes:
        lines.append(styled(revealed(f"{change.kind} {change.path}"), bold=True))
        lines += diff_lines(revealed(with_plain_endings(change.diff)))
    return lines + revealed("\n".join(request.notes)).splitlines()


def field_lines(field: QuestionField) -> Iterator[str]:
    yield from revealed(field.question).splitlines()
    for number, option in enumerate(field.options, start=1):
        described = f": {option.description}" if option.description else ""
        yield f"  {number}. {one_line(option.label + described)}"


def card(waiting: Approval | Question) -> str:
    """Show a request outside its chat: where it comes from, and how to answer it."""
    request, id_ = waiting.request, one_line(short_id(waiting.id))
    if isinstance(request, ApprovalRequest):
        lines, answer = approval_lines(request), f"approve {id_}"
    else:
        lines = [line for field in request.questions for line in field_lines(field)]
        answer = f"answer {id_}" + " ANSWER" * len(request.questions)
    facts = [id_, _origin(waiting), waiting.host_label, age(waiting.created_at_ms / 1000)]
    lines.insert(0, styled(one_line(" · ".join(filter(None, facts))), dim=True))
    if waiting.unconfirmed:
        lines.append("It was answered, but its machine has not said that the answer arrived.")
    lines.append(styled(f"{program()} {answer}, or {program()} deny {id_}", dim=True))
    return boxed(request.title, lines)


def subject(waiting: Approval | Question) -> str:
    """Say in one line what was asked."""
    request = waiting.request
    if isinstance(request, ApprovalRequest):
        paths = ", ".join(change.path for change in request.changes)
        return one_line(request.command or paths or request.title)
    return one_line(" ".join(field.question for field in request.questions))


def _origin(waiting: Approval | Question) -> str:
    match waiting.request:
        case ApprovalRequest(session_key=None, thread_id=str(thread_id)):
            return f"terminal session {short_id(thread_id)}"
        case request:
            return f"chat {short_id(request.session_key or '')}"
