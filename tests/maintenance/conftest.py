import pytest

from tests.integration.conftest import provider, stack  # noqa: F401
from tests.maintenance.scene import Scene


@pytest.fixture
async def scene(stack, monkeypatch, caplog):  # noqa: F811
    yield await Scene(stack, monkeypatch).start()
    assert not [one for one in caplog.get_records("call") if one.name == "wakeful.maintenance"]
