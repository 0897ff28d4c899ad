"""Making other people's text safe to compare, cut and print."""

import re
import unicodedata

CLIPPED = "\n[… clipped]"

_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f"
_DIRECTION_OVERRIDES = "\u202a-\u202e\u2066-\u2069"
_UNSAFE = re.compile(f"[{_CONTROLS}{_DIRECTION_OVERRIDES}]")
_PICTURE = "[\u2190-\u2bff\U0001f000-\U0001faff]"
_JOINING_LETTER = "[\u0620-\u0dff]"
# An invisible character hides nothing inside an emoji, or as a joiner in Arabic or Indic writing.
_MEANT = (
    f"{_PICTURE}(?:\ufe0f?\u200d{_PICTURE})+"
    "|\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
    f"|{_JOINING_LETTER}[\u200c\u200d](?={_JOINING_LETTER})"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAX_UTF8_BYTES_PER_CHARACTER = 4


def one_line(text: str) -> str:
    return " ".join(_UNSAFE.sub(" ", text).split())


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def fold(text: str) -> str:
    """Give the form in which texts that differ only in case or Unicode form are equal."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of show."""
    return _UNSAFE.sub(lambda match: _spelled(match[0]), text.replace("\r\n", "\n"))


def revealed(text: str) -> str:
    """Spell out invisible characters too, for text that someone is about to approve."""

    def shown(found: re.Match[str]) -> str:
        return found[0] if found[1] or found[0].isprintable() else _spelled(found[0])

    return re.sub(f"({_MEANT})|[^ -~\n\t]", shown, text)


def one_safe_line(text: str) -> str:
    """Unlike `one_line`, this loses nothing, so two names of files never look alike."""
    return revealed(text).replace("\n", "\\n").replace("\t", "\\t")


def with_plain_endings(diff: str) -> str:
    """A diff with CRLF throughout says so once. With mixed endings, each one may be the change."""
    lines = re.findall(r"(?m)^(?!--- |\+\+\+ )[-+ ].*$(?!\n\\)", diff)
    if len(lines) > 1 and len({line[0] for line in lines}) == 1:
        lines.pop()  # A whole file, whose last line may have no ending.
    if lines and all(line.endswith("\r") for line in lines):
        return "(Lines end with CRLF.)\n" + re.sub(r"(?m)\r$", "", diff)
    return re.sub(r"(?m)\r$", "␍", diff)


def exceeds(text: str, max_bytes: int) -> bool:
    if len(text) * _MAX_UTF8_BYTES_PER_CHARACTER <= max_bytes:
        return False
    return len(text) > max_bytes or len(text.encode()) > max_bytes


def cut(text: str, max_bytes: int, marker: str = CLIPPED) -> str:
    """Fit text and, if any is lost, a marker into a size in UTF-8, between two characters."""
    if not exceeds(text, max_bytes):
        return text
    room = max_bytes - len(marker.encode())
    return text[:room].encode()[:room].decode(errors="ignore") + marker


def _spelled(character: str) -> str:
    return character.encode("unicode_escape").decode()
