import pytest

from tests.releases.operating import Releases
from wakeful.home import Home
from wakeful.settings import Settings


@pytest.fixture
def settings(tmp_path, migrated_database_url, monkeypatch):
    monkeypatch.setenv("WAKEFUL_DATABASE__URL", migrated_database_url)
    home = Home(tmp_path / "home")
    home.create()
    return Settings.load(home)


@pytest.fixture
async def releases(settings):
    async with Releases.running(settings) as service:
        yield service
