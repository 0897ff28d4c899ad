"""Each way to install the last commit runs the demo, outside the checkout.

`TRIAL_PYTHON` names another Python to install with. The installers need a package index.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.kit.gateway import Gateway
from tests.kit.page import button, replies, rows, send
from tests.page.conftest import browser, running_browser

__all__ = ["browser", "running_browser"]

pytestmark = pytest.mark.timeout(600)

PYTHON = os.environ.get("TRIAL_PYTHON", sys.executable)
REPOSITORY = Path(__file__).parents[1].as_uri()


def run(*command, **options):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, **options)


def new_environment(folder, *packages):
    run(PYTHON, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", *packages, cwd=folder)
    return folder / "bin"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with uv, and with the wheel and the source archive that it built."""
    folder = tmp_path_factory.mktemp("built")
    run("git", "clone", "--quiet", REPOSITORY, folder / "clone")
    uv = new_environment(folder / "tools", "uv") / "uv"
    run(uv, "build", "--quiet", "--python", PYTHON, "--out-dir", folder, cwd=folder / "clone")
    return folder


def install(way, built, folder):
    """Give the folder of the installed commands."""
    if way == "uv tool":
        places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / "bin")}
        tool = built / "tools/bin/uv", "tool", "install", "--quiet", "--python", PYTHON
        run(*tool, f"git+{REPOSITORY}", env=os.environ | places)
        run(
            *tool, f"pilothouse[telegram,notifications] @ git+{REPOSITORY}", env=os.environ | places
        )
        run(folder / "pilothouse/bin/python", "-c", "import apprise, telegram")
        return folder / "bin"
    patterns = {"wheel": "*.whl", "source archive": "*.tar.gz"}
    package = next(built.glob(patterns[way])) if way in patterns else f"git+{REPOSITORY}"
    return new_environment(folder, package)


@pytest.mark.parametrize("way", ["wheel", "source archive", "git URL", "uv tool"])
async def test_an_install_runs_the_demo_with_its_page(way, built, browser, tmp_path):
    demo = Gateway(tmp_path / "state", tmp_path / "no-codex-home", "no-codex")
    demo.program = install(way, built, tmp_path / "installed") / "pilothouse"
    demo.env["PATH"] = os.defpath
    try:
        link = await demo.launch("demo", "--port", "0", ready=r"http://\S+#token=\S+")
        page = await (await browser.new_context()).new_page()
        await page.goto(link[0])
        await rows(page).filter(has_text="Tide chart cuts off").last.click()
        await button(page, "Continue").click()
        await send(page, "Does it work?")
        await expect(replies(page).last).to_contain_text("The rest is real Codex")
    finally:
        await demo.stop()
    assert "Traceback" not in demo.output
    assert "Warning" not in demo.output
