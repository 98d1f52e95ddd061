from tests.integration.conftest import provider, site, stack

__all__ = ["provider", "site", "stack"]
