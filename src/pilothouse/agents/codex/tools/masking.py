"""Keeping secrets out of what a tool gives back."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

MASK = "[redacted]"

_SHORTEST_SECRET = 6  # To mask a shorter one would only garble ordinary words.
_SECRET_KEY = re.compile(r"authorization|password|passwd|secret|token|api[-_]?key", re.IGNORECASE)
_SECRET_TEXT = re.compile(
    r"""
      (?<![\w-]) (?:
          (?:sk|glpat|xox[abprs])-[\w-]{12,}
        | (?:gh[opsur]|github_pat|[sr]k_live|[sr]k_test)_\w{12,}
        | AKIA[0-9A-Z]{16} | AIza[\w-]{30,}
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}
      )
    | (?:(?<=[Bb]earer\ )|(?<=:\ Basic\ )) (?![a-z]+\b(?![\w.~+/=-]{2})) [\w.~+/=-]{12,}
    | -----BEGIN\ [A-Z\ ]{0,20}PRIVATE\ KEY----- (?:[\r\n]+(?:[\w-]+:\ \S+|[\w+/=]{4,}))+
    | (?<=clipped\]\n) (?:[\w+/=]+[\r\n]+)++ -----END\ [A-Z\ ]{0,20}PRIVATE\ KEY-----
    """,
    re.VERBOSE,
)
# Unquoted, a value must have a digit and no bracket, or every `token = next_token()` would go.
_ASSIGNMENT = re.compile(
    r"""((?:password|passwd|secret|token|api[-_]?key)\w{0,30}\\?["']?\ {0,8}[=:]\ {0,8})
    (?: (\\?["'])[^"'\\\n]{6,500}
      | (?=[^\s"',;()\[\]]{0,200}\d)[^\s"',;()\[\]]{8,200}+(?![(\[]) )""",
    re.VERBOSE | re.IGNORECASE,
)
_URL = re.compile(
    r"""://(?:[^\s/?#"':@]{0,200}:(?!\d+/)[^\s"'@]{0,200}@|[^\s/?#"']{0,500}@)?
    ([^\s?#"'<>]*)(?:\?[^\s"'<>()\[\]]*)?""",
    re.VERBOSE,
)
# One quick search spares most texts the three slow ones.
_WORTH_A_LOOK = re.compile(r"[=:_-]|AKIA|AIza|eyJ|earer")


class Masker:
    def __init__(self, secrets: Collection[str]) -> None:
        longest_first = sorted(secrets, key=len, reverse=True)
        self._secrets = [secret for secret in longest_first if len(secret) >= _SHORTEST_SECRET]

    def value(self, value: Any, key: str = "") -> Any:
        match value:
            case str():
                return MASK if _is_secret_key(key) else self.text(value)
            case dict():
                return {name: self.value(each, name) for name, each in value.items()}
            case list():
                return [self.value(each, key) for each in value]
        return value

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        if not _WORTH_A_LOOK.search(text):
            return text
        text = _URL.sub(r"://\1", text)
        return _ASSIGNMENT.sub(rf"\1\2{MASK}", _SECRET_TEXT.sub(MASK, text))


@lru_cache(maxsize=1024)
def _is_secret_key(key: str) -> bool:
    return bool(_SECRET_KEY.search(key))
