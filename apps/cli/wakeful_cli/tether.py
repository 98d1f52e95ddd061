"""Runs a Postgres program until it ends or standard input closes, and never as root.

The launcher holds the other end of standard input, so the program stops however the launcher
ends, on any Unix. This file is run as a script.
"""

import os
import pwd
import signal
import subprocess
import sys
import threading
import time

from wakeful_runtime.privileges import CAP_DAC_OVERRIDE, call_libc, leave_root

# Postgres refuses root, and `initdb` needs an account that has a name.
ACCOUNT = "daemon"

_PR_SET_PDEATHSIG = 1
_SHUTDOWN_SECONDS = 15


def _end_with_tether() -> None:
    """Covers the launcher and the tether being killed together."""
    if sys.platform == "linux":
        call_libc("prctl", _PR_SET_PDEATHSIG, signal.SIGQUIT, 0, 0, 0)


def _stop_when_released(program: subprocess.Popen[bytes]) -> None:
    os.read(0, 1)
    program.send_signal(signal.SIGINT)  # To Postgres, a fast and clean shutdown.
    time.sleep(_SHUTDOWN_SECONDS)
    program.send_signal(signal.SIGQUIT)  # An immediate one; the next start recovers.


def main(command: list[str]) -> int | str:
    if os.geteuid() == 0:
        try:
            account = pwd.getpwnam(ACCOUNT)
            # The capability passes folders that only root may enter, so no mode has to change.
            leave_root(account.pw_uid, account.pw_gid, CAP_DAC_OVERRIDE)
        except (AttributeError, KeyError, OSError) as error:
            return f"it cannot leave root here ({error}), so run Wakeful as an ordinary user"
    # A service manager signals every process at once, and the launcher must stop first.
    signal.signal(signal.SIGTERM, lambda *_: None)
    program = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=_end_with_tether)
    threading.Thread(target=_stop_when_released, args=[program], daemon=True).start()
    return program.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
