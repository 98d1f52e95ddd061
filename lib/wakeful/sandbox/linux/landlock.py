"""Which files a kernel may use, as a Landlock ruleset."""

import errno
import os
import stat
from pathlib import Path

import py_landlock
from py_landlock import AccessFs, Scope

from wakeful.sandbox.reach import Reach
from wakeful.sandbox.terms import SandboxUnavailable

ABI_WITH_REFER = 2
ABI_WITH_TRUNCATE = 3
ABI_WITH_SIGNAL_SCOPE = 6

_FIRST_ABI_RIGHTS = (AccessFs.MAKE_SYM.value << 1) - 1
_READ = (AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE).value
_DISCARD = (AccessFs.READ_FILE | AccessFs.WRITE_FILE).value
_FOR_FILES = _DISCARD | (AccessFs.EXECUTE | AccessFs.TRUNCATE).value
_NEVER = (AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK).value


def abi_version() -> int:
    try:
        return int(py_landlock.get_abi_version())
    except py_landlock.LandlockError as error:
        raise SandboxUnavailable(
            f"{error}; use Linux 5.13 or later with `landlock` in its `lsm=` boot parameter, and "
            "in a container a seccomp profile that allows Landlock."
        ) from error


class Rules:
    def __init__(self, abi: int, readable: list[str]) -> None:
        self._readable = readable
        self._scope = Scope.SIGNAL.value if abi >= ABI_WITH_SIGNAL_SCOPE else 0
        self._handled = _FIRST_ABI_RIGHTS
        if abi >= ABI_WITH_REFER:
            self._handled |= AccessFs.REFER.value
        if abi >= ABI_WITH_TRUNCATE:
            self._handled |= AccessFs.TRUNCATE.value

    def ruleset(self, workspace: int, reach: Reach) -> int:
        attributes = py_landlock.RulesetAttr(handled_access_fs=self._handled, scoped=self._scope)
        ruleset = py_landlock.create_ruleset(attributes)
        try:
            _allow(ruleset, workspace, self._handled & ~_NEVER)
            _allow_path(ruleset, os.devnull, _DISCARD)
            # Opened anew each time, since a package upgrade replaces some of them.
            for path in self._readable + reach.readable:
                _allow_path(ruleset, path, _READ)
            for path in reach.writable:
                _allow_path(ruleset, path, self._handled & ~_NEVER)
        except BaseException:
            os.close(ruleset)
            raise
        return ruleset


def _allow_path(ruleset: py_landlock.RulesetFd, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except FileNotFoundError:
        return
    try:
        if str(Path(f"/proc/self/fd/{target}").readlink()) != path:
            raise OSError(errno.ELOOP, "a link was put on its way", path)
        is_folder = stat.S_ISDIR(os.fstat(target).st_mode)
        _allow(ruleset, target, rights if is_folder else rights & _FOR_FILES)
    finally:
        os.close(target)


def _allow(ruleset: py_landlock.RulesetFd, target: int, rights: int) -> None:
    rule = py_landlock.PathBeneathAttr(allowed_access=rights, parent_fd=target)
    py_landlock.add_rule(ruleset, rule)
