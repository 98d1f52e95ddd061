"""Runs a Postgres program until it ends or standard input closes, and never as root.

The launcher holds the other end of standard input, so the program stops however the launcher
ends, on any Unix. This file is run as a script and uses the standard library only.
"""

import ctypes
import os
import pwd
import signal
import subprocess
import sys
import threading
import time

# Postgres refuses root, and `initdb` needs an account that has a name.
ACCOUNT = "daemon"

_PR_SET_PDEATHSIG = 1
_PR_SET_SECUREBITS = 28
_PR_SET_NO_NEW_PRIVS = 38
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
_SECBIT_NO_SETUID_FIXUP = 4
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE = 1
_SHUTDOWN_SECONDS = 15


def _libc(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _prctl(option: int, first: int, second: int = 0) -> None:
    _libc("prctl", option, *map(ctypes.c_ulong, (first, second, 0, 0)))


def _leave_root() -> None:
    """Keep one capability, to pass folders that only root may enter, so no mode has to change."""
    account = pwd.getpwnam(ACCOUNT)
    # Besides keeping capabilities across `setuid`, this makes `access()` honour them.
    _prctl(_PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    kept = 1 << _CAP_DAC_OVERRIDE
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    _libc("capset", header, (ctypes.c_uint32 * 6)(kept, kept, kept))
    _prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, _CAP_DAC_OVERRIDE)
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def _end_with_tether() -> None:
    """Covers the launcher and the tether being killed together."""
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, signal.SIGQUIT)


def _stop_when_released(program: subprocess.Popen[bytes]) -> None:
    os.read(0, 1)
    program.send_signal(signal.SIGINT)  # To Postgres, a fast and clean shutdown.
    time.sleep(_SHUTDOWN_SECONDS)
    program.send_signal(signal.SIGQUIT)  # An immediate one; the next start recovers.


def main(command: list[str]) -> int | str:
    if os.geteuid() == 0:
        try:
            _leave_root()
        except (AttributeError, KeyError, OSError) as error:
            return f"it cannot leave root here ({error}), so run Wakeful as an ordinary user"
    # A service manager signals every process at once, and the launcher must stop first.
    signal.signal(signal.SIGTERM, lambda *_: None)
    program = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=_end_with_tether)
    threading.Thread(target=_stop_when_released, args=[program], daemon=True).start()
    return program.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
