import pytest

from tests.fakes.search_models import search_models
from tests.integration.conftest import provider, site, stack  # noqa: F401


@pytest.fixture
async def models():
    async with search_models() as models:
        yield models
