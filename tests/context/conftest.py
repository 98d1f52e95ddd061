from tests.console.conftest import browser, open_console  # noqa: F401
from tests.integration.conftest import provider, stack  # noqa: F401
