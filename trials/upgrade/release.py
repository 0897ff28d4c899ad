"""The last release: installing it, upgrading it, and the examples in its docs."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

RELEASE = "afc5c95cb465b19d061d13dd2a1b20272ced8871"
ROOT = Path(__file__).parents[2]


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True)


def examples(language):
    """Give each block of code in that language."""
    pages = git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").split()
    docs = git("show", *(f"{RELEASE}:{page}" for page in pages if page.endswith(".md")))
    blocks = re.findall(r"^ *```(\w*)\n(.*?)^ *```", docs, re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(code) for named, code in blocks if named == language]


class Installation:
    """An environment in which the release is installed, with the packages that it pinned."""

    def __init__(self, folder):
        self.python, self.program = folder / "bin/python", folder / "bin/pilothouse"
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        (pins := folder / "pins.txt").write_text(git("show", f"{RELEASE}:requirements/runtime.txt"))
        self._install(RELEASE, "--constraint", pins)

    def upgrade(self):
        self._install(git("rev-parse", "HEAD").strip(), "--upgrade")

    def _install(self, commit, *options):
        pip = [self.python, "-m", "pip", "install", "--quiet", *options]
        subprocess.run([*pip, f"git+{ROOT.as_uri()}@{commit}"], check=True)
