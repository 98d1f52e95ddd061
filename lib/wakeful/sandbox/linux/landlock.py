"""Which files a kernel may use, as a Landlock ruleset."""

import errno
import os
import stat
import time
from collections.abc import Iterable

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
# A package upgrade replaces some system files, so any opened longer ago than this are opened anew.
_SYSTEM_SECONDS = 1.0

_Rule = py_landlock.PathBeneathAttr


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
        self._system: list[_Rule] = []
        self._system_expires = 0.0
        self._scope = Scope.SIGNAL.value if abi >= ABI_WITH_SIGNAL_SCOPE else 0
        self._handled = _FIRST_ABI_RIGHTS
        if abi >= ABI_WITH_REFER:
            self._handled |= AccessFs.REFER.value
        if abi >= ABI_WITH_TRUNCATE:
            self._handled |= AccessFs.TRUNCATE.value

    def ruleset(self, workspace: int, reach: Reach) -> int:
        changing = self._handled & ~_NEVER
        system = self._system_rules()
        own = _open(dict.fromkeys(reach.readable, _READ) | dict.fromkeys(reach.writable, changing))
        try:
            return self._create([_Rule(changing, workspace), *system, *own])
        finally:
            _close(own)

    def _system_rules(self) -> list[_Rule]:
        if time.monotonic() >= self._system_expires:
            fresh = _open(dict.fromkeys(self._readable, _READ) | {os.devnull: _DISCARD})
            _close(self._system)
            self._system, self._system_expires = fresh, time.monotonic() + _SYSTEM_SECONDS
        return self._system

    def _create(self, rules: list[_Rule]) -> int:
        attributes = py_landlock.RulesetAttr(handled_access_fs=self._handled, scoped=self._scope)
        ruleset = py_landlock.create_ruleset(attributes)
        try:
            for rule in rules:
                py_landlock.add_rule(ruleset, rule)
        except BaseException:
            os.close(ruleset)
            raise
        return ruleset


def _open(rights_by_path: dict[str, int]) -> list[_Rule]:
    """A rule for each path that exists. It holds a descriptor until it is closed."""
    rules = []
    try:
        for path, rights in rights_by_path.items():
            try:
                target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            except FileNotFoundError:
                continue
            rules.append(_Rule(rights, target))
            if os.readlink(f"/proc/self/fd/{target}") != path:  # noqa: PTH115
                raise OSError(errno.ELOOP, "a link was put on its way", path)
            if not stat.S_ISDIR(os.fstat(target).st_mode):
                rules[-1].allowed_access &= _FOR_FILES
    except BaseException:
        _close(rules)
        raise
    return rules


def _close(rules: Iterable[_Rule]) -> None:
    for rule in rules:
        os.close(rule.parent_fd)
