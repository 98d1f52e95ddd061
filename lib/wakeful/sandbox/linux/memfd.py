"""A file that needs no writable folder."""

import os
from typing import BinaryIO

from wakeful_runtime.privileges import call_libc

_CLOSE_ON_EXEC = 1


def memory_file() -> BinaryIO:
    # Builds of Python for an old C library, such as conda's, lack `os.memfd_create`.
    return os.fdopen(call_libc("memfd_create", b"wakeful", _CLOSE_ON_EXEC), "w+b")
