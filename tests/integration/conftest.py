import json
from ipaddress import ip_address

import pytest

from tests.audit import audit_journals
from tests.fakes.provider import FakeProvider, reply
from tests.fakes.web import serving
from tests.stack import Stack
from wakeful.links import host_of
from wakeful_turns.tools.web.addresses import Guard


@pytest.fixture
async def provider():
    async with FakeProvider(lambda request: reply("hello")) as provider:
        yield provider
    assert provider.rejected == []


@pytest.fixture
async def stack(tmp_path, migrated_database_url, provider, monkeypatch):
    """Call `start`. Afterwards, every journal that the test wrote is audited."""
    stack = Stack(tmp_path, migrated_database_url, provider, monkeypatch)
    yield stack
    await stack.close()
    await audit_journals(migrated_database_url)


@pytest.fixture
async def site(stack):
    """A site whose host the operator has listed."""
    async with serving() as site:
        stack.configure({"web.allow_hosts": json.dumps([site.host])})
        yield site


@pytest.fixture
async def public_site(monkeypatch):
    """Stands in, on loopback, for every public host under `.example`. None of them is listed."""
    addresses = Guard.addresses

    async def resolve(guard, scope, url):
        if host_of(url).endswith(".example"):
            return [ip_address("127.0.0.1")]
        return await addresses(guard, scope, url)

    monkeypatch.setattr(Guard, "addresses", resolve)
    async with serving() as site:
        yield site
