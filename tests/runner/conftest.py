import pytest

from pilothouse.state import StateFolder
from pilothouse.store.database import open_database
from tests.kit.agent import Agent
from tests.kit.host import Host


@pytest.fixture
def agent(tmp_path, project):
    agent = Agent("default", tmp_path / "home")
    agent.store("source", project)
    return agent


@pytest.fixture
async def host(tmp_path, agent, caplog):
    (state := StateFolder(tmp_path / "state")).create()
    async with open_database(state.database) as database:
        await (host := Host(state, database, agent)).start()
        yield host
        await host.tasks.close()
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]


@pytest.fixture
async def key(host):
    return await host.branch()
