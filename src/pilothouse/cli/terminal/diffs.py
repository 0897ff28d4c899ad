"""A page of a file's diff, as a terminal shows it."""

from pilothouse.cli.terminal.style import diff_line
from pilothouse.protocol.changes import FileDiff
from pilothouse.text import revealed


def diff_text(page: FileDiff) -> str:
    """A carriage return is shown only where lines differ in having one."""
    is_crlf = all(line.text.endswith("\r") for line in page.lines if line.old or line.new)
    lines = (line.unified.removesuffix("\r") if is_crlf else line.unified for line in page.lines)
    return "".join(f"{diff_line(revealed(line))}\n" for line in lines)
