from tests.integration.conftest import provider  # noqa: F401
