"""Giving up privileges on Linux. It imports little, since small processes start with it."""

import ctypes
import os
import struct

# As bits of a mask.
CAP_DAC_OVERRIDE = 1 << 1
CAP_DAC_READ_SEARCH = 1 << 2
CAP_FOWNER = 1 << 3

_PR_SET_SECUREBITS = 28
_PR_SET_NO_NEW_PRIVS = 38
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
# Without this, setuid() would drop the kept capability, and access() would ignore it.
_SECBIT_NO_SETUID_FIXUP = 4
_CAPABILITY_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def call_libc(function: str, *arguments: int | bytes | None) -> int:
    """Call a C function that reports failure through errno."""
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def forbid_new_privileges() -> None:
    call_libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def leave_root(uid: int, gid: int, capabilities: int) -> None:
    """Become another user, who keeps these capabilities, as do the programs that it runs."""
    forbid_new_privileges()
    call_libc("prctl", _PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP, 0, 0, 0)
    os.setgroups([])
    os.setresgid(gid, gid, gid)
    os.setresuid(uid, uid, uid)
    keep_capabilities(capabilities)
    for number in range(capabilities.bit_length()):
        if capabilities >> number & 1:
            call_libc("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, number, 0, 0)


def held_capabilities() -> int:
    sets = (ctypes.c_uint32 * 6)()
    call_libc("capget", struct.pack("Ii", _CAPABILITY_VERSION, 0), ctypes.addressof(sets))
    return int(sets[0])


def keep_capabilities(mask: int) -> None:
    header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
    call_libc("capset", header, struct.pack("6I", mask, mask, mask, 0, 0, 0))
