"""Runs a stdio server, and ends its process group when it or Wakeful ends.

A server should end when its input closes, but a busy one does not notice. This file is run as a
script, in a process group of its own, with Wakeful's process id and then the command.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_POLL_SECONDS = 0.5


def main(wakeful: int, command: list[str]) -> None:
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    try:
        while server.returncode is None and os.getppid() == wakeful:
            with suppress(subprocess.TimeoutExpired):
                server.wait(_POLL_SECONDS)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
