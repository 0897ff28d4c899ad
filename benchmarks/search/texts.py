"""Prose and code, cut from Python's standard library so that words repeat as real ones do."""

import re
import sysconfig
from collections import Counter
from pathlib import Path
from random import Random

from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command

_LEFT_OUT = {"site-packages", "test", "tests"}
_SHORTEST_FILE = 4_000
_LONGEST_OUTPUT = 40_000
_INSTRUCTIONS = 18_000
_MOST_COMMANDS = 11


class Texts:
    def __init__(self, dice: Random) -> None:
        self._dice = dice
        library = Path(sysconfig.get_path("stdlib"))
        names = sorted(path.relative_to(library) for path in library.rglob("*.py"))
        files = (
            (name, (library / name).read_text("utf-8", "replace"))
            for name in names
            if _LEFT_OUT.isdisjoint(name.parts)
        )
        self._files = [(name, code) for name, code in files if len(code) > _SHORTEST_FILE]
        quoted = (text for _, code in self._files for text in code.split('"""')[1::2])
        self._prose = [" ".join(text.split()) for text in quoted if 80 <= len(text) <= 900]
        self.instructions = "\n\n".join(self._prose)[:_INSTRUCTIONS]
        counts = Counter(word for text in self._prose for word in plain_words(text))
        self.words = [word for word, _ in counts.most_common()]
        """The commonest first."""

    def exchange(self) -> Exchange:
        prompt, *reply = self._dice.sample(self._prose, 4)
        work = [self._command() for _ in range(self._dice.randint(0, _MOST_COMMANDS))]
        return Exchange(prompt, " ".join(reply), work=work)

    def _command(self) -> Command:
        name, code = self._dice.choice(self._files)
        start = self._dice.randrange(len(code) - _SHORTEST_FILE * 3 // 4)
        length = min(round(self._dice.lognormvariate(7.5, 1)), _LONGEST_OUTPUT)
        line = f"tail -c +{start + 1} src/{name.as_posix()} | head -c {length}"
        return Command(line, code[start : start + length])


def plain_words(text: str) -> list[str]:
    """Give the words that stand between spaces, on which all tokenizers agree."""
    return re.findall(r"(?<= )[a-z]{3,}(?= )", text)
