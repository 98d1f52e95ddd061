import pytest

from tests.audit import audit_journals
from tests.integration.conftest import provider  # noqa: F401
from tests.processes import Installation, model


@pytest.fixture
async def wakeful(tmp_path, database_url, provider):  # noqa: F811
    """Admission and the gateway are running. The test starts its own workers."""
    settings = model(provider) | {"database.url": database_url, "turns.lease_seconds": 1}
    async with Installation(tmp_path, settings) as wakeful:
        await wakeful.serve("admission")
        await wakeful.serve("gateway")
        yield wakeful
    await audit_journals(database_url)


@pytest.fixture
async def client(wakeful):
    async with wakeful.client() as client:
        yield client
