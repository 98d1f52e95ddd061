import pytest

from tests.fakes.web import serving


@pytest.fixture
async def site():
    async with serving() as site:
        yield site
