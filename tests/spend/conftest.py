from tests.crashes.conftest import client, provider, wakeful  # noqa: F401
