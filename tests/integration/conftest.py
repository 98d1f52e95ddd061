import pytest

from tests.audit import audit_journals
from tests.fakes.provider import FakeProvider, reply
from tests.stack import Stack


@pytest.fixture
async def provider():
    async with FakeProvider(lambda request: reply("hello")) as provider:
        yield provider
    assert provider.rejected == []


@pytest.fixture
async def stack(tmp_path, database_url, provider, monkeypatch):
    """Call `start`. Afterwards, every journal that the test wrote is audited."""
    stack = Stack(tmp_path, database_url, provider, monkeypatch)
    yield stack
    await stack.close()
    await audit_journals(database_url)
