import pytest

from pilothouse.demo.model import ScriptedModel
from tests.kit.codex import QuickHome


@pytest.fixture
def agent_model():
    """A model of its own, so that a request shows which home it came from."""
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def agent_home(gateway, agent_model):
    home = QuickHome(gateway.agent_home, agent_model.url)
    home.configure(model="agent-default")
    return home


@pytest.fixture
async def ordinary(agent_home, client, project):
    """The key of an ordinary chat."""
    return await client.create_chat(cwd=project)
