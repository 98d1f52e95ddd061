from tests.integration.conftest import provider, site, stack  # noqa: F401
