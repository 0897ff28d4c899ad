"""Finding Chromium. Run as a module, this installs it where it can."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

_SHELL = "chromium-headless-shell"
_FONT = "fonts-liberation"
_NAMES = ("chromium", "chromium-browser", "google-chrome", _SHELL)
_ADVICE = (
    "The page's tests need Chromium. Install it with `sudo apt-get install chromium`, or with "
    f"`{sys.executable} -m playwright install --with-deps chromium`."
)


def chromium():
    """Give the system's own, or None for Playwright to use the one that it installed."""
    return next(filter(None, map(shutil.which, _NAMES)), None)


def lightest_chromium():
    """Prefer the headless shell, as Playwright does. A visit costs it a third as much."""
    return shutil.which(_SHELL) or chromium()


def _present():
    with sync_playwright() as playwright:
        return chromium() or Path(playwright.chromium.executable_path).exists()


def _install():
    if shutil.which("apt-get") and os.geteuid() == 0:
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        install = ["install", "-y", "--no-install-recommends"]
        # Text needs a font, which Chromium only recommends.
        for command in (["update"], [*install, _SHELL, _FONT], [*install, "chromium", _FONT]):
            if not chromium():
                subprocess.run(["apt-get", "-qq", *command], env=quiet, check=False)
    if not chromium():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)


if __name__ == "__main__" and not _present():
    _install()
    sys.exit(None if _present() else _ADVICE)
