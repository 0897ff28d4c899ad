import sys

import pytest

from interop.installation import Installation
from interop.isolation import keep_only_loopback
from interop.openclaw import OpenClaw
from pilothouse.demo.home import ScratchHome
from tests.conftest import gateway, home, model, new_node, place, project, store, tap

__all__ = ["gateway", "home", "model", "new_node", "place", "project", "store", "tap"]


@pytest.fixture(scope="session", autouse=True)
def installation(tmp_path_factory):
    """It comes before every other fixture, so all that they start is off the network."""
    installation = Installation()
    if sys.platform == "linux":
        installation.download()
    try:
        keep_only_loopback()
    except OSError as error:
        pytest.skip(f"OpenClaw runs only in a network namespace, and none can be made: {error}")
    installation.prepare(tmp_path_factory.mktemp("install"))
    return installation


@pytest.fixture
def openclaws_codex(tmp_path, model):
    return ScratchHome(tmp_path / "openclaws-codex", model.url)


@pytest.fixture
async def openclaw(installation, tmp_path, openclaws_codex):
    claude = {"enabled": True, "config": {"sessionCatalog": {"enabled": True}}}
    plugins = {"plugins": {"allow": ["codex", "anthropic"], "entries": {"anthropic": claude}}}
    openclaw = OpenClaw(installation, tmp_path / "openclaw", openclaws_codex.path, plugins)
    yield openclaw
    await openclaw.close()
    sys.stdout.write(openclaw.output)  # pytest shows it if the test failed.
