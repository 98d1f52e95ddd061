"""The `wakeful` process. Most of a command's time is Python's own start and end."""

import atexit
import gc
import os
import sys
from contextlib import suppress

# More than a client command's imports allocate, none of which is garbage.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    code: int | None = None

    @atexit.register  # Registered first, so it runs last, once all threads have ended.
    def skip_teardown() -> None:
        if code is not None:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                with suppress(OSError):
                    stream.flush()
            os._exit(code)

    collect_rarely()
    from wakeful_cli.ending import exit_code

    code = exit_code()
    sys.exit(code)


def collect_rarely() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
