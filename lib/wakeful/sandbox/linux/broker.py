"""Decides the system calls that Landlock cannot, as seccomp hands them over.

A call that names a file is never resumed, because the caller could change the name after it was
checked. The broker opens the file, checks where that very file is, and changes it itself. A call
that is resumed has all its arguments in registers.
"""

import contextlib
import ctypes
import errno
import fcntl
import io
import os
import re
import stat
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wakeful.sandbox.linux import processes
from wakeful.sandbox.linux.family import Families, Family
from wakeful_runtime.privileges import call_libc

_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_ID_VALID = 0x80082102  # The original number, which every Linux accepts.
_RESUME = 1

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_PATH_MAX = 4096
_TWO_TIMESPECS = 32
_PERMISSIONS = 0o777 | stat.S_ISVTX
_OWNER_LISTS = stat.S_IRUSR | stat.S_IXUSR
_OWN_PROC = re.compile(r"^/proc/(self|thread-self)(?=/)")


@dataclass(frozen=True)
class _Call:
    family: Family
    listener: int
    id: int
    thread: int

    def read(self, address: int, size: int) -> bytes:
        with io.FileIO(f"/proc/{self.thread}/mem") as memory:
            return os.pread(memory.fileno(), size, address)

    def confirm(self) -> None:
        """Raise unless the caller still waits, so that its id meant no other process."""
        fcntl.ioctl(self.listener, _ID_VALID, struct.pack("Q", self.id))


class Broker:
    def __init__(self, names: dict[int, str], families: Families) -> None:
        self._names = names
        self._families = families

    def answer(self, family: Family, listener: int) -> None:
        """Answer one waiting call. Its caller may be interrupted or killed at any point."""
        notification = bytearray(_NOTIFICATION.size)
        with contextlib.suppress(FileNotFoundError, InterruptedError):
            fcntl.ioctl(listener, _RECEIVE, notification)
            call_id, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
            call = _Call(family, listener, call_id, thread)
            flags = error = 0
            try:
                flags = self._decide(call, self._names[number], arguments)
            except OSError as failure:
                error = failure.errno or errno.EPERM
            except (OverflowError, ValueError, IndexError):
                error = errno.EINVAL
            fcntl.ioctl(listener, _SEND, _RESPONSE.pack(call_id, 0, -error, flags))

    def _decide(self, call: _Call, name: str, arguments: list[int]) -> int:
        first, second, third, fourth, fifth, _ = arguments
        match name:
            case "chmod":
                _chmod(call, _AT_FDCWD, first, second)
            case "fchmod":
                _chmod(call, _int(first), None, second)
            case "fchmodat":
                _chmod(call, _int(first), second, third)
            case "chown" | "lchown":
                _chown(call, _AT_FDCWD, first, (second, third), follow=name == "chown")
            case "fchown":
                _chown(call, _int(first), None, (second, third))
            case "fchownat":
                follow = not fifth & _AT_SYMLINK_NOFOLLOW
                _chown(call, _int(first), second, (third, fourth), follow=follow)
            case "utimensat":
                times = call.read(third, _TWO_TIMESPECS).ljust(_TWO_TIMESPECS) if third else None
                follow = not fourth & _AT_SYMLINK_NOFOLLOW
                with _file(call, _int(first), second or None, follow=follow) as file:
                    call_libc("utimensat", _AT_FDCWD, bytes(file), times, 0)
            case "truncate":
                with _file(call, _AT_FDCWD, first) as file:
                    os.truncate(file, second)
            case "setsid":
                session = processes.thread_group(call.thread)
                call.confirm()
                self._families.claim(session, call.family)
                return _RESUME
            case _:
                self._check_signal(call.family, _int(first))
                return _RESUME
        return 0

    def _check_signal(self, family: Family, target: int) -> None:
        # A process group never spans sessions, so one member speaks for it. 0 is the caller's own.
        if target > 0:
            os.getsid(target)  # A process that is gone is ESRCH, as programs expect.
            allowed = self._families.includes(family, target)
        elif target < -1:
            allowed = self._families.includes(family, _member_of(-target))
        else:
            allowed = target == 0
        if not allowed:
            raise PermissionError(errno.EPERM, "outside the sandbox")


def _member_of(group: int) -> int:
    for pid in processes.every_pid():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == group:
                return pid
    raise ProcessLookupError(errno.ESRCH, "no such group")


def _chmod(call: _Call, folder: int, address: int | None, mode: int) -> None:
    with _file(call, folder, address) as file:
        # The watchdog must be able to list every folder.
        file.chmod(mode & _PERMISSIONS | (_OWNER_LISTS if file.is_dir() else 0))


def _chown(
    call: _Call, folder: int, address: int | None, owner: tuple[int, int], *, follow: bool = True
) -> None:
    with _file(call, folder, address, follow=follow) as file:
        os.chown(file, *map(_int, owner))


@contextlib.contextmanager
def _file(call: _Call, folder: int, address: int | None, *, follow: bool = True) -> Iterator[Path]:
    """Pin the file that the caller means, and yield a name for it if it may be changed."""
    own = f"/proc/{call.thread}"
    path = Path(own, "cwd" if folder == _AT_FDCWD else f"fd/{folder}")
    if address is not None:
        name = call.read(address, _PATH_MAX).partition(b"\0")[0]
        if not name:
            raise FileNotFoundError(errno.ENOENT, "empty path")
        path /= _OWN_PROC.sub(own, os.fsdecode(name))
        # Path drops the dot, which leaves /proc's own link.
        follow = follow or not name.strip(b"./")
    pinned = os.open(path, os.O_PATH if follow or address is None else os.O_PATH | os.O_NOFOLLOW)
    try:
        call.confirm()
        file = Path(f"/proc/self/fd/{pinned}")
        reach = call.family.reach
        if not any(map(file.readlink().is_relative_to, [reach.workspace, *reach.writable])):
            raise PermissionError(errno.EACCES, "outside the workspace and writable mounts")
        yield file
    finally:
        os.close(pinned)


def _int(register: int) -> int:
    return ctypes.c_int(register).value
