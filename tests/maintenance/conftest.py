from tests.integration.conftest import provider, stack  # noqa: F401
